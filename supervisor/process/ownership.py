"""ownership.md: the only processes that Relay may signal, each known by its id and its start."""

import fcntl
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import psutil

from relay.supervisor.store import files
from relay.supervisor.text import markdown, timestamp

MARKER_PREFIX = "RELAY_OWNER_"
MAX_BYTES = 256 * 1024
_HEADER = """\
# Processes that Relay owns

Relay signals a process only when it is listed here and both its id and its start still match.

| PID | Start | Program | Part of | Listed at |
|---|---|---|---|---|
"""
_ROW = re.compile(r"\| (\d+) \| (\S+) \| (.*) \| (.*) \| \S+ \|")


@dataclass(frozen=True)
class Process:
    pid: int
    start: str
    name: str = field(default="", compare=False)

    def __str__(self) -> str:
        return f"{self.name} (PID {self.pid})"

    def is_alive(self) -> bool:
        found = identify(self.pid)
        return found is not None and (found == self or self._is_listed_by_time())

    def _is_listed_by_time(self) -> bool:
        """Outside Linux, the lists that 0.1.0 stored give each start in epoch seconds."""
        with suppress(psutil.Error):
            return "." in self.start and self.start == f"{psutil.Process(self.pid).create_time():.3f}"
        return False

    def signal(self, number: int) -> None:
        # A process that vanished before the signal is normal.
        if self.is_alive():
            with suppress(ProcessLookupError, PermissionError):
                os.kill(self.pid, number)


def identify(pid: int, *, even_dead: bool = False) -> Process | None:
    """None when the id is free or names a zombie."""
    try:
        if psutil.LINUX:
            # Ticks since boot: psutil's wall time would move when the clock is set.
            head, _, rest = Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(") ")
            fields = rest.split()
            is_dead = fields[0] in "ZX" and fields[17] in ("0", "1")  # A dead main thread may leave others running.
            found = Process(pid, f"{boot_id()}:{fields[19]}", head.partition("(")[2])
        else:
            process = psutil.Process(pid)
            is_dead = process.status() == psutil.STATUS_ZOMBIE
            # psutil's hash stands for the id and the kernel's own figure. `create_time()` moves with the boot time.
            found = Process(pid, str(hash(process)), "" if is_dead else process.name())
    except (OSError, IndexError, psutil.Error):
        return None
    return None if is_dead and not even_dead else found


def myself() -> Process:
    process = identify(os.getpid())
    assert process
    return process


def descendants(pid: int) -> set[Process]:
    try:
        children = psutil.Process(pid).children(recursive=True)
    except psutil.Error:
        return set()
    return {found for child in children if (found := identify(child.pid))}


def marked(markers: Iterable[str]) -> set[Process]:
    """The processes that inherited one of these variables."""
    names, found = set(markers), set()
    for process in psutil.process_iter() if names else ():
        with suppress(psutil.Error, OSError):
            if not names.isdisjoint(process.environ()) and (match := identify(process.pid)):
                found.add(match)
    return found - {myself()}


def in_sessions(leaders: Iterable[int]) -> set[Process]:
    """The members of the sessions that these lead. macOS shows no marker for Apple's programs, but it shows this.

    Each leader must be alive or only just gone, or its id may be somebody else's by now.
    """
    sessions, found = set(leaders) - {os.getsid(0)}, set()
    for pid in psutil.pids() if sessions else ():
        with suppress(OSError):
            if pid and os.getsid(pid) in sessions and (match := identify(pid)):
                found.add(match)
    return found


def follow_up(known: set[Process], marker: str) -> set[Process]:
    """A tree that no subreaper holds together: the known, the marked, their sessions and their descendants.

    `known` grows.
    """
    alive = {process for process in known if process.is_alive()} | marked([marker])
    for process in alive | in_sessions(process.pid for process in alive):
        known |= {process, *descendants(process.pid)}
    return {process for process in known if process.is_alive()}


def enlist(path: Path, processes: Iterable[Process], part_of: str) -> None:
    """Only the program's name is written: its arguments may hold secrets."""
    now = timestamp()
    rows = "".join(f"| {one.pid} | {one.start} | {markdown(one.name, 40)} | {part_of} | {now} |\n" for one in processes)
    if rows:
        with _locked(path, fcntl.LOCK_SH):
            files.append(path, (rows if path.stat().st_size else _HEADER + rows).encode(), durable=False)


def trim(path: Path) -> None:
    """Keep the list short. Other slots may be at work, so whatever is alive stays.

    It is left for later while somebody adds to the list, since that may be a supervisor which is stopped.
    """
    if path.exists() and path.stat().st_size > MAX_BYTES:
        with suppress(BlockingIOError), _locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
            rows = list(_ROW.finditer(path.read_text(errors="replace")))
            alive = [row for row in rows[:-500] if Process(int(row[1]), row[2]).is_alive()]
            files.replace(path, _HEADER + "".join(f"{row[0]}\n" for row in alive + rows[-500:]), durable=False)


@contextmanager
def _locked(path: Path, how: int) -> Iterator[None]:
    """Trimming replaces the file, so a lock counts only if its file is still the one at that path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    while True:
        with path.open("a+b") as file:
            fcntl.flock(file, how)
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                yield
                return


@dataclass(frozen=True)
class LeftoverProcesses:
    keepers: set[Process]
    """Each is ending its tree and will then exit."""
    others: set[Process]


def leftovers(path: Path) -> LeftoverProcesses:
    """What still runs of supervisors that are dead. A copied folder can list a live one; that is not ours."""
    keepers, others, markers = set(), set(), set()
    is_abandoned = True
    for row in _ROW.finditer(path.read_text(errors="replace") if path.is_file() else ""):
        process, part_of = Process(int(row[1]), row[2], row[3]), row[4]
        if part_of == "supervisor":
            is_abandoned = not process.is_alive()
        elif is_abandoned and part_of.startswith("keeper "):
            markers.add(MARKER_PREFIX + part_of.removeprefix("keeper "))
            keepers.add(process)
        elif is_abandoned and process.is_alive():
            others |= {process, *descendants(process.pid)}
    others |= in_sessions(process.pid for process in others)
    return LeftoverProcesses(
        {keeper for keeper in keepers if keeper.is_alive()}, (others | marked(markers)) - {myself()}
    )


@cache
def boot_id() -> str:
    """Tells this start of the kernel from any other, on Linux. Elsewhere it is always the same."""
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text()[:8]
    except OSError:
        return "boot"
