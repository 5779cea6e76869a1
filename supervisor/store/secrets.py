"""The secrets that this process knows of, and their removal from whatever it stores.

Reading relay.json makes the project's secrets known. The journals, pages, captures and commit messages are each written
in one place, which calls a function here, so the code that fills a field need not think of secrets.
"""

import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from relay.supervisor.store import files
from relay.supervisor.text import redact, secret_values, secrets_in

_IDENTIFIERS = frozenset(("against", "base", "branch", "commit", "frozen", "id", "key", "run", "tree", "unsubmitted"))
"""Fields that Relay looks things up by. A CACHE_KEY may well hold a commit's id or a branch's name."""
_TERM = re.compile(r"[a-z]{1,12}(_[a-z]{1,12})*")
"""A field's name, or a value such as "baseline". A record that lost one to a weak password could not be read."""
_LARGEST_FILE = 64 * 1024**2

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
    """In its text files. A replacement would break a binary file, and a link may lead to one of the user's."""
    for path in [Path(place, name) for place, _, names in os.walk(folder) for name in names] if secrets else ():
        with suppress(PermissionError):
            if path.is_symlink() or not path.is_file() or path.stat().st_size > _LARGEST_FILE:
                continue
            text = path.read_bytes().decode(errors="surrogateescape")
            if "\0" not in text and (hidden := redact(text, secrets)) != text:
                files.replace(path, hidden.encode(errors="surrogateescape"), durable=False)


def write_page(path: Path, text: str) -> None:
    """A file for people, which can be derived again."""
    files.replace(path, hide(text), durable=False)


def write_json(path: Path, record: Mapping[str, Any]) -> None:
    """A record that only people and their scripts read."""
    files.replace(path, json.dumps(hide_in_record(record), indent=2), durable=False)
