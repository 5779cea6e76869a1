"""The user's git hooks. Relay's commits run none of them, so whatever delivers those commits says so."""

import os
from collections.abc import Sequence
from pathlib import Path

from relay.supervisor.store.git import Git

_COMMIT_HOOKS = ("pre-commit", "commit-msg")


def hooks_folder(git: Git) -> Path:
    chosen = git.users_setting("core.hooksPath", "path")
    return git.root / chosen if chosen else git.common_directory / "hooks"


def hooks_not_run(git: Git, checks: Sequence[str]) -> list[str]:
    """One warning, or none. A check whose command names a hook counts as running it."""
    folder = hooks_folder(git)
    events = (git.attempt("config", "--get-regexp", r"^hook\..+\.event$") or "").split()
    names = [
        name
        for name in _COMMIT_HOOKS
        if (name in events or _is_installed(folder / name)) and all(name not in command for command in checks)
    ]
    if not names:
        return []
    hooks = f"{' and '.join(names)} {'hooks were' if names[1:] else 'hook was'}"
    return [f"the repository's {hooks} not run on Relay's commits"]


def _is_installed(hook: Path) -> bool:
    """Husky puts a stub for every hook into `_`, and the real ones beside that folder."""
    return os.access(hook, os.X_OK) and (hook.parent.name != "_" or (hook.parent.parent / hook.name).exists())
