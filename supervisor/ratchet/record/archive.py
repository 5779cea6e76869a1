"""Putting a finished run away, so that another can start, and finding it again."""

import json
import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.process.runner import Runner
from relay.supervisor.ratchet.record.paths import OWN_PATHS, RunPaths
from relay.supervisor.session.engine import hold_lock
from relay.supervisor.store import files
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.clone.contents import salvage
from relay.supervisor.store.engine_paths import EnginePaths
from relay.supervisor.store.files import delete
from relay.supervisor.store.git import Git, GitError

SAVED_REFS = "refs/relay/saved"
"""They belong to no run, so nothing that Relay does deletes them."""
_MOST_COMMITS = 1000


@dataclass(frozen=True)
class ArchivedPaths(RunPaths):
    """Where `archive` put a run. It is only for reading."""

    name: str

    @cached_property
    def gauntlet(self) -> Path:
        return self.root / "gauntlet" / "archive" / self.name

    @cached_property
    def engine(self) -> EnginePaths:
        return EnginePaths(self.root, self.gauntlet / "relay", self.git.directory / "relay" / "archive" / self.name)


def archive(paths: RunPaths, say: Callable[[str], None]) -> Path:
    """Move the record, the brief and the criteria under gauntlet/archive/, and return their new folder.

    relay.json, the sealed checks and the run's refs stay. It works on a damaged record too.
    """
    engine_paths = paths.engine
    with hold_lock(engine_paths):
        with Runner(engine_paths.ownership, sandbox=None) as runner:
            runner.end_leftovers()
        save_work(paths.git, paths.clones, say)
        name = run_name(paths) or time.strftime("%Y%m%d-%H%M%S")
        target = paths.gauntlet / "archive" / name
        target.mkdir(parents=True, exist_ok=True)
        state = (paths.ledger.path, paths.champion, paths.promotion_marker, engine_paths.folder)
        reports = (paths.handover, paths.workbench, paths.progress, *paths.gauntlet.glob("pull-request*.md"))
        for path in (paths.brief, paths.criteria, paths.lessons, *reports, *state):
            if path.exists():
                path.rename(_unused(target / path.name))
        delete(paths.clones)
        # The mirror goes last: until then, an interruption reads as a deleted record, never as round 0.
        private = [path for path in engine_paths.private.iterdir() if path.name not in ("lock", "archive")]
        for path in sorted(private, key=lambda path: path == engine_paths.mirror):
            files.move_folder(path, _unused(engine_paths.private / "archive" / name / path.name))
    return target


def save_work(git: Git, clones: Path, say: Callable[[str], None]) -> None:
    """Call it before a run's folder of clones is deleted. Only the builders' clones can hold work."""
    for saved in rescue(git, [clones / "worktree", *sorted(clones.glob("slots/[0-9]*"))], OWN_PATHS):
        say(f"A builder's clone held work that no ref did. It is saved as {saved}.")


def archived(paths: RunPaths) -> list[ArchivedPaths]:
    folders = (paths.gauntlet / "archive").glob("*")
    return [ArchivedPaths(paths.git, folder.name) for folder in sorted(folders) if folder.is_dir()]


def working_trees(paths: RunPaths) -> list[RunPaths]:
    """This one and the others that `git worktree add` made. Each has runs of its own."""
    trees = [paths]
    for line in paths.git("worktree", "list", "--porcelain").split("\n"):
        if line.startswith("worktree ") and (root := Path(line.removeprefix("worktree "))) != paths.root:
            with suppress(RelayError):
                git = Git.discover(root)
                if git.root == root and git.common_directory == paths.git.common_directory:
                    trees.append(RunPaths(git))
    return trees


def run_name(paths: RunPaths) -> str | None:
    """None when the ledger's first line is gone or damaged."""
    with suppress(StopIteration, ValueError, KeyError, TypeError):
        return Path(json.loads(next(paths.ledger.lines()))["run"]).name
    return None


def _unused(path: Path) -> Path:
    return path.with_name(f"{path.name}.{time.time_ns()}") if path.exists() else path


def rescue(origin: Git, folders: Iterable[Path], leave_out: Sequence[str]) -> list[str]:
    """Give a ref to whatever work in these clones has none, by the rules for a round. Returns the new refs."""
    saved = []
    for folder in (one for one in folders if one.is_dir() and os.listdir(one)):
        try:
            saved += _rescue_one(Clone(origin, folder), leave_out)
        except (GitError, OSError) as error:
            problem = f"The work in {folder} could not be saved, so that clone is kept: {error}"
            raise RelayError(problem, Exit.FAILURE, remedy="Copy what you need from it, and delete it.") from None
    return saved


def _rescue_one(clone: Clone, leave_out: Sequence[str]) -> list[str]:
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
