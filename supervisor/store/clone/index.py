"""A clone's index: getting everything into it, whatever a session has done to hide files or to damage it."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from relay.supervisor.errors import RelayError
from relay.supervisor.store import files
from relay.supervisor.store.clone.git_directory import GitDirectory
from relay.supervisor.store.git import Git, GitError
from relay.supervisor.text import some

SUBMODULE, LINK, ABSENT = "160000", "120000", "000000"


class Unmerged(RelayError):
    def __init__(self, paths: Sequence[str]) -> None:
        super().__init__(f"{some(paths, 10)}: in conflict. Resolve that, `git add` each, and submit again.")


class Change(NamedTuple):
    path: str
    old_mode: str
    new_mode: str
    old_id: str
    new_id: str


class Staged(NamedTuple):
    changes: list[Change]
    other_clones: list[str]
    """Copies of the project that were made inside the clone, and left out."""


def parse_changes(fields: Sequence[str]) -> list[Change]:
    """From git's raw diff format, with `-z` and without renames."""
    pairs = zip(fields[::2], fields[1::2], strict=True)
    return [Change(path, *details.lstrip("\n:").split()[:4]) for details, path in pairs]


def literal(paths: Iterable[str]) -> list[str]:
    return [f":(literal){path}" for path in paths]


class Index:
    def __init__(self, git: Git, directory: GitDirectory) -> None:
        self._git = git
        self._directory = directory

    def stage_everything(self, base: str, *, strict: bool = False) -> Staged:
        """Also what `git add` alone would miss: edits hidden by a flag, and files in a repository made inside.

        With `strict`, a conflict or an unreadable file is an error. Without it, all that can be read is staged.
        """
        self._directory.keep_filters()
        try:
            entries = self._entries()
        except GitError:
            self.read(base)
            entries = self._entries()
        if strict and (unmerged := [entry[2:] for entry in entries if entry[0] in "Mm"]):
            raise Unmerged(list(dict.fromkeys(unmerged)))
        self._clear_flags(entries)
        other_clones: list[str] = []
        nested = self._undeclared(_repositories(entries))
        while True:
            while nested:
                other_clones += self._dissolve(nested)
                nested = self._undeclared(_repositories(self._entries()))
            self._add(strict, self._devices(entries))
            changes = self.changes(base)
            # The builder may have staged such a repository itself.
            nested = self._undeclared([one.path for one in changes if one.new_mode == SUBMODULE != one.old_mode])
            if not nested:
                return Staged(changes, other_clones)

    def changes(self, base: str) -> list[Change]:
        options = ("-z", "--cached", "--no-renames", "--ignore-submodules=none")
        return parse_changes(self._git.paths("diff-index", *options, base, "--"))

    def undo(self, changes: Sequence[Change]) -> None:
        """In the index only."""
        if changes:
            lines = "".join(f"{one.old_mode} {one.old_id}\t{one.path}\0" for one in changes)
            self._git("update-index", "-z", "--index-info", stdin=os.fsencode(lines))

    def write_tree(self) -> str:
        tree = self._git("write-tree")
        self._directory.seal_index()
        return tree

    def read(self, commit: str) -> None:
        """Start again from this commit, and touch no file."""
        for name in ("index", "index.lock"):
            files.delete(self._git.directory / name)
        # Unlike read-tree, this marks the files outside a sparse clone as absent on purpose.
        self._git("reset", "--quiet", "--mixed", commit, "--")

    def submodules(self) -> dict[str, str]:
        """Each path with its commit."""
        entries = (entry.partition("\t") for entry in self._git.paths("ls-files", "-z", "--stage"))
        return {path: details.split()[1] for details, _, path in entries if details.startswith(SUBMODULE)}

    def hides_edits(self) -> bool:
        return bool(self._flagged(self._git.paths("ls-files", "-z", "-v")))

    def reveal_edits(self) -> None:
        self._clear_flags(self._git.paths("ls-files", "-z", "-v"))

    def _entries(self) -> list[str]:
        """Tracked and untracked paths, each after a letter for its state and a space."""
        return self._git.paths("ls-files", "-z", "-v", "--cached", "--others", "--exclude-standard")

    def _flagged(self, entries: list[str]) -> list[str]:
        flagged = [entry for entry in entries if entry[0] not in "HMm?"]
        if flagged and self._directory.is_sparse:
            flagged = [entry for entry in flagged if entry[0] == "h" or os.path.lexists(self._git.root / entry[2:])]
        return [entry[2:] for entry in flagged]

    def _clear_flags(self, entries: list[str]) -> None:
        if flagged := self._flagged(entries):
            for flag in ("--no-skip-worktree", "--no-assume-unchanged"):
                self._git("update-index", flag, "-z", "--stdin", stdin=os.fsencode("\0".join(flagged)))

    def _devices(self, entries: list[str]) -> list[str]:
        """Claude Code's sandbox mounts /dev/null on names such as .bashrc. git lists those, and cannot add them."""
        untracked = (entry[2:] for entry in entries if entry[0] == "?")
        return [path for path in untracked if _is_device(self._git.root / path)]

    def _add(self, strict: bool, left_out: Sequence[str]) -> None:
        options = ["--all", "--sparse"] if self._directory.is_sparse else ["--all"]
        exclusions = [f":(exclude,literal){path}" for path in left_out]
        try:
            self._git("add", *options, *([] if strict else ["--ignore-errors"]), "--", *exclusions)
        except GitError as error:
            if strict or "unable to index file" not in str(error) or "fatal:" in str(error):
                raise

    def _undeclared(self, repositories: list[str]) -> list[str]:
        """Scaffolding tools make them, and git would record each as a pointer to a commit that nobody else has."""
        declared = repositories and self._git.attempt("config", "--file", ".gitmodules", "--get-regexp", r"\.path$")
        return [path for path in repositories if f".path {path}\n" not in f"{declared}\n"]

    def _dissolve(self, repositories: list[str]) -> list[str]:
        """Turn them into plain folders, apart from those that are copies of the project. Returns those."""
        self._git("update-index", "--force-remove", "-z", "--stdin", stdin=os.fsencode("\0".join(repositories)))
        copies = [path for path in repositories if self._shares_history(path)]
        if copies:
            self._directory.ignore_for_this_round(copies)
        for path in repositories:
            files.delete(self._git.root / path / ".git")
        return copies

    def _shares_history(self, path: str) -> bool:
        inner = Git(self._git.root / path, self._git.root / path / ".git")
        first_commits = (inner.attempt("rev-list", "--max-parents=0", "HEAD") or "").split()
        return any(self._git.is_ancestor(commit, "HEAD") for commit in first_commits)


def _is_device(path: Path) -> bool:
    return not path.is_symlink() and path.is_char_device()


def _repositories(entries: list[str]) -> list[str]:
    """git lists an untracked repository as a folder, and not file by file."""
    return [entry[2:-1] for entry in entries if entry[0] == "?" and entry.endswith("/")]
