"""Reading files that people type, as their editors save them."""

import json
import re
from pathlib import Path
from typing import Any

from relay.supervisor.errors import RelayError

MAX_BYTES = 1024 * 1024
MAX_NESTING = 32

_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}]')


def locate(path: Path) -> Path:
    """The path itself, or the one file beside it whose name differs only in letter case."""
    if path.exists() or not path.parent.is_dir():
        return path
    twins = sorted(entry for entry in path.parent.iterdir() if entry.name.lower() == path.name.lower())
    if len(twins) > 1:
        raise RelayError(
            f"{twins[0]} and {twins[1].name} differ only in letter case.", remedy=f"Keep one, named {path.name}."
        )
    return twins[0] if twins else path


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """The text with no byte order mark and with LF line ends."""
    return decode(read_bytes(path, limit), str(path))


def read_bytes(path: Path, limit: int) -> bytes:
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise RelayError(f"{path} {problem}.", remedy="Put a text file there.")
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise RelayError(f"{path} cannot be read: {error.strerror}.", remedy="Check its permissions.") from None
    if len(data) > limit:
        raise RelayError(f"{path} is larger than the limit of {limit // 1024} KiB.", remedy="Shorten it.")
    return data


def decode(data: bytes, source: str) -> str:
    return decode_exactly(data, source).replace("\r\n", "\n").replace("\r", "\n")


def decode_exactly(data: bytes, source: str) -> str:
    """With no byte order mark, and with its line ends as they are."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise RelayError(f"{source}, line {line}: this is not UTF-8 text.", remedy="Save it as UTF-8.") from None
    if "\0" in text:
        raise RelayError(f"{source} holds NUL bytes, so it is not UTF-8 text.", remedy="Save it as UTF-8.")
    return text


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), path)


def parse_json(text: str, path: Path | str) -> Any:
    if not text.strip():
        raise RelayError(f"{path} is empty.", remedy="It must hold a JSON object.")
    _refuse_deep_nesting(path, text)
    try:
        return json.loads(text, object_pairs_hook=_without_repeats, parse_constant=_refuse_constant)
    except json.JSONDecodeError as error:
        problem, remedy = _explain(error)
        raise RelayError(f"{path}, line {error.lineno}, column {error.colno}: {problem}", remedy=remedy) from None
    except RelayError as error:
        raise RelayError(f"{path}: {error.problem}", remedy=error.remedy) from None
    except ValueError as error:
        raise RelayError(f"{path}: {error}") from None


def _refuse_deep_nesting(path: Path | str, text: str) -> None:
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth > MAX_NESTING:
            raise RelayError(f"{path} is nested deeper than the limit of {MAX_NESTING} levels.", remedy="Flatten it.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise RelayError(f"the key {key!r} appears twice.", remedy="Keep one.")
        found[key] = value
    return found


def _refuse_constant(name: str) -> None:
    raise RelayError(f"{name} is not a JSON number.", remedy="Write a number, or null for none.")


def _explain(error: json.JSONDecodeError) -> tuple[str, str]:
    """The problem and its remedy."""
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments.", "Remove this one."
    if "trailing comma" in error.msg or (before.endswith(",") and rest.startswith(("}", "]"))):
        return "JSON allows no comma before a closing bracket.", "Remove the comma."
    if rest.startswith(("'", "\u201c", "\u201d", "\u2018")):
        return "JSON needs straight double quotes.", 'Use ".'
    if rest.startswith("\xa0"):
        return "this is a no-break space.", "Replace it with an ordinary one."
    return f"this is not valid JSON ({error.msg}).", "Correct it there."
