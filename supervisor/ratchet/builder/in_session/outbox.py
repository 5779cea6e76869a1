"""Where a session leaves its submissions: in its own clone. Only the supervisor carries them into the record."""

import fcntl
import json
import os
import select
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from relay.supervisor.store import files

SUMMARY_LIMIT = 300
HANDOVER_LIMIT = 3000
REMARK_LIMIT = 600
MOST_REMARKS = 10
"""Of each kind, in one submission: caveats, follow-ups and lessons."""
MAX_BYTES = 16 * 1024 * 1024
_RING_SECONDS = 10
_LOOK_SECONDS = 1


class OutboxEntry(NamedTuple):
    """One `relay round submit`. Without a commit, the session changes nothing."""

    at: str
    session: int
    summary: str
    handover: str
    promote: bool = False
    commit: str | None = None
    tree: str | None = None
    pack: str | None = None
    """Names the file that holds the commit and all that it adds to the champion."""
    warnings: Sequence[str] = ()
    """What the builder was told about its commit, and the user should hear too."""
    caveats: Sequence[str] = ()
    follow_ups: Sequence[str] = ()
    lessons: Sequence[str] = ()
    unfinished: bool = False


class Outbox:
    def __init__(self, clone: Path) -> None:
        self.folder = clone / ".git" / "relay-outbox"
        self.submissions = self.folder / "submissions.jsonl"
        self.marker = self.folder / "unfinished"
        """Exists while a submit is under way, and after one that died."""
        self.intention = self.folder / "intention.txt"
        self.pack_prefix = self.folder / "round"
        self._doorbell = self.folder / "doorbell"

    def pack(self, name: str) -> Path:
        return self.folder / f"round-{name}.pack"

    def lines(self) -> list[bytes]:
        if not self.submissions.is_file():
            return []
        with self.submissions.open("rb") as file:
            return file.read(MAX_BYTES).splitlines()

    def read_intention(self) -> str:
        if not self.intention.is_file():
            return ""
        with self.intention.open(errors="replace") as file:
            return file.read(SUMMARY_LIMIT)

    def add(self, entry: OutboxEntry) -> None:
        """The file is replaced whole, so no line is ever torn. That also makes the pack's name durable."""
        files.replace(self.submissions, b"\n".join([*self.lines(), json.dumps(entry._asdict()).encode(), b""]))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One submit at a time."""
        self.folder.mkdir(exist_ok=True)
        with (self.folder / "lock").open("wb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def empty(self) -> None:
        """For the supervisor, before a new session."""
        files.delete(self.folder)
        self.folder.mkdir(parents=True)

    def ring(self) -> None:
        """For the builder: wait until a listening supervisor has looked. Whatever is here counts even if none has."""
        with suppress(OSError):
            (ticket := self.folder / f"ring-{os.getpid()}").touch()
            with open(os.open(self._doorbell, os.O_WRONLY | os.O_NONBLOCK), "wb", buffering=0) as doorbell:
                doorbell.write(b"!")
                gone, limit = select.poll(), time.monotonic() + _RING_SECONDS
                gone.register(doorbell, select.POLLERR)
                while ticket.exists() and time.monotonic() < limit and not gone.poll(1):
                    pass

    @contextmanager
    def attended(self, attend: Callable[[], None]) -> Iterator[int]:
        """For whoever runs the session: call `attend` each second, and whenever the builder rings.

        That happens in another thread, so a slow import delays no cap. A write to the yielded descriptor rings too.
        """
        is_over = threading.Event()
        with ExitStack() as stack:
            wakeup, bell = os.pipe()
            bells = [wakeup]
            with suppress(OSError):  # Not every disk can hold one.
                os.mkfifo(self._doorbell)
                bells.append(os.open(self._doorbell, os.O_RDWR))
            for descriptor in (*bells, bell):
                os.set_blocking(descriptor, False)
                stack.callback(os.close, descriptor)
            listening = stack.enter_context(ThreadPoolExecutor(1)).submit(self._listen, bells, attend, is_over)
            try:
                yield bell
            finally:
                is_over.set()
                press(bell)
        listening.result()

    def _listen(self, bells: list[int], attend: Callable[[], None], is_over: threading.Event) -> None:
        while True:
            for bell in select.select(bells, [], [], _LOOK_SECONDS)[0]:
                with suppress(BlockingIOError):
                    os.read(bell, 65536)
            if is_over.is_set():
                return
            with suppress(OSError):
                waiting = list(self.folder.glob("ring-*"))
                attend()
                for ticket in waiting:
                    ticket.unlink()


def press(bell: int) -> None:
    """It never waits. A bell that is full has rung already."""
    with suppress(BlockingIOError):
        os.write(bell, b"!")
