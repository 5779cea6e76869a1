"""ownership.md: the only processes that Relay may signal, each known by its id and its start."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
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
        return identify(self.pid) == self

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
            found = Process(pid, f"{_boot()}:{fields[19]}", head.partition("(")[2])
        else:
            process = psutil.Process(pid)
            is_dead = process.status() == psutil.STATUS_ZOMBIE
            # The kernel's own figure, by which psutil tells processes apart. `create_time()` moves with the boot time.
            _, start = process._ident  # type: ignore[attr-defined]
            found = Process(pid, f"{start or process.create_time():.3f}", "" if is_dead else process.name())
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
        files.append(path, (rows if path.exists() else _HEADER + rows).encode(), durable=False)


def trim(path: Path) -> None:
    """Keep the list short. Other slots may be at work, so whatever is alive stays."""
    if path.exists() and path.stat().st_size > MAX_BYTES:
        rows = list(_ROW.finditer(path.read_text(errors="replace")))
        alive = [row for row in rows[:-500] if Process(int(row[1]), row[2]).is_alive()]
        files.replace(path, _HEADER + "".join(f"{row[0]}\n" for row in alive + rows[-500:]), durable=False)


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
def _boot() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text()[:8]
    except OSError:
        return "boot"
