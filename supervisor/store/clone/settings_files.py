"""The variables in carried files of settings, such as .env. Relay hides their secrets as it hides the environment's."""

import io
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from dotenv.parser import parse_stream

from relay.supervisor.store.clone.git_directory import GitDirectory

ENV_FILE = re.compile(r"\.env(\..+)?|.+\.env|\.envrc|\.dev\.vars")
_LIKE_ENV_FILE = re.compile(r"\.npmrc|\.pypirc|credentials|.*(secret|credential).*\.(toml|ini|properties)")
_JSON_FILE = re.compile(r"(.*[._-])?(secrets?|credentials?|keys?|token|auth|account)([._-].*)?\.json", re.IGNORECASE)
_JSON_TEXT_FIELD = re.compile(r'"([\w.-]+)"\s*:\s*"([^"]+)"')
_KEY_FILE = re.compile(r".+\.(key|pem)|id_(rsa|ecdsa|ed25519)")
_MOST_BYTES = 1 << 20
_MOST_ENTRIES = 200
"""Looked at in a carried folder. One with more holds data."""


def carried_variables(folder: Path) -> list[dict[str, str]]:
    """One mapping for each such file of the clone that `folder` is in."""
    for root in (folder, *folder.parents):
        if carried := GitDirectory(root / ".git").carried.read():
            return variables_in(root / path for path in carried)
    return []


def variables_in(paths: Iterable[Path]) -> list[dict[str, str]]:
    """One mapping for each file of settings among these, or directly inside one of these folders."""
    found = []
    for path in paths:
        with suppress(OSError):
            for file in _first_entries(path) if path.is_dir() else [path]:
                found += _variables(file)
    return found


def _first_entries(folder: Path) -> list[Path]:
    with os.scandir(folder) as entries:
        return [Path(entry.path) for entry in islice(entries, _MOST_ENTRIES)]


def _variables(path: Path) -> list[dict[str, str]]:
    if ENV_FILE.fullmatch(path.name) or _LIKE_ENV_FILE.fullmatch(path.name):
        # Unlike dotenv's other functions, this one logs no complaint about a line.
        lines = parse_stream(io.StringIO(_text(path)))
        return [{line.key: line.value for line in lines if line.key and line.value}]
    if _JSON_FILE.fullmatch(path.name):
        return [
            {name: _without_armour(value.replace("\\n", "\n"))} for name, value in _JSON_TEXT_FIELD.findall(_text(path))
        ]
    if _KEY_FILE.fullmatch(path.name) and ("PRIVATE KEY" in (text := _text(path)) or len(text.split()) == 1):
        return [{f"the key in {path.name}": _without_armour(text)}]
    return []


def _without_armour(key: str) -> str:
    """Lines such as -----BEGIN PRIVATE KEY----- are no secret."""
    return "\n".join(line for line in key.splitlines() if not line.startswith("-----"))


def _text(path: Path) -> str:
    if not path.is_file():
        return ""
    with suppress(OSError), path.open("rb") as file:
        return file.read(_MOST_BYTES).decode("utf-8-sig", errors="replace")
    return ""
