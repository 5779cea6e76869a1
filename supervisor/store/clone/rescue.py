"""Saving the work in clones that are about to be deleted."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.store.clone.clone import Clone
from relay.supervisor.store.clone.contents import salvage
from relay.supervisor.store.git import Git, GitError

SAVED_REFS = "refs/relay/saved"
"""They belong to no run, so nothing that Relay does deletes them."""
_MOST_COMMITS = 1000


def rescue(origin: Git, folders: Iterable[Path], leave_out: Sequence[str]) -> list[str]:
    """Give a ref to whatever work in these clones has none, by the rules for a round. Returns the new refs."""
    saved = []
    for folder in (one for one in folders if one.is_dir() and os.listdir(one)):
        try:
            saved += _rescue(Clone(origin, folder), leave_out)
        except (GitError, OSError) as error:
            problem = f"The work in {folder} could not be saved, so that clone is kept: {error}"
            raise RelayError(problem, Exit.FAILURE, remedy="Copy what you need from it, and delete it.") from None
    return saved


def _rescue(clone: Clone, leave_out: Sequence[str]) -> list[str]:
    origin, base = clone.origin, _base(clone)
    tree = salvage(clone, base, leave_out).tree
    if tree in origin("for-each-ref", "--format=%(tree)", "refs/relay").split():
        return []
    if [tree] == origin.resolve(f"{base}^{{tree}}") and origin("for-each-ref", "--count=1", f"--contains={base}"):
        return []
    name = f"{SAVED_REFS}/{tree[:12]}"
    clone.publish(tree, base, "Work that was left in a builder's clone\n", name)
    return [name]


def _base(clone: Clone) -> str:
    """The clone's latest commit that the user's repository has. If git no longer works there, the user's HEAD."""
    commits = (clone.git.attempt("rev-list", "--first-parent", f"--max-count={_MOST_COMMITS}", "HEAD") or "").split()
    shared = filter(None, clone.origin.resolve(*commits) if commits else ())
    return next(shared, None) or clone.origin("rev-parse", "HEAD")
