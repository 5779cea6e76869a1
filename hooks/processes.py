"""Which of a session's processes are the model's work, as opposed to the CLI, its MCP servers and its helpers.

Whatever ran before the first tool call is the CLI's. Of the rest, work is what lost its parent, and what the CLI
started for a shell command that the guard saw. A language server or another hook is neither.
"""

import os
import subprocess
import time

from relay.hooks.session import HookSession

_MARKER_PREFIX = "RELAY_OWNER_"
_AGENTS = ("gpg-agent", "keyboxd", "dirmngr", "ssh-agent", "dbus-daemon", "dbus-launch", "git", "watchman", "sccache")
"""Everyday tools detach these by themselves, and no result waits on them."""
_SETTLE_SECONDS = 0.5


class ListedProcess:
    def __init__(self, pid: int, parent: int, words: list[str]) -> None:
        self.pid = pid
        self.parent = parent
        self.words = words
        self.name = os.path.basename(words[0])[:40] if words else "?"


def signature(words: list[str]) -> str:
    """Enough of a command to know its process by."""
    return " ".join([os.path.basename(words[0]), *words[1:2]])[:80]


def note_helpers(session: HookSession) -> None:
    """Call it before the first tool runs."""
    session.mark("helpers", *(str(process.pid) for process in _below(table(), _top(session))))


def lasting_work(session: HookSession) -> list[ListedProcess]:
    """Work that is not merely on its way out after a `kill`."""
    limit = time.monotonic() + _SETTLE_SECONDS
    while (work := _work(session)) and time.monotonic() < limit:
        time.sleep(0.1)
    return work


def _top(session: HookSession) -> int:
    """The process that adopts the session's orphans."""
    return 1 if session.is_confined else session.keeper_pid


def _work(session: HookSession) -> list[ListedProcess]:
    every, top = table(), _top(session)
    ancestors: list[int] = []
    pid = os.getpid()
    while pid in every and pid != top and pid not in ancestors:
        ancestors.append(pid)
        pid = every[pid].parent
    if pid != top or (pid <= 1 and not session.is_confined):
        return []  # Only what lies below the keeper is the session's, and the model is told to end it.
    helpers = {int(word) for mark in session.marks("helpers")[:1] for word in mark}
    commands = {word for mark in session.marks("guard") if mark[0] == "allowed" for word in mark[1:]}
    strays = set() if _has_proc() else _adopted_by_init()
    work = []
    for process in every.values():
        if process.pid in helpers or process.pid in ancestors:
            continue
        if process.parent == top or process.pid in strays:
            work += [] if process.name in _AGENTS else [process, *_below(every, process.pid)]
        elif process.parent in ancestors[1:]:
            family = [process, *_below(every, process.pid)]
            work += family if any(_runs(member, commands) for member in family) else []
    return work


def _runs(process: ListedProcess, commands: set[str]) -> bool:
    """A script's own name comes after its interpreter's, and some programs rewrite their arguments as one title."""
    words = " ".join(process.words).split()
    return any(signature(form[at:]) in commands for form in (process.words, words) for at in range(min(3, len(form))))


def _below(every: dict[int, ListedProcess], pid: int) -> list[ListedProcess]:
    children: dict[int, list[ListedProcess]] = {}
    for process in every.values():
        children.setdefault(process.parent, []).append(process)
    found = children.pop(pid, [])
    for process in found:
        found += children.pop(process.pid, [])
    return found


def _has_proc() -> bool:
    return os.path.exists("/proc/self/stat")


def table() -> dict[int, ListedProcess]:
    """Every live process."""
    if not _has_proc():
        return from_ps()
    found = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb", 0) as stat, open(f"/proc/{name}/cmdline", "rb", 0) as arguments:
                state, parent = stat.read().rpartition(b") ")[2].split()[:2]
                words = os.fsdecode(arguments.read(4096)).rstrip("\0").split("\0")
        except (OSError, ValueError):
            continue
        if state not in (b"Z", b"X"):
            found[int(name)] = ListedProcess(int(name), int(parent), words)
    return found


def from_ps(options: str = "axww") -> dict[int, ListedProcess]:
    columns = [word for column in ("pid=", "ppid=", "stat=", "command=") for word in ("-o", column)]
    try:
        listing = subprocess.run(["ps", options, *columns], capture_output=True, timeout=3).stdout
    except (OSError, subprocess.TimeoutExpired):
        return {}
    rows = [row for line in os.fsdecode(listing).splitlines() if len(row := line.split()) > 3]
    live = [row for row in rows if row[0].isdigit() and row[1].isdigit() and not row[2].startswith("Z")]
    return {int(row[0]): ListedProcess(int(row[0]), int(row[1]), row[3:]) for row in live}


def _adopted_by_init() -> set[int]:
    """Where the keeper cannot adopt orphans, they are known by the variable that they inherited from it."""
    markers = {f"{name}=1" for name in os.environ if name.startswith(_MARKER_PREFIX)}
    listed = from_ps("axeww").values() if markers else ()
    return {process.pid for process in listed if process.parent == 1 and markers.issubset(process.words)}
