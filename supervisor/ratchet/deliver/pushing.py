"""Pushing with the user's git, settings and pre-push hook, from a clone so that the hook stays out of their tree."""

import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass

from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.ratchet.deliver.conventions import hooks_folder
from relay.supervisor.store import files
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.clone.inherited import config_entry
from relay.supervisor.store.git import LOCATION_VARIABLES, Git
from relay.supervisor.store.temporary import temporary_folder

_ADDRESS = re.compile(r"(?:(?:https?|ssh|git)://(?:[^/]*@)?([^/:]+)(?::\d+)?/|(?:[^/@]+@)?([^/:]+):(?!//)/?)(.+/.+)")
_NOT_FOR_A_CLONE = re.compile(r"(extensions|include|includeif|branch)\..*|core\.(bare|worktree|repositoryformat.*)")
_REMOTE_URL = re.compile(r"remote\..+\.(push)?url")


@dataclass(frozen=True)
class Remote:
    name: str
    host: str = ""
    """Blank for a folder, as the path is."""
    path: str = ""
    """Such as "acme/shop"."""

    @classmethod
    def at(cls, name: str, *urls: str) -> "Remote":
        found = next(filter(None, map(_ADDRESS.fullmatch, urls)), None)
        if not found:
            return cls(name)
        return cls(name, (found[1] or found[2]).lower(), found[3].rstrip("/").removesuffix(".git"))

    @classmethod
    def of(cls, git: Git, base: str | None) -> "Remote":
        """The one that `git push` would use on the starting branch."""
        remotes = git("remote").split()
        keys = (f"branch.{base}.pushRemote", "remote.pushDefault", f"branch.{base}.remote")
        wanted = [*(git.attempt("config", key) for key in keys), "origin", *(remotes if len(remotes) == 1 else ())]
        if name := next((name for name in wanted if name in remotes), None):
            return cls.at(name, git("remote", "get-url", "--push", name), git("remote", "get-url", name))
        choose = "Choose one with `git config remote.pushDefault NAME`."
        raise RelayError(
            "There is no remote to push to.", remedy=choose if remotes else "Add one with `git remote add`."
        )


def unpushed(git: Git, tip: str, own: Sequence[str]) -> list[str]:
    """The user's commits that this one would take along, and that no remote is known to have. `own` are Relay's."""
    lines = git("log", "--no-merges", "--format=%H %s", tip, "--not", "--remotes", "--").splitlines()
    return [
        f"{commit[:12]} {subject}" for commit, _, subject in (one.partition(" ") for one in lines) if commit not in own
    ]


def push(git: Git, remote: Remote, commit: str, branch: str, *, replaces: str | None = None) -> None:
    """Only forwards, unless the branch is still at `replaces`. A branch that is there already runs no hook."""
    target = f"refs/heads/{branch}"
    with temporary_folder() as folder:
        clone = Clone(git, folder / "push")
        clone.clean(commit)
        files.append(clone.git.directory / "config", _missing_settings(clone), durable=False)
        env = {name: value for name, value in os.environ.items() if name not in LOCATION_VARIABLES}
        look = ["git", "ls-remote", clone.git("remote", "get-url", "--push", remote.name), target]
        there = subprocess.run(look, cwd=clone.path, env=env, capture_output=True).stdout.split()
        lease = [f"--force-with-lease={target}:{replaces}"] if replaces and there else []
        command = ["git", "push", *lease, remote.name, f"{commit}:{target}"]
        if commit.encode() not in there and subprocess.run(command, cwd=clone.path, env=env).returncode:
            remedy = (
                "Mend what git says above, then run this again. "
                f"If your pre-push hook works only in your own tree, first run `{shlex.join(command)}` there."
            )
            raise RelayError(f"The push of {branch} failed.", Exit.FAILURE, remedy=remedy)
    git("update-ref", f"refs/remotes/{remote.name}/{branch}", commit)


def _missing_settings(clone: Clone) -> bytes:
    """Those of the user's repository that the clone does not see, such as remotes and credential helpers."""
    origin, seen = clone.origin, set(clone.git.paths("config", "--list", "-z"))
    settings = []
    for entry in origin.paths("config", "--list", "-z"):
        key, has_value, value = entry.partition("\n")
        if _REMOTE_URL.fullmatch(key) and value and os.path.exists(origin.root / value):
            value = str(origin.root / value)
        if entry not in seen and not _NOT_FOR_A_CLONE.fullmatch(key):
            settings.append((key, value if has_value else "true"))
    storage = origin.common_directory / (origin.attempt("config", "lfs.storage") or "lfs")
    settings += [("core.hooksPath", str(hooks_folder(origin))), ("lfs.storage", str(storage))]
    return os.fsencode("".join(config_entry(key, value) for key, value in settings))
