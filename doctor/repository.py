"""git, and the user's repository."""

import re
import subprocess

from relay.doctor.base import Check, Context, Finding, failed, passed, skipped, warned
from relay.supervisor.ratchet.deliver import delivery
from relay.supervisor.text import some

_OLDEST_GIT = (2, 30)


def _git(context: Context) -> Finding:
    fix = "Install git {}.{} or later, and put it on PATH.".format(*_OLDEST_GIT)
    try:
        answer = subprocess.run(["git", "--version"], stdin=subprocess.DEVNULL, capture_output=True).stdout
    except OSError:
        return failed("git is not on PATH.", fix)
    if not (version := re.search(r"(\d+)\.(\d+)[.\d]*", answer.decode(errors="replace"))):
        return failed("`git --version` prints no version.", fix)
    if (int(version[1]), int(version[2])) < _OLDEST_GIT:
        return failed(f"git {version[0]} is too old.", fix)
    return passed(f"git {version[0]}.")


def _repository(context: Context) -> Finding:
    return passed(f"{context.root}")


def _commit(context: Context) -> Finding:
    if context.paths.has_run:
        return passed("The run has its first champion.")
    if not (head := context.git.resolve("HEAD^{commit}")[0]):
        fix = 'Run `git add -A && git commit --allow-empty -m "Start"`.'
        return failed("The repository has no commit, so there is no first champion.", fix)
    context.champion = head
    return passed(f"A run would start from {head[:12]}.")


def _merge(context: Context) -> Finding:
    if operation := context.git.unfinished_operation():
        fix = f"Finish it with `git {operation} --continue`, or drop it with `git {operation} --abort`."
        return failed(f"A {operation} is under way.", fix)
    return passed("No merge or rebase is under way.")


def _uncommitted(context: Context) -> Finding:
    if context.paths.has_run:
        return skipped("The run has started.")
    if paths := delivery.uncommitted(context.git):
        return warned(f"Builders will not see uncommitted work: {some(paths)}.", "Commit what they need.")
    return passed("All work is committed.")


CHECKS = [
    Check("git", "git is installed and recent enough.", _git, ()),
    Check("repository", "This folder is in a git repository.", _repository, ("git",)),
    Check("commit", "The repository has a commit to start from.", _commit, ("repository",)),
    Check("merge", "No merge, rebase, cherry-pick or revert is under way.", _merge, ("repository",)),
    Check("uncommitted", "Round 0 will hold all of your work.", _uncommitted, ("commit",), in_preflight=False),
]
