"""The boundary guard: which tool calls are denied, and why. It catches accidents; it is no sandbox."""

import os
import subprocess
import sys

from relay.hooks import processes
from relay.hooks.access import LIST, READ, REF, REMOVE, SEARCH, WORK
from relay.hooks.calls import ToolCall
from relay.hooks.patterns import EXISTING, matches
from relay.hooks.session import HookSession
from relay.hooks.shell import TooComplex

_CACHES = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", "node_modules"}


def denial(session: HookSession, payload: dict[str, object]) -> str | None:
    if session.outbox and not session.has_marks("helpers"):
        processes.note_helpers(session)
    try:
        call = ToolCall(payload, session.cwd)
        reason = next(filter(None, (_objection(session, *access) for access in dict.fromkeys(call.accesses))), None)
    except TooComplex as limit:
        reason = f"this command {limit}, so it cannot be checked. Split it up."
    if reason:
        session.mark("guard", "denied")
        return f"Relay: {reason}"
    session.mark("guard", "allowed", *call.commands[:50])
    return None


def _objection(session: HookSession, kind: str, path: str) -> str | None:
    if kind == REF:
        if path.lstrip("+").startswith(("refs/relay/", "refs/*")):
            return f"{path[:200]} would move Relay's own refs, which hold the rounds. Use a branch of your own."
        return None
    try:
        folder, name = os.path.split(path)
        entry = os.path.normpath(os.path.join(os.path.realpath(folder), name))
        real = os.path.realpath(entry) if kind != REMOVE and os.path.islink(entry) else entry
    except ValueError:
        return None  # No file can have such a name.
    instead = f"Work in {session.cwd}."
    if _is_barred(session, real, session.deny_read):
        return f"{path} is sealed, and a session may not read or change it. {instead}"
    if kind == SEARCH or (kind == LIST and _is_barred(session, real, session.deny_write)):
        if any(_would_reach(session, real, sealed) for sealed in session.deny_read):
            return f"going through all of {real} would reach sealed files. Name a narrower folder. {instead}"
        return None
    if kind in (READ, LIST):
        return None
    kept = [*session.deny_write, session.folder]
    if _is_barred(session, real, kept) or (kind == REMOVE and any(_within(root, real) for root in kept)):
        return f"{real} belongs to the user or to Relay's record, and a session may not change it. {instead}"
    if kind != WORK and (file := _protected(session, kind, entry) or _protected(session, kind, real)):
        return f"{file} is protected, and work that changes it is rejected. Leave it as it is."
    return None


def _within(path: str, folder: str) -> bool:
    if sys.platform == "darwin":
        path, folder = path.casefold(), folder.casefold()
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def _is_barred(session: HookSession, path: str, roots: list[str]) -> bool:
    is_own = _within(path, session.cwd)
    return any(_within(path, root) and not (is_own and _within(session.cwd, root)) for root in roots)


def _would_reach(session: HookSession, start: str, sealed: str) -> bool:
    # A session must be able to search its own folder, whatever Relay keeps in the git directory there.
    is_own_git = _within(sealed, f"{session.cwd}/.git") and start == session.cwd
    return _within(sealed, start) and not is_own_git and os.path.exists(sealed)


def _protected(session: HookSession, kind: str, path: str) -> str | None:
    """The protected file that this would change, relative to the session's folder."""
    if not session.protect or not _within(path, session.cwd):
        return None
    name = path[len(session.cwd) + 1 :]
    if name.startswith(".git/") or not _CACHES.isdisjoint(name.split("/")):
        return None
    hits = [pattern for pattern in session.protect if name and matches(name, pattern)]
    may_be_added = bool(hits) and all(pattern.startswith(EXISTING) for pattern in hits)
    # Taking away a file that the session itself added mends the round.
    is_removal = kind == REMOVE and os.path.lexists(path) and (hits or os.path.isdir(path))
    if may_be_added or is_removal:
        tracked = _git(session, "--literal-pathspecs", "ls-tree", "-rz", "--name-only", "HEAD", "--", name or ".")
        if tracked is not None:
            files = (file for file in tracked.split("\0") if file and (is_removal or file == name))
            return next((file for file in files if any(matches(file, pattern) for pattern in session.protect)), None)
    # A glob also matches build output, which is never part of a round.
    if hits and all("*" in pattern for pattern in hits) and _git(session, "check-ignore", "--", name):
        return None
    return name if hits else None


def _git(session: HookSession, *arguments: str) -> str | None:
    try:
        git = ("git", "-C", session.cwd, "-c", "core.fsmonitor=false")
        done = subprocess.run([*git, *arguments], capture_output=True, timeout=3)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else os.fsdecode(done.stdout)
