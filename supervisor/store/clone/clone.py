"""A private clone. Nothing done in it can reach the user's branches, stash, config or hooks."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from relay.supervisor.store import files
from relay.supervisor.store.clone import carry
from relay.supervisor.store.clone.carry import Carried
from relay.supervisor.store.clone.git_directory import GitDirectory
from relay.supervisor.store.clone.index import Index, literal
from relay.supervisor.store.clone.inherited import BRANCH, inherited
from relay.supervisor.store.git import Git, GitError

_FILES_NAMED = 200


class Condition(NamedTuple):
    head: str
    is_dirty: bool


class Clone:
    """It borrows the objects of `origin`, so making one copies no history and every round is already in it."""

    def __init__(self, origin: Git, path: Path, carry: Sequence[Carried] | None = None) -> None:
        """Without `carry`, whatever was carried here earlier stays as it is."""
        self.origin = origin
        self.path = path
        self.git = Git(path, path / ".git")
        self.directory = GitDirectory(self.git.directory)
        self.index = Index(self.git, self.directory)
        self.carry = carry

    def reset(self, commit: str) -> None:
        """Leave the commit's files, the carried ones and git's state as new. Untracked files are left to the caller."""
        if self.directory.is_complete:
            # Else a session wrecked the clone. It holds nothing that is not also in the user's repository.
            with suppress(GitError, OSError):
                return self._switch(commit)
        return self._make(commit)

    def clean(self, commit: str) -> None:
        """Leave the commit's files and the ignored ones."""
        self.reset(commit)
        try:
            self.git("clean", "-ffdq")
        except GitError:  # A read-only folder, for one.
            self._make(commit)

    def is_as_made(self) -> bool:
        """Whether nothing in git's own state here could hide a difference from HEAD."""
        directory = self.directory
        if not directory.is_complete or not directory.is_index_sealed or (self.path / ".gitmodules").exists():
            return False
        return directory.is_intact(inherited(self.origin))

    def reuse(self) -> None:
        """In place of `clean`, for a clone that is as made and known to hold the right commit."""
        self.directory.forget_history()
        self._bring_carried()

    def folder(self, directory: str | None) -> Path:
        """Where commands start. A commit that lacks it gets an empty one, in which they fail as they should."""
        place = self.path
        for name in Path(directory or "").parts:
            place = place / name
            if place.is_symlink() or not place.is_dir():
                files.remove(place)
                place.mkdir(parents=True)
        return place

    def condition(self) -> Condition:
        """A clone that git cannot read may hold anything, so it counts as dirty."""
        options = ("--porcelain=v2", "--branch", "-z", "--untracked-files=normal", "--ignore-submodules=none")
        try:
            entries = self.git.paths("status", *options, "--no-renames", "--no-ahead-behind")
        except GitError:
            return Condition("", is_dirty=True)
        head = next(entry.split()[2] for entry in entries if entry.startswith("# branch.oid"))
        is_dirty = any(not entry.startswith("#") for entry in entries)
        return Condition(head, is_dirty or (not self.directory.is_index_sealed and self.index.hides_edits()))

    def untracked(self) -> list[str]:
        """Ignored ones too, but no carried ones. A wholly untracked folder is one entry."""
        carried = self.directory.carried.read()
        found = self.git.paths("ls-files", "-z", "--others", "--directory")
        added = [path for folder in carried for path in carry.additions(folder, self.origin.root, self.path)]
        return [*(path for entry in found for path in self._apart_from(carried, entry)), *added]

    def _apart_from(self, carried: list[str], entry: str) -> Iterator[str]:
        if entry.endswith("/") and any(path.startswith(entry) for path in carried):
            for child in sorted((self.path / entry).iterdir()):
                slash = "/" if child.is_dir() and not child.is_symlink() else ""
                yield from self._apart_from(carried, f"{entry}{child.name}{slash}")
        elif entry.rstrip("/") not in carried:
            yield entry

    def stage_everything(self, base: str) -> None:
        self.index.stage_everything(base)

    def ignore_untracked(self) -> None:
        """Ignore what setup made, file by file where there are few, so that a builder's file beside them counts."""
        self._set_made_by_setup([])
        listing = ("ls-files", "-z", "--others", "--exclude-standard")
        made = self.git.paths(*listing)
        if len(made) > _FILES_NAMED:
            made = self.git.paths(*listing, "--directory", "--no-empty-directory")
        self._set_made_by_setup(made)

    def _set_made_by_setup(self, paths: list[str]) -> None:
        self.directory.made_by_setup.write(paths)
        self.directory.write_ignore_rules(inherited(self.origin))

    def edits_to_setup_files(self) -> list[str]:
        """Files that setup made and somebody has changed since. They are ignored, which may come as a surprise."""
        made = self.directory.made_by_setup
        if not (paths := made.read()):
            return []
        since = made.file.stat().st_mtime_ns
        edited = [name for name in paths if (path := self.path / name).is_file() and path.stat().st_mtime_ns > since]
        tracked = set(self.git.paths("ls-files", "-z")) if edited else set()
        return [name for name in edited if name not in tracked]

    def publish(self, tree: str, parent: str, message: str, ref: str) -> str:
        """Commit the tree, copy it into the user's repository and pin it there."""
        commit = self.git("commit-tree", tree, "-p", parent, stdin=message.encode(errors="replace"))
        self.hand_over(commit, parent)
        self.origin("update-ref", ref, commit)
        return commit

    def hand_over(self, commit: str, *known: str) -> None:
        """Copy a commit into the user's repository, which has the `known` ones."""
        with tempfile.TemporaryFile(dir=self.git.directory) as pack:
            revisions = "".join(f"{line}\n" for line in (commit, *(f"^{one}" for one in known))).encode()
            self.git.raw("pack-objects", "--quiet", "--revs", "--stdout", stdin=revisions, stdout=pack)
            pack.seek(0)
            self.origin.raw("unpack-objects", "-q", stdin=pack)
        self.hand_over_lfs()

    def hand_over_lfs(self) -> None:
        """A commit holds only pointers to the files that Git LFS stores, so those travel separately."""
        for path in self.git.directory.glob("lfs/objects/*/*/*"):
            target = self.origin.common_directory / path.relative_to(self.git.directory)
            if not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
                shutil.copyfile(path, draft)
                draft.rename(target)

    def unlock(self) -> None:
        """Once a session's tree is gone, a lock that git left here is stale."""
        for lock in ("index.lock", "HEAD.lock", "config.lock", f"refs/heads/{BRANCH}.lock"):
            with suppress(OSError):
                files.remove(self.git.directory / lock)

    def rebuild(self, commit: str) -> None:
        """Replace a wrecked git directory by one at this commit, and touch no other file."""
        directory = self.git.directory
        if not directory.is_dir():
            files.remove(directory)
        for name in ("HEAD", "config", "index", "refs", "packed-refs"):
            files.delete(directory / name)
        self._initialise()
        self.git("update-ref", "HEAD", commit)
        self.index.read(commit)

    def check_out_only(self, commit: str, paths: Sequence[str]) -> None:
        """Make a new clone with just these files of the commit, and what filters need to apply."""
        listed = self._begin(commit)
        self.git("read-tree", commit)
        attributes = [path for path in listed if path.rpartition("/")[2] == ".gitattributes"]
        self.git("checkout-index", "--force", "--", *attributes, *paths)

    def _make(self, commit: str) -> None:
        self._begin(commit)
        self._switch(commit)

    def _begin(self, commit: str) -> list[str]:
        """A filter may be a script of the project's, which must be there first. Returns the commit's files."""
        files.delete(self.path)
        self.path.mkdir(parents=True)
        self._initialise()
        words = inherited(self.origin).filter_words
        listed = self.git.paths("ls-tree", "-rz", "--name-only", commit)
        if scripts := [path for path in listed if path in words]:
            self.git("checkout", "--quiet", commit, "--", *literal(scripts))
        return listed

    def _initialise(self) -> None:
        object_format = self.origin("rev-parse", "--show-object-format")
        options = ("--quiet", "--template=", f"--object-format={object_format}")
        self.git("init", *options, env={"GIT_DEFAULT_REF_FORMAT": "files"})
        self.directory.complete()
        self.directory.restore(inherited(self.origin))

    def _switch(self, commit: str) -> None:
        self.directory.restore(inherited(self.origin))
        if not self.directory.is_index_sealed:
            self.index.reveal_edits()
        self.git("checkout", "--quiet", "--force", "-B", BRANCH, commit)
        self.directory.forget_history()
        self.directory.seal_index()
        if (self.path / ".gitmodules").exists():
            self._fill_submodules()
        self._bring_carried()

    def _bring_carried(self) -> None:
        if self.carry is None:
            return
        before = self.directory.carried.read()
        wanted = [item for item in self.carry if (self.origin.root / item.path).exists()]
        if not (wanted or before):
            return
        tracked = set(self.git.paths("ls-files", "-z", "--", *literal([*before, *(item.path for item in wanted)])))
        parts = carry.untracked_parts(wanted, self.origin.root, tracked)
        now = [part.path for part in parts]
        carry.remove(set(before) - set(now), self.path, keep=tracked)
        if now != before:
            self.directory.carried.write(now)
            self.directory.write_ignore_rules(inherited(self.origin))
        copied = [path for part in parts for path in carry.bring(part, self.origin.root, self.path)]
        if copied != (earlier := self.directory.copied.read()):
            carry.remove(set(earlier) - set(copied), self.path, keep=[*tracked, *now])
            self.directory.copied.write(copied)

    def _fill_submodules(self) -> None:
        """From the user's own copies, with no network. One that the user has not initialised stays empty."""
        for path, commit in self.index.submodules().items():
            theirs, ours = self.origin.root / path, self.path / path
            origin = Git.discover(theirs) if (theirs / ".git").exists() else None
            if origin and origin.resolve(commit)[0]:
                Clone(origin, ours).clean(commit)
            elif ours.is_dir():
                files.delete(ours)
                ours.mkdir()
