"""Copies of a remote builder's unsubmitted work, so that a lost node or a killed supervisor costs little of it."""

import os
import shutil
import time
from collections.abc import Container, Sequence
from contextlib import suppress
from pathlib import Path

from relay.supervisor.ratchet.builder.in_session.assignment import Assignment
from relay.supervisor.ratchet.builder.remote.messages import Draft
from relay.supervisor.remote import bundles
from relay.supervisor.remote.link import Link
from relay.supervisor.store import files
from relay.supervisor.store.clone import Clone, contents
from relay.supervisor.store.git import AS_RELAY, Git, GitError

# What a live session writes beyond this size is more likely a log or a checkpoint than its work.
LARGEST_LIVE_FILE = 1024 * 1024


class Drafts:
    """Made before the session starts. While that lives, its git directory is neither disturbed nor trusted."""

    def __init__(self, link: Link, clone: Clone, assignment: Assignment, scratch: Path, seconds: float) -> None:
        self._link, self._clone, self._base, self._seconds = link, clone, assignment.champion, seconds
        self._leave_out = assignment.leave_out
        self._due = time.monotonic() + seconds
        self._tree: str | None = None
        self._git = Git(clone.path, scratch / "drafts")
        self._is_initialised = False
        theirs, ours = clone.git.directory, self._git.directory
        files.replace(ours / "objects/info/alternates", os.fsencode(theirs / "objects") + b"\n", durable=False)
        files.replace(ours / "info/exclude", (theirs / "info/exclude").read_bytes(), durable=False)
        shutil.copy2(theirs / "index", ours / "index")  # With its time, by which git knows which entries to doubt.

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def keep_up(self, settled: Container[str | None]) -> None:
        """`settled` holds the trees that the supervisor has anyway."""
        with suppress(GitError, OSError):  # Files come and go under it. The next try may have better luck.
            self._send(self._git, self._live_tree(), settled)
        self._due = time.monotonic() + self._seconds

    def finish(self, settled: Container[str | None]) -> Sequence[str]:
        """Once the session's tree is gone, everything counts, as on the supervisor's machine. Returns any warnings."""
        self._tree = None
        taken = contents.salvage(self._clone, self._base, self._leave_out)
        self._send(self._clone.git, taken.tree, settled)
        return () if taken.tree in settled else taken.warnings

    def _live_tree(self) -> str:
        git = self._git
        if not self._is_initialised:
            git("init", "--quiet", "--template=", f"--object-format={bundles.object_format(self._base)}")
            self._is_initialised = True
        excluded = [f":(exclude,literal,icase){path}" for path in self._leave_out]
        changed = git.paths("ls-files", "-z", "--modified", "--others", "--exclude-standard", "--", *excluded)
        wanted = [path for path in changed if _is_small(git.root / path)]
        git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=os.fsencode("\0".join(wanted)))
        return git("write-tree")

    def _send(self, git: Git, tree: str, settled: Container[str | None]) -> None:
        if tree == self._tree:
            return
        self._tree = tree
        if tree in settled:
            self._link.send(Draft(commit=None))
        else:
            commit = git("commit-tree", tree, "-p", self._base, "-m", "Unsubmitted work", env=AS_RELAY)
            self._link.send(Draft(commit=commit), bundles.make(git, [commit], [self._base]))


def _is_small(path: Path) -> bool:
    """A file that is gone counts, and a repository inside the clone does not."""
    if path.is_symlink() or not path.exists():
        return True
    return path.is_file() and path.stat().st_size <= LARGEST_LIVE_FILE
