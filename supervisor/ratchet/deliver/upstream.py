"""How the user's branch stands to the champion: whether it has moved on, and whether the two still merge."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from relay.supervisor.ratchet.record.history import History
from relay.supervisor.report.view import UpstreamView
from relay.supervisor.store import files
from relay.supervisor.store.git import Git, GitError
from relay.supervisor.store.temporary import temporary_folder


@dataclass(frozen=True)
class TrialMerge:
    tree: str
    conflicts: Sequence[str]


def upstream(git: Git, history: History) -> UpstreamView | None:
    """None while the champion holds all of the branch that the run started from."""
    if not history.start or not history.start.branch:
        return None
    branch, champion = history.start.branch, history.champion.commit
    tip = f"refs/heads/{branch}"
    counts = git.attempt("rev-list", "--left-right", "--count", f"{champion}...{tip}", "--") or "0 0"
    ours, theirs = map(int, counts.split())
    if not theirs:
        return None
    if not ours:
        return UpstreamView(branch, theirs, merges=True, holds_champion=True)
    if not (trial := trial_merge(git, tip, champion)):
        return UpstreamView(branch, theirs, merges=None)
    return UpstreamView(branch, theirs, not trial.conflicts, trial.conflicts, _adds_nothing(git, trial, tip))


def holds(git: Git, tip: str, commit: str) -> bool:
    """Whether the commit's work is in `tip`: merged, or squashed or rebased into it."""
    if git.is_ancestor(commit, tip):
        return True
    trial = trial_merge(git, tip, commit)
    return trial is not None and _adds_nothing(git, trial, tip)


def review_base(git: Git, history: History, commit: str) -> str:
    """Where the work that the user has yet to review begins."""
    assert history.start
    base, branch = history.start.commit, history.start.branch
    for known in (f"refs/heads/{branch}", f"{branch}@{{upstream}}") if branch else ():
        shared = git.attempt("merge-base", known, commit)
        if shared and shared not in (base, commit) and git.is_ancestor(base, shared):
            base = shared
    return base


def trial_merge(git: Git, ours: str, theirs: str) -> TrialMerge | None:
    """It writes nothing in the repository. None if git cannot tell, which it can from version 2.38."""
    with temporary_folder() as objects:
        files.replace(objects / "info" / "alternates", os.fsencode(git.common_directory / "objects"), durable=False)
        try:
            return TrialMerge(*git.merge_trees(ours, theirs, {"GIT_OBJECT_DIRECTORY": str(objects)}))
        except GitError:
            return None


def _adds_nothing(git: Git, trial: TrialMerge, tip: str) -> bool:
    return not trial.conflicts and git.resolve(f"{tip}^{{tree}}") == [trial.tree]
