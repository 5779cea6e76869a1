"""`relay clean`: what Relay has left on the disk that no open run needs."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from relay.supervisor.ratchet.deliver.delivery import branch_patterns
from relay.supervisor.ratchet.deliver.upstream import holds
from relay.supervisor.ratchet.record.archive import archived, run_name, save_work, working_trees
from relay.supervisor.ratchet.record.paths import RunPaths, ref
from relay.supervisor.remote.cache import NodeCache, is_in_use
from relay.supervisor.store.git import Git
from relay.supervisor.workflow.clones import Clones

_MOST_BRANCHES_TRIED = 5


@dataclass
class Leftovers:
    clones: list[Clones] = field(default_factory=list)
    refs: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each closed run, names and their commits."""
    branches: dict[str, str] = field(default_factory=dict)
    kept: list[str] = field(default_factory=list)
    """Each says what, and why."""


def find(paths: RunPaths, of_teams: Iterable[Clones]) -> Leftovers:
    found, trees = Leftovers(), working_trees(paths)
    for clones in (one for one in (*_clones(paths, trees), *of_teams) if one.present):
        if reason := clones.why_kept():
            found.kept.append(f"the clones of {clones.whose}: {reason}")
        else:
            found.clones.append(clones)
    for run in _closed_runs(paths.git, trees):
        _find_refs(paths.git, run, found)
    return found


def free(git: Git, found: Leftovers, say: Callable[[str], None]) -> None:
    for clones in found.clones:
        clones.free(lambda folder: save_work(git, folder, say) if _borrows_from(folder, git) else None)
    named = [item for refs in (*found.refs.values(), found.branches) for item in refs.items()]
    # With its commit given, git refuses to delete a ref that has moved meanwhile.
    git("update-ref", "--stdin", stdin=os.fsencode("".join(f"delete {name} {commit}\n" for name, commit in named)))


def _clones(paths: RunPaths, trees: list[RunPaths]) -> Iterator[Clones]:
    for tree in trees:
        yield Clones(f"the run in {tree.root}", [tree.clones], tree.engine, partial(_unsaved, tree))
        yield from (_workers_clones(tree, kept) for kept in NodeCache.within_reach(tree.root))
    if not any(tree.engine.tickets for tree in trees):
        others = set(paths.clones.parent.glob("*")) - {tree.clones for tree in trees}
        yield Clones("a working tree that is gone", [one for one in sorted(others) if _borrows_from(one, paths.git)])


def _unsaved(tree: RunPaths) -> str:
    return "they hold work that `relay run` will save" if tree.engine.tickets else ""


def _workers_clones(tree: RunPaths, kept: NodeCache) -> Clones:
    there = RunPaths(kept.git)

    def obstacle() -> str:
        is_busy = any(is_in_use(among) for among in (there.numbered_clones, there.judging))
        return "a job is using them" if is_busy else _unsaved(tree)

    return Clones(f"the workers on {kept.folder.parent.name}", [there.clones, kept.folder], tree.engine, obstacle)


def _borrows_from(folder: Path, git: Git) -> bool:
    ours = os.fsencode(git.common_directory / "objects")
    lists = (path for depth in ("*", "*/*") for path in folder.glob(f"{depth}/.git/objects/info/alternates"))
    return any(path.read_bytes().strip() == ours for path in lists)


def _closed_runs(git: Git, trees: list[RunPaths]) -> Iterator[str]:
    """The archived ones, and those whose working tree has been removed."""
    runs = [name.split("/")[2] for name in _refs(git, ref("*", "champion"))]
    known_closed = {one.name for tree in trees for one in archived(tree)}
    open_runs = {run_name(tree) for tree in trees if tree.has_run}
    # A run with a damaged ledger, or on a disk that is not mounted, may be any of the others.
    is_certain = None not in open_runs and len(trees) == 1 + len(list(git.common_directory.glob("worktrees/*")))
    return (run for run in runs if run not in open_runs and (is_certain or run in known_closed))


def _find_refs(git: Git, run: str, found: Leftovers) -> None:
    refs, champion = _refs(git, ref(run, "")), ref(run, "champion")
    is_round_0 = refs[champion] == refs.get(ref(run, "rounds/0"))
    if not is_round_0 and not _is_merged(git, refs[champion]):
        found.kept.append(f"{champion}: that champion is not merged")
        del refs[champion]
    if refs:
        found.refs[run] = refs
    in_use = git("worktree", "list", "--porcelain").splitlines()
    for name, commit in _refs(git, *branch_patterns(run)).items():
        short = name.removeprefix("refs/heads/")
        if f"branch {name}" in in_use:
            found.kept.append(f"the branch {short}: it is checked out")
        elif not _is_merged(git, commit):
            found.kept.append(f"the branch {short}: it is not merged")
        else:
            found.branches[name] = commit


def _is_merged(git: Git, commit: str) -> bool:
    """Into a local branch of the user's own. A squash is looked for in those with the newest commits."""
    listing = ("for-each-ref", "--format=%(refname)", "--sort=-committerdate")
    if _users_own(git(*listing, f"--contains={commit}", "refs/heads")):
        return True
    return any(holds(git, name, commit) for name in _users_own(git(*listing, "refs/heads"))[:_MOST_BRANCHES_TRIED])


def _users_own(listing: str) -> list[str]:
    return [name for name in listing.split() if not name.startswith(("refs/heads/relay/", "refs/heads/relay-"))]


def _refs(git: Git, *patterns: str) -> dict[str, str]:
    words = git("for-each-ref", "--format=%(refname) %(objectname)", *patterns).split()
    return dict(zip(words[::2], words[1::2], strict=True))
