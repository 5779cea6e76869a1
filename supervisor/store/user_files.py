"""Reading files that people type, as their editors save them."""

import codecs
import json
import re
from pathlib import Path
from typing import Any

from relay.supervisor.errors import RelayError

MAX_BYTES = 1024 * 1024
MAX_NESTING = 32

# UTF-32's mark starts with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}]')


def locate(path: Path) -> Path:
    """The path itself, or the one file beside it whose name differs only in letter case."""
    if path.exists() or not path.parent.is_dir():
        return path
    twins = sorted(entry for entry in path.parent.iterdir() if entry.name.lower() == path.name.lower())
    if len(twins) > 1:
        raise RelayError(f"{twins[0]} and {twins[1].name} differ only in letter case. Keep one, named {path.name}.")
    return twins[0] if twins else path


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """The text with no byte order mark and with LF line ends."""
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise RelayError(f"{path} {problem}. Put a text file there.")
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise RelayError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None
    if len(data) > limit:
        raise RelayError(f"{path} is larger than the limit of {limit // 1024} KiB. Shorten it.")
    return decode(data, str(path))


def decode(data: bytes, source: str) -> str:
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8-sig")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise RelayError(f"{source}, line {line}: this is not UTF-8 text. Save it as UTF-8.") from None
    if "\0" in text:
        raise RelayError(f"{source} holds NUL bytes, so it is not UTF-8 text. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_json(path: Path) -> Any:
    text = read_text(path)
    if not text.strip():
        raise RelayError(f"{path} is empty. It must hold a JSON object.")
    _refuse_deep_nesting(path, text)
    try:
        return json.loads(text, object_pairs_hook=_without_repeats, parse_constant=_refuse_constant)
    except json.JSONDecodeError as error:
        raise RelayError(f"{path}, line {error.lineno}, column {error.colno}: {_explain(error)}") from None
    except ValueError as error:
        raise RelayError(f"{path}: {error}") from None


def _refuse_deep_nesting(path: Path, text: str) -> None:
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth > MAX_NESTING:
            raise RelayError(f"{path} is nested deeper than the limit of {MAX_NESTING} levels. Flatten it.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key!r} appears twice. Keep one.")
        found[key] = value
    return found


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON number. Write a number, or null for none.")


def _explain(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments. Remove this one."
    if "trailing comma" in error.msg or (before.endswith(",") and rest.startswith(("}", "]"))):
        return "JSON allows no comma before a closing bracket. Remove the comma."
    if rest.startswith(("'", "\u201c", "\u201d", "\u2018")):
        return 'JSON needs straight double quotes. Use ".'
    if rest.startswith("\xa0"):
        return "this is a no-break space. Replace it with an ordinary one."
    return f"this is not valid JSON ({error.msg}). Correct it there."
