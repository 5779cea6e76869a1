"""Moving a round onto a base that is newer than the one it started from, so that the gains add up."""

import re
from collections.abc import Sequence
from pathlib import Path

from relay.supervisor.ratchet.backlog import TickedTrees
from relay.supervisor.ratchet.record.lines import Champion, Submission, Verdict
from relay.supervisor.store.git import Git
from relay.supervisor.store.signing import signed
from relay.supervisor.store.temporary import temporary_folder
from relay.supervisor.text import one_line, some, timestamp

_CONFLICTS_KEPT = 50
_SIDES = re.compile(rb"(.*?)^\|{7,} [^\n]*\n(.*?)^={7,}\r?\n(.*)", re.DOTALL | re.MULTILINE)


def onto(
    champion: Champion, git: Git, challenger: Submission, ticked_trees: TickedTrees | None = None
) -> tuple[Submission | Verdict, list[str]]:
    """The round as one commit on top of the champion, with its task ticked, or the verdict of one that cannot be.

    Beside it, the paths in which both sides had inserted lines at one place. Nothing goes into the record.
    """
    task, tree = challenger.task, challenger.tree
    base = challenger.base or champion.commit
    conflicts: list[str] = []
    if base != champion.commit:
        work = challenger.commit
        if ticked_trees and (bare := ticked_trees.without_list_edits(tree, base)) != tree:
            work = git.recommit(work, bare, base)
        tree, conflicts = git.merge_trees(champion.commit, work)
        if conflicts:
            if not (joined := _with_both_sides(git, tree, conflicts, base, champion.commit, work)):
                return as_conflict(_verdict(challenger, champion, ""), conflicts), []
            tree = joined
        if tree == champion.tree and not task and git.changed_paths(base, challenger.commit):
            return _verdict(challenger, champion, "the champion has gained the same change meanwhile"), []
    if ticked_trees and task:
        tree = ticked_trees.ticked(tree, champion.commit, task.key)
    is_in_place = (base, tree) == (champion.commit, challenger.tree)
    commit = signed(git, challenger.commit if is_in_place else git.recommit(challenger.commit, tree, champion.commit))
    if commit == challenger.commit:
        return challenger, []
    return challenger.model_copy(update={"commit": commit, "tree": tree, "base": champion.commit}), conflicts


def as_conflict(loss: Verdict, paths: Sequence[str]) -> Verdict:
    """It costs no attempt, and a builder gets the round to resolve."""
    reason = f"it conflicts with the champion in {some(paths, 3)}, so a builder gets it to resolve"
    if loss.reason:
        reason += f". With the lines of both kept, {loss.reason}"
    listed = [one_line(path, 300) for path in paths[:_CONFLICTS_KEPT]]
    return loss.model_copy(update={"reason": reason, "conflicts": listed, "task": None})


def both_insertions(text: bytes, ours: str, theirs: str) -> bytes | None:
    """A file with diff3 markers, with our lines and then theirs in each conflict. None if a side changed a line."""
    hunk = rf"^<{{7,}} {ours}\r?\n(.*?)^>{{7,}} {theirs}\r?\n".encode()
    parts = re.split(hunk, text, flags=re.DOTALL | re.MULTILINE)
    for index in range(1, len(parts), 2):
        if not (sides := _SIDES.fullmatch(parts[index])):
            return None
        # Both sides repeat a last line that had no line ending, since they gave it one.
        first, old, second = sides.groups()
        if not all(side.startswith(old) and side != old for side in (first, second)):
            return None
        parts[index] = first + second.removeprefix(old)
    return b"".join(parts) if parts[1:] else None


def _with_both_sides(git: Git, tree: str, paths: Sequence[str], base: str, ours: str, theirs: str) -> str | None:
    """The tree without its conflicts, if all are insertions. Two new files of one name are no insertions."""
    if paths[_CONFLICTS_KEPT:]:
        return None
    literal = [f":(literal){path}" for path in paths]
    old, merged = (git.paths("ls-tree", "-z", one, "--", *literal) for one in (base, tree))
    if not len(old) == len(merged) == len(paths):
        return None
    entries = []
    for row in merged:
        fields, path = row.split("\t", 1)
        mode, kind, blob = fields.split()
        if kind != "blob" or (text := both_insertions(git.raw("cat-file", "blob", blob), ours, theirs)) is None:
            return None
        entries += ["--cacheinfo", f"{mode},{git('hash-object', '-w', '--stdin', stdin=text)},{path}"]
    with temporary_folder("relay-merge-") as folder:
        index = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
        git("read-tree", tree, env=index)
        git("update-index", *entries, env=index)
        return git("write-tree", env=index)


def _verdict(challenger: Submission, champion: Champion, reason: str) -> Verdict:
    number, commit = challenger.round, challenger.commit
    return Verdict(at=timestamp(), round=number, commit=commit, against=champion.commit, promoted=False, reason=reason)
