"""An append-only file of JSON lines with a mirror, which tells a crash from an edit.

An append takes three steps: the line goes to the mirror without its newline, then to the file, and then the mirror
gets its newline. So whatever a crash leaves behind, the mirror's unfinished tail announces it. Any other difference
between the two was made by somebody else.
"""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from relay.supervisor.store import files
from relay.supervisor.store.secrets import hide_in_record

FORMAT_VERSION = 1
MAX_LINE_BYTES = 1024 * 1024
_CHUNK = 256 * 1024


class NewerFormat(ValueError):
    pass


@dataclass(frozen=True)
class MirrorCheck:
    state: Literal["whole", "unmirrored", "interrupted", "torn", "deleted", "shrank", "rewritten", "foreign"]
    line_number: int = 0
    line: bytes = b""
    """The file's first line that differs from the mirror."""

    @property
    def is_damaged(self) -> bool:
        return self.state in ("deleted", "shrank", "rewritten", "foreign")


def parse_line(line: bytes) -> dict[str, Any]:
    """Raises ValueError, worded to follow "line N"."""
    if len(line) > MAX_LINE_BYTES:
        raise ValueError(f"is longer than the limit of {MAX_LINE_BYTES // 1024} KiB")
    try:
        data = json.loads(line)
    except (ValueError, RecursionError):
        raise ValueError("is invalid: it is not JSON") from None
    if not isinstance(data, dict) or not isinstance(data.get("v"), int):
        raise ValueError("is invalid: it has no format version")
    if data["v"] > FORMAT_VERSION:
        raise NewerFormat(
            f"has the newer format version {data['v']}, and this Relay reads version {FORMAT_VERSION}; upgrade Relay"
        )
    return data


@dataclass(frozen=True)
class Journal:
    """Writers hold a lock of their own."""

    path: Path
    mirror: Path

    @property
    def size(self) -> int:
        return _size(self.path)

    def lines(self, offset: int = 0) -> Iterator[bytes]:
        """The finished lines, as Relay wrote them."""
        source = self.mirror if self.mirror.exists() else self.path
        if not source.exists():
            return
        with source.open("rb") as file:
            file.seek(offset)
            # An unfinished line ends the reading: its writer may add the rest, which is no line of its own.
            while (line := file.readline(MAX_LINE_BYTES + 1)).endswith(b"\n") or len(line) > MAX_LINE_BYTES:
                yield line

    def append(self, record: Mapping[str, Any]) -> None:
        line = json.dumps(
            {"v": FORMAT_VERSION, **hide_in_record(record)}, separators=(",", ":"), allow_nan=False
        ).encode()
        parse_line(line)
        if _size(self.path) != _size(self.mirror) or _tail(self.path):
            self.settle()
        files.append(self.mirror, line)
        files.append(self.path, line + b"\n")
        files.append(self.mirror, b"\n", durable=False)

    def compare(self) -> MirrorCheck:
        size = _size(self.path)
        if not self.mirror.exists():
            return MirrorCheck("unmirrored" if size else "whole")
        announced = _tail(self.mirror)
        finished = _size(self.mirror) - len(announced)
        shared = _shared_length(self.path, self.mirror, min(size, finished))
        if shared == finished:
            extra = _read(self.path, shared, MAX_LINE_BYTES + 1)
            if announced and extra in (b"", announced + b"\n"):
                return MirrorCheck("interrupted")
            if len(_tail(self.path)) < size - shared:
                return self._difference("foreign", shared)
            return MirrorCheck("torn" if extra else "whole")
        if not self.path.exists():
            return MirrorCheck("deleted")
        if shared < size:
            return self._difference("rewritten", shared)
        lost = _read(self.mirror, shared, min(finished - shared, MAX_LINE_BYTES + 1))
        return MirrorCheck("torn" if _tail(self.path) and lost.find(b"\n") == finished - shared - 1 else "shrank")

    def settle(self) -> MirrorCheck:
        """Finish or undo an interrupted append, and say what was found. Damage to the file is left as it is."""
        found = self.compare()
        if not self.mirror.exists():
            files.replace(self.mirror, b"".join(self.lines()))
            return found if self.settle().state == "whole" else MirrorCheck("torn")
        if announced := _tail(self.mirror):
            try:
                parse_line(announced)
            except ValueError:
                files.truncate(self.mirror, _size(self.mirror) - len(announced))
                announced = b""
        if found.state in ("interrupted", "torn"):
            self._catch_up(announced)
        if announced:
            files.append(self.mirror, b"\n")
        return found

    def _catch_up(self, announced: bytes) -> None:
        wanted = _size(self.mirror) + bool(announced)
        if fragment := _tail(self.path):
            files.append(self.mirror.with_suffix(".torn"), fragment[:MAX_LINE_BYTES] + b"\n")
            files.truncate(self.path, _size(self.path) - len(fragment))
        size = _size(self.path)
        if size < wanted:
            files.append(self.path, _read(self.mirror, size, wanted - size) + (b"\n" if announced else b""))

    def _difference(self, state: Literal["foreign", "rewritten"], offset: int) -> MirrorCheck:
        with self.path.open("rb") as file:
            number, line = 0, b""
            while file.tell() <= offset:
                number, line = number + 1, file.readline(MAX_LINE_BYTES + 1)
        return MirrorCheck(state, number, line)


def _size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0


def _read(path: Path, offset: int, count: int) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb", buffering=0) as file:
        return os.pread(file.fileno(), count, offset)


def _tail(path: Path) -> bytes:
    """What follows the last newline."""
    end, pieces, step = _size(path), [], 1
    while end:
        start = max(0, end - step)
        _, newline, piece = _read(path, start, end - start).rpartition(b"\n")
        pieces.append(piece)
        end, step = 0 if newline else start, _CHUNK
    return b"".join(reversed(pieces))


def _shared_length(one: Path, other: Path, limit: int) -> int:
    for offset in range(0, limit, _CHUNK):
        count = min(_CHUNK, limit - offset)
        left, right = _read(one, offset, count), _read(other, offset, count)
        if left != right:
            return offset + next((at for at, (a, b) in enumerate(zip(left, right, strict=False)) if a != b), 0)
    return limit
