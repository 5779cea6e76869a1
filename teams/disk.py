"""What both teams do with their files, beyond what the store offers."""

import os
from collections.abc import Iterator
from math import inf
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter

from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.store import files

T = TypeVar("T")
_CHUNK = 8 * 1024


def read_state(path: Path, kind: type[T]) -> T | None:
    """A file of work in flight, or None when there is none. `kind` is a model or a dataclass."""
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return None
    try:
        return TypeAdapter(kind).validate_json(data)
    except ValueError:
        raise RelayError(
            f"{path} is damaged.", Exit.FAULT, remedy="Delete it, and Relay does that step again."
        ) from None


def pieces_backwards(path: Path, longest: float = inf) -> Iterator[bytes]:
    """What lies between newlines, from the end: first what follows the last one, which is usually nothing.

    It stops at a piece that is longer than `longest`.
    """
    if not path.exists():
        return
    with path.open("rb", buffering=0) as file:
        end, rest = file.seek(0, os.SEEK_END), b""
        while end and len(rest) <= longest:
            start = max(0, end - max(_CHUNK, len(rest)))
            rest, *whole = (os.pread(file.fileno(), end - start, start) + rest).split(b"\n")
            yield from reversed(whole)
            end = start
        yield rest


def keep_out_of_git(folder: Path) -> None:
    # Appended, because several threads may get here at once, before there is a lock to hold.
    if not (ignore := folder / ".gitignore").exists():
        files.append(ignore, b"*\n", durable=False)
