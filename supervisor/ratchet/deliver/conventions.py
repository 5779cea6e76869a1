"""What the repository asks of its commits, and Relay's may lack: hooks that have passed, and signatures."""

import os
from pathlib import Path

from relay.supervisor.config.models import Config
from relay.supervisor.store import signing
from relay.supervisor.store.git import Git
from relay.supervisor.text import counted

_COMMIT_HOOKS = ("pre-commit", "commit-msg")


def hooks_folder(git: Git) -> Path:
    chosen = git.users_setting("core.hooksPath", "path")
    return git.root / chosen if chosen else git.common_directory / "hooks"


def hooks_not_run(git: Git, config: Config) -> list[str]:
    """One warning, or none. A check that names a hook counts as running it."""
    folder = hooks_folder(git)
    events = (git.attempt("config", "--get-regexp", r"^hook\..+\.event$") or "").split()
    names = [
        name
        for name in _COMMIT_HOOKS
        if (name in events or _is_installed(folder / name)) and all(name not in one.command for one in config.checks)
    ]
    if not names:
        return []
    hooks = f"{' and '.join(names)} {'hooks were' if names[1:] else 'hook was'}"
    return [f"the repository's {hooks} not run on Relay's commits"]


def _is_installed(hook: Path) -> bool:
    """Husky puts a stub for every hook into `_`, and the real ones beside that folder."""
    return os.access(hook, os.X_OK) and (hook.parent.name != "_" or (hook.parent.parent / hook.name).exists())


def missing_signatures(git: Git, base: str, tip: str) -> list[str]:
    """One warning, or none."""
    if not signing.user_signs(git) or not (count := signing.unsigned(git, f"{base}..{tip}")):
        return []
    return [
        f"you sign your commits, and your signer left {counted(count, 'commit')} unsigned. On the champion's branch, "
        f"`git rebase --force-rebase --rebase-merges {base[:12]} && relay amend --adopt HEAD` signs them"
    ]
