"""Storing a stream of any size in bounded memory and disk: its start, and its end."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from relay.supervisor.store import files
from relay.supervisor.text import redact

MAX_LINE_BYTES = 4 * 1024 * 1024
HEAD_BYTES = 8 * 1024 * 1024
TAIL_BYTES = 1024 * 1024
_LONG_LINE = b'{"type":"relay","text":"A line past the size limit was left out."}\n'
_GAP = b'{"type":"relay","text":"%d bytes were left out here."}\n'


class Spool:
    def __init__(self, path: Path, secrets: Sequence[str]) -> None:
        self._path = path
        self._secrets = secrets
        self._openings = _openings(secrets)
        self._held = b""
        self._partial = bytearray()
        self._is_skipping = False
        self._room = HEAD_BYTES
        self._tail: deque[bytes] = deque()
        self._tail_size = 0
        self._left_out = 0
        self._write(b"")

    def take(self, chunk: bytes) -> bytes:
        """Store the lines that `chunk` completes, and return them."""
        finished, newline, rest = chunk.rpartition(b"\n")
        lines = b""
        if newline:
            lines = bytes(self._partial) + finished + newline
            if self._is_skipping:
                lines = _LONG_LINE + lines.partition(b"\n")[2]
            self._partial.clear()
            self._is_skipping = False
        self._partial += rest
        if self._is_skipping or len(self._partial) > MAX_LINE_BYTES:
            self._partial.clear()
            self._is_skipping = True
        return self._pass_on(self._hold_back(lines)) if lines else b""

    def close(self) -> bytes:
        """Returns a last line that had no newline."""
        last = self.take(b"\n") if self._partial or self._is_skipping else b""
        last += self._pass_on(self._held)
        if self._tail:
            self._write((_GAP % self._left_out if self._left_out else b"") + b"".join(self._tail))
        with suppress(OSError):
            self._path.touch()  # After a crash of the supervisor, this tells when the session ended.
        return last

    def _hold_back(self, lines: bytes) -> bytes:
        """Lines that end in the middle of a secret wait for the rest of it."""
        lines, self._held = self._held + lines, b""
        if lines.endswith(self._openings) and len(lines) <= MAX_LINE_BYTES:
            self._held = lines
            return b""
        return lines

    def _pass_on(self, lines: bytes) -> bytes:
        if self._secrets:
            lines = redact(lines.decode(errors="surrogateescape"), self._secrets).encode(errors="surrogateescape")
        if lines:
            self._store(lines)
        return lines

    def _store(self, lines: bytes) -> None:
        if self._room > 0:
            self._room -= len(lines)
            self._write(lines)
            return
        self._tail.append(lines)
        self._tail_size += len(lines)
        while self._tail_size - len(self._tail[0]) >= TAIL_BYTES:
            dropped = len(self._tail.popleft())
            self._tail_size -= dropped
            self._left_out += dropped

    def _write(self, data: bytes) -> None:
        # The session's spend is still counted, and its tree still ended, when its log cannot be stored.
        with suppress(OSError):
            files.append(self._path, data, durable=False)


def _openings(secrets: Sequence[str]) -> tuple[bytes, ...]:
    """Each secret up to each of its line ends."""
    starts = (secret[: at + 1] for secret in secrets for at, character in enumerate(secret) if character == "\n")
    return tuple(start.encode(errors="surrogateescape") for start in starts)
