"""Signing commits for a user who signs theirs. It happens before a commit is judged, so the record names that one."""

import os
import signal
import subprocess
from contextlib import suppress
from functools import cache

from relay.supervisor.store.git import LOCATION_VARIABLES, NO_PROMPTS, Git
from relay.supervisor.store.temporary import temporary_folder

PATIENCE_SECONDS = 30
_IDENTITY = {
    f"GIT_{role}_{what}": f"%{role[0].lower()}{letter}"
    for role in ("AUTHOR", "COMMITTER")
    for what, letter in (("NAME", "n"), ("EMAIL", "e"), ("DATE", "I"))
}
_unattended: set[Git] = set()
"""Where the signer has waited for a person. This process does not ask it again."""


@cache
def _user_signs(git: Git) -> bool:
    return git.users_setting("commit.gpgSign", "bool") == "true"


def signed(git: Git, commit: str) -> str:
    """A signed copy, or the commit itself if it needs none or the signer gives none."""
    if not _user_signs(git) or git in _unattended or not _unsigned(git, "-1", commit):
        return commit
    shape = "%x00".join(["%T", "%P", *_IDENTITY.values(), "%B"])
    tree, parents, *who, message = git("log", "-1", f"--format=format:{shape}", commit, "--").split("\0")
    options = [word for parent in parents.split() for word in ("-p", parent)]
    env = {name: value for name, value in os.environ.items() if name not in (*LOCATION_VARIABLES, "GPG_TTY")}
    env |= NO_PROMPTS | dict(zip(_IDENTITY, who, strict=True))
    argv = ["git", f"--git-dir={git.directory}", "-c", "core.fsync=loose-object", "commit-tree", "-S", *options, tree]
    pipe = subprocess.PIPE
    with (
        temporary_folder() as elsewhere,  # The signer is a program of the user's, so it stays out of their tree.
        subprocess.Popen(
            argv, cwd=elsewhere, env=env, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True
        ) as signer,
    ):
        try:
            answer = signer.communicate(os.fsencode(f"{message}\n"), PATIENCE_SECONDS)[0]
        except subprocess.TimeoutExpired:
            _unattended.add(git)
            return commit
        finally:
            if signer.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(signer.pid, signal.SIGKILL)
    return commit if signer.returncode else answer.decode().strip()


def missing_signatures(git: Git, base: str, tip: str) -> int:
    """How many of the commits after `base` lack a signature that the user would have given them."""
    return _unsigned(git, f"{base}..{tip}") if _user_signs(git) else 0


def _unsigned(git: Git, *revisions: str) -> int:
    commits = git.paths("log", "-z", "--format=raw", *revisions, "--")
    return sum("\ngpgsig" not in one.partition("\n\n")[0] for one in commits)
