"""The branch that the run started from: how it stands to the champion, and `relay sync`, which merges it in."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.evaluate.evaluator import Evaluator
from relay.supervisor.ratchet import boundary
from relay.supervisor.ratchet.backlog import conclude_merge
from relay.supervisor.ratchet.deliver.delivery import new_branch_name
from relay.supervisor.ratchet.judge import baseline
from relay.supervisor.ratchet.record.history import History
from relay.supervisor.ratchet.record.lines import Baseline
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.report.view import UpstreamView
from relay.supervisor.store import files
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.git import Git, GitError
from relay.supervisor.store.overwrites import files_in_the_way, merge_command
from relay.supervisor.store.signing import signed
from relay.supervisor.store.temporary import temporary_folder
from relay.supervisor.text import one_line, some
from relay.supervisor.workflow.state import Workflow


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


def sync(state: RunState, evaluator: Evaluator, workflow: Workflow, name: str | None) -> Baseline | None:
    """None when the champion already holds it."""
    git, history = state.paths.git, state.history
    if stop := boundary.assess(boundary.gather(state, mend=True)).stop:
        raise RelayError(f"Nothing was merged, because of {stop.reason}.", Exit.FAULT)
    name = name or starting_branch(state)
    theirs, champion = baseline.resolve(state, name), history.champion.commit
    if git.is_ancestor(theirs, champion):
        return None
    if history.pending:
        raise RelayError(
            f"Round {history.pending.round} is not judged yet, and was built on the champion as it is now.",
            remedy=f"`{workflow.resume_command(rounds=history.rounds)}` judges it and builds no other. Then sync.",
        )
    merged = theirs if git.is_ancestor(champion, theirs) else signed(git, _merge(state, name, theirs))
    return baseline.take_merge(state, evaluator, merged, one_line(name), f"merged {one_line(name)} ({theirs[:12]})")


def starting_branch(state: RunState) -> str:
    if not state.history.start or not state.history.start.branch:
        raise RelayError("This run did not start on a branch.", remedy="Name what to merge: `relay sync REF`.")
    return state.history.start.branch


def _merge(state: RunState, name: str, theirs: str) -> str:
    """In a clone, so that a conflict changes nothing."""
    paths, champion = state.paths, state.history.champion.commit
    clone = Clone(paths.git, paths.clones / "sync")
    try:
        clone.clean(champion)
        options = ("--quiet", "--no-ff", "--no-edit", "--no-log", "--no-verify-signatures", "--no-autostash")
        try:
            clone.git("merge", *options, "-m", f"Merge {one_line(name)} into the champion", theirs)
        except GitError as error:
            conflicts = clone.git.paths("diff", "-z", "--name-only", "--diff-filter=U")
            if not conflicts:
                raise RelayError(f"{error}. Nothing was changed.", remedy="Name a branch of this project.") from None
            if not (state.tasks and conflicts == [state.tasks.name] and conclude_merge(clone, state.tasks)):
                problem = f"{one_line(name)} conflicts with the champion in {some(conflicts, 10)}. Nothing was changed."
                raise RelayError(problem, remedy=_by_hand(state, theirs)) from None
        merged = clone.git("rev-parse", "HEAD")
        clone.hand_over(merged, champion, theirs)
        return merged
    finally:
        files.delete(clone.path)


def _by_hand(state: RunState, theirs: str) -> str:
    git, champion = state.paths.git, state.history.champion.commit
    if in_the_way := files_in_the_way(git, theirs, champion):
        return (
            f"Merging by hand would replace {some(in_the_way, 10)}, of which git has no copy. "
            "Move that aside, then run `relay sync` again for the commands."
        )
    branch = shlex.quote(new_branch_name(git, state.history.run))
    return (
        "To go on, merge by hand:\n"
        f"  git switch --no-overwrite-ignore -c {branch} {theirs[:12]} && {merge_command(champion[:12])}\n"
        "Resolve the conflicts and commit. `relay amend --adopt HEAD` then makes that the champion, with every "
        "won round. Or let the run go on as it is, and resolve them when you merge."
    )
