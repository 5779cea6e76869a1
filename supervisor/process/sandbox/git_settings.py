"""Keeping git's settings safe: git runs the programs that they name, and is also run here outside the sandbox."""

import os
from contextlib import ExitStack, suppress
from pathlib import Path

from relay.supervisor.process.sandbox.mounts import Mounts
from relay.supervisor.process.toolchains import CLONE_MARK
from relay.supervisor.store import files

_READ_ONLY = (
    *("config", "config.worktree", "hooks"),
    *("relay-config", "relay-filters", "relay-root", "relay-installed", "relay-built"),
)
_REDIRECTIONS = ("commondir", "config.worktree")
"""Files that would give git other settings. One that does not exist cannot be mounted read-only."""
_CONFIG = "relay-settings/config"


def guard(mounts: Mounts, folder: Path, is_writable: bool, temporary: Path, cleanup: ExitStack) -> None:
    git = folder / ".git"
    is_clone = (folder / CLONE_MARK).exists()
    for path in (git / name for name in _REDIRECTIONS):
        if not os.path.lexists(path):
            cleanup.callback(_discard, path)
    if is_writable and git.is_dir() and not git.is_symlink():
        mounts.add("writable", [git])  # A mount cannot be moved aside.
        if is_clone and (git / "config").is_file():
            _lend_a_copy(mounts, git, temporary / "git-settings", cleanup)
        mounts.freeze(git / name for name in _READ_ONLY)
    else:
        mounts.freeze([git])
    if not is_clone:
        mounts.freeze([folder / "relay.json"])


def _lend_a_copy(mounts: Mounts, git: Path, private: Path, cleanup: ExitStack) -> None:
    """So that `git config` works inside, as install scripts expect, and changes nothing for git outside.

    git renames a new file over its config, which a mount refuses, but it follows a link. So the config becomes a link
    into a folder, and the process has a copy of that folder.
    """
    content = (git / "config").read_bytes()
    if not (git / "config").is_symlink():
        _discard((git / _CONFIG).parent)
        (git / _CONFIG).parent.mkdir()
        files.replace(git / _CONFIG, content, durable=False, mode=0o600)
        _link(git)
    mounts.replace((git / _CONFIG).parent, private)
    files.replace(private / "config", content, durable=False, mode=0o600)
    cleanup.callback(_link, git)


def _link(git: Path) -> None:
    with suppress(OSError):  # The clone may be gone.
        _discard(draft := git / "relay-settings.link")
        draft.symlink_to(_CONFIG)
        if (git / "config").is_dir():
            _discard(git / "config")
        draft.replace(git / "config")


def _discard(path: Path) -> None:
    with suppress(OSError, RecursionError):
        files.delete(path)
