"""Moving a round onto a champion that is newer than the one it started from, so that the gains add up."""

from relay.supervisor.ratchet.backlog import TickedTrees
from relay.supervisor.ratchet.record.ledger import Ledger
from relay.supervisor.ratchet.record.lines import Champion, Submission, Verdict
from relay.supervisor.store.git import Git
from relay.supervisor.text import one_line, some, timestamp

_CONFLICTS_KEPT = 50


def onto(
    champion: Champion, git: Git, ledger: Ledger, challenger: Submission, ticked_trees: TickedTrees | None = None
) -> Submission | Verdict:
    """The round as one commit on top of the champion, with its task ticked, or the verdict of one that cannot be."""
    task, tree = challenger.task, challenger.tree
    base = challenger.base or champion.commit
    if base != champion.commit:
        work = challenger.commit
        if ticked_trees and (bare := ticked_trees.without_list_edits(tree, base)) != tree:
            work = git.recommit(work, bare, base)
        tree, conflicts = git.merge_trees(champion.commit, work)
        if conflicts:
            reason = f"it conflicts with the champion in {some(conflicts, 3)}, so a builder gets it to resolve"
            listed = [one_line(path, 300) for path in conflicts[:_CONFLICTS_KEPT]]
            return _verdict(challenger, champion, reason).model_copy(update={"conflicts": listed})
        if tree == champion.tree and not task and git.changed_paths(base, challenger.commit):
            return _verdict(challenger, champion, "the champion has gained the same change meanwhile")
    if ticked_trees and task:
        tree = ticked_trees.ticked(tree, champion.commit, task.key)
    if (base, tree) == (champion.commit, challenger.tree):
        return challenger
    commit = git.recommit(challenger.commit, tree, champion.commit)
    return ledger.revise(challenger, commit, tree, champion.commit)


def _verdict(challenger: Submission, champion: Champion, reason: str) -> Verdict:
    number, commit = challenger.round, challenger.commit
    return Verdict(at=timestamp(), round=number, commit=commit, against=champion.commit, promoted=False, reason=reason)
