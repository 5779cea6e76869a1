"""Finding and ending everything that a command started."""

import ctypes
import os
import signal
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from relay.supervisor.process import ownership
from relay.supervisor.process.ownership import Process

_PR_SET_CHILD_SUBREAPER = 36
_KILL_SECONDS = 3.0


def become_subreaper() -> bool:
    """Orphans anywhere below this process then become its children, so none can leave the tree."""
    return psutil.LINUX and ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0


def sleep() -> bool:
    time.sleep(0.02)
    return False


class Tree:
    """`find` gives the live members. Each is put on the ownership list before it is first signalled."""

    def __init__(
        self, find: Callable[[], set[Process]], listing: Path, part_of: str, *, anonymous: bool = False
    ) -> None:
        self._find = find
        self._listing = listing
        self._part_of = part_of
        self._anonymous = anonymous
        self.listed: set[Process] = set()

    def enlist(self, processes: set[Process]) -> None:
        new = [Process(one.pid, one.start, "-") if self._anonymous else one for one in processes - self.listed]
        # A full disk must not leave an agent running and spending.
        with suppress(OSError):
            ownership.enlist(self._listing, new, self._part_of)
        self.listed |= processes

    def members(self) -> set[Process]:
        found = self._find()
        self.enlist(found)
        return found

    def end(
        self, leader: Process | None, grace: float, wait: Callable[[], bool] = sleep, *, is_confined: bool = False
    ) -> set[Process]:
        """SIGINT, TERM, then KILL, within `grace`. Returns those that outlived the leader and had to be signalled.

        `wait` lets a moment pass, and returns true to skip the rest of the grace period. The leader of a
        confined tree is bubblewrap. Any signal would end it, and all inside with it, so it gets only the last.
        """
        began = time.monotonic()
        walls: set[Process] = set()
        if is_confined and leader and leader.is_alive():
            walls = {leader, *(member for member in self.members() if _parent(member) == leader.pid)}

        def wait_while(is_alive: Callable[[], object], seconds: float) -> None:
            while is_alive() and time.monotonic() < began + seconds and not wait():
                pass

        if leader and leader.is_alive():
            # As Ctrl+C would: the leader's group only. A CLI then ends its own commands and reports its spend.
            group = {member for member in self.members() if _group(member) == leader.pid} | {leader}
            # Parents go first, or a shell could see its command die, and exit before it hears the signal itself.
            _send(sorted(group - walls, key=_depth), signal.SIGINT)
            wait_while(leader.is_alive, grace / 2)
        else:
            # A CLI's helpers exit by themselves once their pipes close.
            wait_while(self._find, min(0.3, grace / 2))
        swept = self.members()
        if not swept:
            return swept
        _send(swept - walls, signal.SIGTERM)
        wait_while(self._find, grace)
        limit = time.monotonic() + _KILL_SECONDS
        while (rest := self.members()) and time.monotonic() < limit:
            swept |= rest
            _send(rest, signal.SIGKILL)
            wait()
        return swept - walls - {leader}


def _send(processes: Iterable[Process], number: int) -> None:
    for process in processes:
        process.signal(number)
        process.signal(signal.SIGCONT)


def _parent(process: Process) -> int | None:
    try:
        return psutil.Process(process.pid).ppid()
    except psutil.Error:
        return None


def _depth(process: Process) -> int:
    try:
        return len(psutil.Process(process.pid).parents())
    except psutil.Error:
        return 0


def _group(process: Process) -> int | None:
    try:
        return os.getpgid(process.pid)
    except OSError:
        return None
