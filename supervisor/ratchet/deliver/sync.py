"""`relay sync`: merging the user's branch into the champion, in a clone, so that a conflict changes nothing."""

import shlex

from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.evaluate.evaluator import Evaluator
from relay.supervisor.ratchet import boundary
from relay.supervisor.ratchet.backlog import conclude_merge
from relay.supervisor.ratchet.deliver.delivery import new_branch_name
from relay.supervisor.ratchet.judge import baseline
from relay.supervisor.ratchet.record.lines import Baseline
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.store import files
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.git import GitError
from relay.supervisor.store.overwrites import files_in_the_way, merge_command
from relay.supervisor.store.signing import signed
from relay.supervisor.text import one_line, some
from relay.supervisor.workflow.state import Workflow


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
