"""A private clone with no remote. Nothing done in it can reach the user's branches, stash, config or hooks."""

import os
import re
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from relay.supervisor.store import files
from relay.supervisor.store.git import Git, GitError

BRANCH = "relay-work"
# Made by running code, and never part of a round, whether or not the project ignores them.
_LITTER = (
    "__pycache__/\n.pytest_cache/\n.mypy_cache/\n.ruff_cache/\nnode_modules/\n.venv/\n.DS_Store\n"
    "*.egg-info/\n/.relay-*.xml\n"
)
_SETUP_SECTION = b"# Made by setup\n"
_FILES_NAMED = 200
_IDENTITY = {"user.name": "Relay", "user.email": "relay@localhost"}


@dataclass(frozen=True)
class Condition:
    head: str
    is_dirty: bool


class Clone:
    """It borrows the objects of `origin`, so making one copies no history and every round is already in it."""

    def __init__(self, origin: Git, path: Path) -> None:
        self.origin = origin
        self.path = path
        self.git = Git(path, path / ".git")

    def reset(self, commit: str) -> None:
        """Make the tracked files those of the commit. Untracked files are left to the caller."""
        if self._saved_config.exists():
            try:
                return self._switch(commit)
            except GitError:
                pass  # A session wrecked the clone. It holds nothing that is not also in the user's repository.
        self._create()
        return self._switch(commit)

    def is_as_made(self) -> bool:
        """Whether git's own state here is what `reset` leaves."""
        directory = self.git.directory
        try:
            is_configured = (directory / "config").read_bytes() == self._saved_config.read_bytes()
        except OSError:
            return False
        leftovers = (directory / "hooks", directory / "index.lock", self.path / ".gitmodules")
        return is_configured and not self.git.unfinished_operation() and not any(map(Path.exists, leftovers))

    def condition(self) -> Condition:
        options = ("--porcelain=v2", "--branch", "-z", "--untracked-files=normal", "--ignore-submodules=dirty")
        entries = self.git.paths("status", *options, "--no-renames", "--no-ahead-behind")
        head = next(entry.split()[2] for entry in entries if entry.startswith("# branch.oid"))
        return Condition(head, any(not entry.startswith("#") for entry in entries))

    def untracked(self) -> list[str]:
        """Ignored ones too. A wholly untracked folder is one entry."""
        return self.git.paths("ls-files", "-z", "--others", "--directory")

    def stage_everything(self, base: str) -> None:
        """Also what `git add` alone would miss: edits hidden by a flag, and files in a repository made inside."""
        flagged = [entry[2:] for entry in self.git.paths("ls-files", "-z", "-v") if entry[0] not in "HM"]
        for flag in ("--no-skip-worktree", "--no-assume-unchanged") if flagged else ():
            self.git("update-index", flag, "-z", "--stdin", stdin=os.fsencode("\0".join(flagged)))
        while nested := self._nested_repositories(base):
            self.git("update-index", "--force-remove", "-z", "--stdin", stdin=os.fsencode("\0".join(nested)))
            for path in nested:
                files.delete(self.path / path / ".git")
        self.git("add", "--all")

    def _nested_repositories(self, base: str) -> list[str]:
        """Scaffolding tools make them, and git would record each as a pointer to a commit that nobody else has."""
        others = self.git.paths("ls-files", "-z", "--others", "--exclude-standard")
        added = self.git.paths("diff-index", "-z", "--cached", "--no-renames", "--diff-filter=A", base)
        found = [path.rstrip("/") for path in others if path.endswith("/")]
        found += [path for how, path in zip(added[::2], added[1::2], strict=True) if " 160000 " in how]
        declared = found and self.git.attempt("config", "--file", ".gitmodules", "--get-regexp", r"\.path$")
        return [path for path in found if f".path {path}\n" not in f"{declared}\n"]

    def clean(self, commit: str) -> None:
        """Leave the commit's files and the ignored ones."""
        self.reset(commit)
        try:
            self.git("clean", "-ffdq")
        except GitError:  # A read-only folder, for one.
            self._create()
            self._switch(commit)

    def ignore_untracked(self) -> None:
        """Ignore what setup made, file by file where there are few, so that a builder's file beside them counts."""
        kept = self._exclude.read_bytes().partition(_SETUP_SECTION)[0]
        files.replace(self._exclude, kept, durable=False)
        listing = ("ls-files", "-z", "--others", "--exclude-standard")
        made = self.git.paths(*listing)
        if len(made) > _FILES_NAMED:
            made = self.git.paths(*listing, "--directory", "--no-empty-directory")
        lines = "".join("/" + re.sub(r"([\\*?\[ ])", r"\\\1", path) + "\n" for path in made if "\n" not in path)
        files.replace(self._exclude, kept + _SETUP_SECTION + os.fsencode(lines), durable=False)

    def edits_to_setup_files(self) -> list[str]:
        """Files that setup made and somebody has changed since. They are ignored, which may come as a surprise."""
        if not self._exclude.is_file():
            return []
        lines = os.fsdecode(self._exclude.read_bytes().partition(_SETUP_SECTION)[2]).splitlines()
        since, paths = self._exclude.stat().st_mtime_ns, [re.sub(r"\\(.)", r"\1", line[1:]) for line in lines]
        edited = [name for name in paths if (path := self.path / name).is_file() and path.stat().st_mtime_ns > since]
        tracked = set(self.git.paths("ls-files", "-z")) if edited else set()
        return [name for name in edited if name not in tracked]

    @property
    def _exclude(self) -> Path:
        return self.git.directory / "info" / "exclude"

    def publish(self, tree: str, parent: str, message: str, ref: str) -> str:
        """Commit the tree, copy it into the user's repository and pin it there."""
        commit = self.git("commit-tree", tree, "-p", parent, stdin=message.encode(errors="replace"))
        with tempfile.TemporaryFile(dir=self.git.directory) as pack:
            revisions = f"{commit}\n^{parent}\n".encode()
            self.git.raw("pack-objects", "--quiet", "--revs", "--stdout", stdin=revisions, stdout=pack)
            pack.seek(0)
            self.origin.raw("unpack-objects", "-q", stdin=pack)
        self.origin("update-ref", ref, commit)
        return commit

    def unlock(self) -> None:
        """Once a session's tree is gone, a lock that git left here is stale."""
        directory = self.git.directory
        for lock in ("index.lock", "HEAD.lock", "config.lock", f"refs/heads/{BRANCH}.lock"):
            with suppress(OSError):
                files.remove(directory / lock)

    @property
    def _saved_config(self) -> Path:
        """Written last, so it also says that the clone is complete."""
        return self.git.directory / "relay-config"

    def _switch(self, commit: str) -> None:
        directory = self.git.directory
        if not self.is_as_made():
            self.unlock()
            files.replace(directory / "config", self._saved_config.read_bytes(), durable=False)
            for name in ("hooks", "rebase-merge", "rebase-apply", "sequencer", "BISECT_LOG"):
                files.delete(directory / name)
        self.git("checkout", "--quiet", "--force", "-B", BRANCH, commit)
        if (self.path / ".gitmodules").exists():
            self._fill_submodules()

    def _fill_submodules(self) -> None:
        """From the user's own copies, with no network. One that the user has not initialised stays empty."""
        for entry in self.git.paths("ls-files", "-z", "--stage"):
            details, _, path = entry.partition("\t")
            if details.startswith("160000") and (self.origin.root / path / ".git").exists():
                origin, commit = Git.discover(self.origin.root / path), details.split()[1]
                inner = Clone(origin, self.path / path)
                if origin.resolve(commit)[0]:
                    inner.clean(commit)
                else:
                    files.delete(inner.path)
                    inner.path.mkdir()

    def _create(self) -> None:
        files.delete(self.path)
        self.path.mkdir(parents=True)
        source, directory = self.origin.common_directory, self.git.directory
        object_format = self.origin("rev-parse", "--show-object-format")
        options = ("--quiet", "--template=", f"--object-format={object_format}")
        self.git("init", *options, env={"GIT_DEFAULT_REF_FORMAT": "files"})
        excluded = (source / "info" / "exclude").read_bytes() if (source / "info" / "exclude").is_file() else b""
        contents = {
            "objects/info/alternates": os.fsencode(source / "objects") + b"\n",
            "info/exclude": excluded + b"\n" + _LITTER.encode(),
            # Builds often take their version from a tag.
            "packed-refs": self.origin.raw("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"),
            "relay-root": os.fsencode(self.origin.root),
        }
        if (source / "shallow").exists():
            contents["shallow"] = (source / "shallow").read_bytes()
        for name, content in contents.items():
            files.replace(directory / name, content, durable=False)
        settings = {key: self.origin.attempt("config", key) or fallback for key, fallback in _IDENTITY.items()}
        if (source / "lfs").is_dir():
            settings["lfs.storage"] = str(source / "lfs")
        for key, value in settings.items():
            self.git("config", key, value)
        files.replace(self._saved_config, (directory / "config").read_bytes(), durable=False)
