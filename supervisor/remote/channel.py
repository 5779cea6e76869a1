"""Messages and files over a pair of pipes, with a heartbeat.

A frame is one line of ASCII, because `srun` passes output on by lines: a mark, the message's kind, and a piece of it
in base64. Both directions have a thread of their own, so neither end ever blocks on a far side that has gone silent.
"""

import json
import os
import queue
import re
import tempfile
import threading
import time
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from typing import IO, TypeVar

from pydantic import BaseModel

from relay.supervisor.errors import RelayError
from relay.supervisor.text import one_line

PIECE_BYTES = 48 * 1024
MAX_FRAME_BYTES = 2 * PIECE_BYTES
MAX_MESSAGE_BYTES = 64 * 1024 * 1024
MAX_BANNER_BYTES = 1024 * 1024
BEAT_SECONDS = 1.0
# The kinds that are no message: a heartbeat, a piece of the next message's file, and a piece of the message itself.
_BEAT, _FILE, _PART = "beat", "file", "part"
_FRAME = re.compile(rb"@relay (\w+) ([A-Za-z0-9+/=]*)\r?\n")

M = TypeVar("M", bound=BaseModel)


class BrokenChannel(Exception):
    """The far side is gone, or says what no Relay would. The text follows the name of that side."""


@dataclass(frozen=True)
class Envelope:
    kind: str
    body: bytes
    file: IO[bytes]
    """What was attached, on disk. It is empty when nothing was."""

    def holds(self, model: type[BaseModel]) -> bool:
        return self.kind == model.__name__

    def open(self, model: type[M]) -> M:
        if not self.holds(model):
            raise BrokenChannel(f"sent {self.kind} in place of {model.__name__}")
        try:
            return model.model_validate(json.loads(self.body))
        except (ValueError, RecursionError) as error:
            raise BrokenChannel(f"sent a {self.kind} that cannot be read ({one_line(str(error))})") from None


class Channel:
    """It takes over both descriptors."""

    def __init__(self, source: int, sink: int) -> None:
        self.bytes_sent = 0
        self._banner = bytearray()
        self._heard_at = time.monotonic()
        self._is_beating = False
        self._inbox: queue.SimpleQueue[Envelope | BrokenChannel] = queue.SimpleQueue()
        self._outbox: queue.SimpleQueue[Iterator[bytes] | None] = queue.SimpleQueue()
        self.doorbell, ring = os.pipe()
        """Readable when `take` may have something."""
        os.set_blocking(self.doorbell, False)
        os.set_blocking(ring, False)
        self._writer = threading.Thread(target=self._write, args=(sink,), daemon=True)
        self._writer.start()
        threading.Thread(target=self._read, args=(source, ring), daemon=True).start()

    @property
    def silence(self) -> float:
        """Seconds since the last frame."""
        return time.monotonic() - self._heard_at

    @property
    def banner(self) -> str:
        """What the far side printed before its first frame."""
        return self._banner.decode(errors="replace")

    def start_beating(self) -> None:
        self._is_beating = True

    def send(self, message: BaseModel, file: IO[bytes] | None = None) -> None:
        """Returns at once. The file is sent from its start, and then closed."""
        body = json.dumps(message.model_dump(mode="json")).encode()
        if len(body) > MAX_MESSAGE_BYTES:  # The far side would hang up, and that would pass for an outage.
            problem = f"A message for the other machine is past the limit of {MAX_MESSAGE_BYTES // 2**20} MiB."
            raise RelayError(problem, remedy="Carry fewer files, or have the checks report fewer tests.")
        self._outbox.put(_frames(type(message).__name__, body, file or BytesIO()))

    def take(self) -> Envelope | None:
        """The next message, if one has arrived. Raises BrokenChannel once all that did arrive has been taken."""
        with suppress(BlockingIOError):
            os.read(self.doorbell, 65536)
        try:
            item = self._inbox.get_nowait()
        except queue.Empty:
            return None
        if isinstance(item, BrokenChannel):
            self._inbox.put(item)
            raise item
        return item

    def hang_up(self, patience: float = 0) -> None:
        """The far side sees the end of its input after what was sent. Waits this long for that to be written."""
        self._outbox.put(None)
        self._writer.join(patience)

    def close(self) -> None:
        self.hang_up()
        os.close(self.doorbell)

    def _write(self, descriptor: int) -> None:
        with suppress(OSError), open(descriptor, "wb") as sink:
            while (frames := self._next_frames()) is not None:
                for frame in frames:
                    self.bytes_sent += sink.write(frame)
                sink.flush()

    def _next_frames(self) -> Iterator[bytes] | None:
        try:
            return self._outbox.get(timeout=BEAT_SECONDS)
        except queue.Empty:
            return iter([_frame(_BEAT, b"")] if self._is_beating else [])

    def _read(self, descriptor: int, ring: int) -> None:
        def deliver(item: Envelope | BrokenChannel) -> None:
            self._inbox.put(item)
            with suppress(OSError):
                os.write(ring, b"!")

        with open(descriptor, "rb") as source:
            try:
                for envelope in self._envelopes(source):
                    deliver(envelope)
                deliver(BrokenChannel("closed the connection"))
            except BrokenChannel as broken:
                deliver(broken)
            except (OSError, ValueError) as error:
                deliver(BrokenChannel(f"could not be read ({error})"))
        os.close(ring)

    def _envelopes(self, source: IO[bytes]) -> Iterator[Envelope]:
        body = bytearray()
        file: IO[bytes] | None = None
        for kind, piece in _pieces(source, self._banner):
            self._heard_at = time.monotonic()
            if kind == _FILE:
                file = file or tempfile.TemporaryFile()  # noqa: SIM115
                file.write(piece)
            elif kind != _BEAT:
                body += piece
                if len(body) > MAX_MESSAGE_BYTES:
                    raise BrokenChannel(f"sent a message past the limit of {MAX_MESSAGE_BYTES // 2**20} MiB")
                if kind != _PART:
                    file = file or BytesIO()
                    file.seek(0)
                    yield Envelope(kind, bytes(body), file)
                    body, file = bytearray(), None


def _pieces(source: IO[bytes], banner: bytearray) -> Iterator[tuple[str, bytes]]:
    """A login script may print before the first frame, and a cluster's epilogue after the last. Nothing may between."""
    has_begun = False
    while line := source.readline(MAX_FRAME_BYTES):
        if frame := _FRAME.fullmatch(line) if has_begun else _FRAME.search(line):
            has_begun = True
            yield frame[1].decode(), b64decode(frame[2])
        elif not has_begun and len(banner) < MAX_BANNER_BYTES:
            banner += line
        else:
            raise BrokenChannel(
                f"sent something that is not Relay's protocol: {one_line(line.decode(errors='replace'), 60)}"
            )


def _frames(kind: str, body: bytes, file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while piece := file.read(PIECE_BYTES):
            yield _frame(_FILE, piece)
    for start in range(0, len(body), PIECE_BYTES):
        end = start + PIECE_BYTES
        yield _frame(_PART if end < len(body) else kind, body[start:end])


def _frame(kind: str, piece: bytes) -> bytes:
    return b"@relay %b %b\n" % (kind.encode(), b64encode(piece))
