"""The secrets that this process knows of, and their removal from whatever it stores.

Reading relay.json makes the project's secrets known. The journals, pages, captures and commit messages are each written
in one place, which calls a function here, so the code that fills a field need not think of secrets.
"""

import gzip
import json
import os
import re
import shutil
import stat
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

from relay.supervisor.store import files
from relay.supervisor.text import mask, redact, secret_values, secrets_in

_IDENTIFIERS = frozenset(("against", "base", "branch", "commit", "frozen", "id", "key", "run", "tree", "unsubmitted"))
"""Fields that Relay looks things up by. A CACHE_KEY may well hold a commit's id or a branch's name."""
_TERM = re.compile(r"[a-z]{1,12}(_[a-z]{1,12})*")
"""A field's name, or a value such as "baseline". A record that lost one to a weak password could not be read."""
_LARGEST_FILE = 64 * 1024**2
_DEEPEST_ARCHIVE = 2
_PNG = b"\x89PNG\r\n\x1a\n"

_learnt: set[tuple[str, str]] = set()


def learn(environments: Iterable[Mapping[str, str]]) -> None:
    """Nothing is forgotten: a key that the user has replaced may still be valid."""
    _learnt.update(item for env in environments for item in env.items() if secret_values(*item))


def known_variables() -> list[Mapping[str, str]]:
    return [os.environ, *({name: value} for name, value in _learnt.copy())]


def known_secrets(*more: Mapping[str, str]) -> list[str]:
    """Those of Relay's environment, of the project and of these variables, for `redact`."""
    return secrets_in(*known_variables(), *more)


def hide(text: str) -> str:
    return redact(text, known_secrets())


def hide_in_record(record: Mapping[str, Any]) -> dict[str, Any]:
    """In every text of a JSON object, at any depth."""
    secrets = known_secrets()

    def hidden(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {hidden(name): one if name in _IDENTIFIERS else hidden(one) for name, one in value.items()}
        if isinstance(value, list | tuple):
            return [hidden(one) for one in value]
        return redact(value, secrets) if isinstance(value, str) and not _TERM.fullmatch(value) else value

    return dict(hidden(record))


def hide_in_folder(folder: Path, secrets: list[str]) -> None:
    """In files of any kind. A link is passed by, since it may lead to one of the user's."""
    for path in [Path(place, name) for place, _, names in os.walk(folder) for name in names] if secrets else ():
        with suppress(PermissionError):
            if not stat.S_ISREG((entry := path.lstat()).st_mode):
                continue
            if entry.st_size > _LARGEST_FILE:
                _mask_in_pieces(path, secrets)
            elif (hidden := _hidden(data := path.read_bytes(), secrets)) != data:
                files.replace(path, hidden, durable=False, mode=stat.S_IMODE(entry.st_mode))


def _hidden(data: bytes, secrets: list[str], depth: int = _DEEPEST_ARCHIVE) -> bytes:
    """The file still opens. An archive that is damaged, encrypted or too large is treated as any binary file."""
    with suppress(OSError, EOFError, ValueError, RuntimeError, zlib.error, zipfile.BadZipFile):
        if depth and data.startswith(b"PK\3\4"):
            return _hidden_in_zip(data, secrets, depth - 1)
        if depth and data.startswith(b"\x1f\x8b"):
            content = gzip.GzipFile(fileobj=BytesIO(data)).read(_LARGEST_FILE + 1)
            if len(content) <= _LARGEST_FILE and (hidden := _hidden(content, secrets, depth - 1)) != content:
                return gzip.compress(hidden, mtime=0)
    if b"\0" not in data and not data.startswith(b"%PDF"):
        return redact(data.decode(errors="surrogateescape"), secrets).encode(errors="surrogateescape")
    masked = mask(data, secrets)
    return _with_png_checksums(masked) if masked != data and data.startswith(_PNG) else masked


def _hidden_in_zip(data: bytes, secrets: list[str], depth: int) -> bytes:
    with zipfile.ZipFile(BytesIO(data)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > _LARGEST_FILE:
            raise ValueError("too large to unpack")
        contents = {entry: archive.read(entry) for entry in archive.infolist()}
    hidden = {entry: _hidden(content, secrets, depth) for entry, content in contents.items()}
    if hidden == contents:
        return data
    with zipfile.ZipFile(packed := BytesIO(), "w") as archive:
        for entry, content in hidden.items():
            archive.writestr(entry, content)
    return packed.getvalue()


def _with_png_checksums(data: bytes) -> bytes:
    """A chunk is a length, a type, that many bytes, and a checksum of the last two."""
    image, start = bytearray(data), len(_PNG)
    while (end := start + 8 + int.from_bytes(data[start : start + 4])) + 4 <= len(data):
        image[end : end + 4] = zlib.crc32(data[start + 4 : end]).to_bytes(4)
        start = end + 4
    return bytes(image)


def _mask_in_pieces(path: Path, secrets: list[str]) -> None:
    overlap, is_own = 4 * max(map(len, secrets)), False
    for start in range(0, path.stat().st_size, _LARGEST_FILE):
        with path.open("rb") as file:
            file.seek(start)
            piece = file.read(_LARGEST_FILE + overlap)
        if (masked := mask(piece, secrets)) == piece:
            continue
        if not is_own:  # It may be a hard link to one of the user's.
            os.replace(shutil.copyfile(path, path.with_name(f".{path.name[:200]}.tmp")), path)
            is_own = True
        with path.open("r+b") as file:
            file.seek(start)
            file.write(masked)


def write_page(path: Path, text: str) -> None:
    """A file for people, which can be derived again."""
    files.replace(path, hide(text), durable=False)


def write_json(path: Path, record: Mapping[str, Any]) -> None:
    """A record that only people and their scripts read."""
    files.replace(path, json.dumps(hide_in_record(record), indent=2), durable=False)
