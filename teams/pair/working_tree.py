"""Snapshots of the project's files, to tell what a turn changed and to get the user's work back.

They are git trees, made with an index of their own, so the user's index, stash and branches stay as they are. A project
that is no repository gets a private one in .relay/pair-run/.
"""

import os
import shlex
import shutil
import stat
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import IO, Any

from pydantic import Field

from relay.supervisor.errors import RelayError
from relay.supervisor.gates.edited_tests import read_changes
from relay.supervisor.store import files
from relay.supervisor.store.clone.leaks import files_with_keys, without_new_keys
from relay.supervisor.store.git import AS_RELAY, Git
from relay.supervisor.store.model import Model
from relay.supervisor.store.temporary import temporary_folder
from relay.supervisor.text import one_line
from relay.teams.backup import LARGE_BYTES, repository_of
from relay.teams.pair.events import FileChange, How

MAX_FILES = 20_000
_LITTER = (".relay", "node_modules", ".venv", "__pycache__")
_TOO_MANY = f"More than {MAX_FILES:,} files are uncommitted. Have git ignore those that are generated."
_HOW: dict[str, How] = {"A": "added", "D": "deleted"}


class TreeSnapshot(Model):
    tree: str
    head: str | None
    unsaved: dict[str, str]
    """What the tree leaves out, because it is ignored or large, each with its size and time."""
    not_ignored: list[str] = Field(default_factory=list)
    """Those of them that are large, unreadable, hold a key or are a repository of their own."""
    with_keys: list[str] = Field(default_factory=list)
    """A tracked one is in the tree, with the variable's name in the key's place."""


@dataclass(frozen=True)
class SavedFiles:
    ref: str
    command: str
    """It makes a new folder with the files as they were, and so can overwrite nothing."""
    with_keys: list[str]


class _GitWithSnapshots(Git):
    """It also finds the snapshots' objects, which are kept out of the user's repository."""

    objects: Mapping[str, str]

    def raw(self, *args: str, **options: Any) -> bytes:
        options["env"] = {**self.objects, **(options.get("env") or {})}
        return super().raw(*args, **options)


class WorkingTree:
    """`local` is a folder that git ignores. Every method may raise RelayError."""

    def __init__(self, root: Path, local: Path) -> None:
        self._root = root
        self._local = local
        self._last: tuple[object, TreeSnapshot] | None = None
        users = repository_of(root)
        self._is_private = users is None
        self._git = users or _private_repository(root, local / "pictures.git")
        self._prefix = "".join(f"{part}/" for part in root.resolve().relative_to(self._git.root.resolve()).parts)
        self._scope = f":(literal){self._prefix}" if self._prefix else "."

    def snapshot(self) -> TreeSnapshot:
        """Nothing is written to the user's repository."""
        if not self._is_private:
            return self._take(self._own_objects())
        # With no index to tell it what is unchanged, git would read every file each time.
        listing, last = _listing(self._root), self._last
        if not last or last[0] != listing:
            self._last = last = listing, self._take({})
        return last[1]

    def save(self, name: str) -> SavedFiles:
        """Keep the files under a ref. An earlier ref is never moved: a start that finds other files gets the next."""
        git, snapshot = self._git, self._take({})
        refs = (f"refs/relay/pair/{name}/{number}" for number in count(1))
        ref, kept = next(
            (ref, tree) for ref in refs if (tree := git.resolve(f"{ref}^{{tree}}")[0]) in (None, snapshot.tree)
        )
        if not kept:
            parents = ("-p", snapshot.head) if snapshot.head else ()
            subject = "The working tree before `relay pair run`"
            git("update-ref", ref, git("commit-tree", snapshot.tree, *parents, "-m", subject, env=AS_RELAY))
        places = (git.root.with_name(f"{git.root.name or 'project'}-before-{number}") for number in count(1))
        place = next(one for one in places if not os.path.lexists(one))
        where = [f"--git-dir={git.directory}"] if self._is_private else []
        return SavedFiles(
            ref, shlex.join(["git", *where, "worktree", "add", "--detach", str(place), ref]), snapshot.with_keys
        )

    def changes(self, before: TreeSnapshot, after: TreeSnapshot) -> list[FileChange]:
        changed = self._differences(before.tree, after.tree)
        # A file that is back at its last commit has lost somebody's uncommitted edit.
        uncommitted = self._differences(before.head, after.tree) if before.head and changed else changed
        found = {path: how if path in uncommitted or how == "deleted" else "reverted" for path, how in changed.items()}
        for path in set(after.not_ignored) - before.unsaved.keys():
            found.setdefault(path, "changed" if self._holds(before, path) else "added")
        for path, stamp in before.unsaved.items():
            if not os.path.lexists(self._git.root / path):
                found[path] = "deleted"
            elif after.unsaved.get(path, stamp) != stamp:
                found[path] = "changed"
        names = {path: os.fsencode(path.removeprefix(self._prefix)).decode(errors="replace") for path in found}
        return [FileChange(path=one_line(names[path], 500), how=found[path]) for path in sorted(found)]

    def write_diff(self, before: TreeSnapshot, after: TreeSnapshot, target: IO[bytes]) -> None:
        relative = [f"--relative={self._prefix}"] if self._prefix else []
        trees = (before.tree, after.tree, "--", self._scope, f":(exclude,literal){self._prefix}.relay")
        self._git.raw("diff-tree", "-p", "-M", *relative, *trees, stdout=target, env=self._own_objects())

    def edited_tests(self, before: TreeSnapshot, after: TreeSnapshot, commands: Collection[str]) -> tuple[str, ...]:
        """What was done to the tests, and to the scripts of these commands, that were there before."""
        git = _GitWithSnapshots(*self._git)
        git.objects = self._own_objects()
        return read_changes(git, before.tree, after.tree, commands).doubts

    def _holds(self, snapshot: TreeSnapshot, path: str) -> bool:
        return bool(self._git("ls-tree", snapshot.tree, "--", path, env=self._own_objects()))

    def _differences(self, old: str, new: str) -> dict[str, How]:
        options = ("-r", "-z", "--no-renames", "--name-status")
        fields = self._list("diff-tree", *options, old, new, env=self._own_objects())
        pairs = zip(fields[::2], fields[1::2], strict=True)
        return {path: _HOW.get(letter, "changed") for letter, path in pairs if not self._is_own(path)}

    def _take(self, objects: Mapping[str, str]) -> TreeSnapshot:
        git = self._git
        with temporary_folder() as scratch:
            env = {**objects, "GIT_INDEX_FILE": os.path.join(scratch, "index")}
            with suppress(FileNotFoundError):
                shutil.copy2(git.directory / "index", env["GIT_INDEX_FILE"])
            others = ("ls-files", "-z", "--others", "--exclude-standard")
            fresh = [
                path for path in dict.fromkeys(self._list(*others, "--modified", env=env)) if not self._is_own(path)
            ]
            if len(fresh) > MAX_FILES:
                raise RelayError(_TOO_MANY)
            gone = {path for path in fresh if _is_gone(git.root / path)}
            unkept = {
                path for path in fresh if path not in gone and (path.endswith("/") or not _can_keep(git.root / path))
            }
            with_keys = files_with_keys(git.root, {*fresh, *self._staged(env)}, LARGE_BYTES)
            unkept |= with_keys.intersection(self._list(*others, env=env) if with_keys else ())
            for path in with_keys - unkept:
                self._add_without_keys(path, env)
            for how, paths in (("--force-remove", gone), ("--add", set(fresh) - gone - unkept - with_keys)):
                if paths:
                    listed = os.fsencode("\0".join(sorted(paths)))
                    git("update-index", how, "--replace", "-z", "--stdin", stdin=listed, env=env)
            left_out = unkept.union(self._list(*others, "--ignored", "--directory", env=env))
            tree = git("write-tree", env=env)
        unsaved = {path: _stamp(git.root / path) for path in left_out if not self._is_own(path) and path.isprintable()}
        head = None if self._is_private else git.resolve("HEAD")[0]
        return TreeSnapshot(
            tree=tree,
            head=head,
            unsaved=unsaved,
            not_ignored=sorted(unkept & unsaved.keys()),
            with_keys=sorted(filter(str.isprintable, with_keys)),
        )

    def _staged(self, env: Mapping[str, str]) -> list[str]:
        """In the whole repository, since the tree holds the whole index."""
        return os.fsdecode(self._git.raw("diff", "--cached", "--name-only", "-z", env=env)).split("\0")[:-1]

    def _add_without_keys(self, path: str, env: Mapping[str, str]) -> None:
        git, file = self._git, self._git.root / path
        data = without_new_keys(git, file.read_bytes())
        blob = git("hash-object", "-w", "--stdin", f"--path={path}", stdin=data, env=env)
        mode = "100755" if file.stat().st_mode & stat.S_IXUSR else "100644"
        git("update-index", "--add", "--replace", "--cacheinfo", mode, blob, path, env=env)

    def _list(self, *args: str, env: Mapping[str, str]) -> list[str]:
        return [path for path in os.fsdecode(self._git.raw(*args, "--", self._scope, env=env)).split("\0") if path]

    def _is_own(self, path: str) -> bool:
        return path.startswith(f"{self._prefix}.relay/")

    def _own_objects(self) -> dict[str, str]:
        if self._is_private:
            return {}
        objects = self._local / "objects"
        files.replace(
            objects / "info" / "alternates", os.fsencode(self._git.common_directory / "objects"), durable=False
        )
        return {"GIT_OBJECT_DIRECTORY": str(objects)}


def _private_repository(root: Path, directory: Path) -> Git:
    git, rules = Git(root, directory), directory / "info" / "exclude"
    if not rules.exists():
        git("init", "--quiet", "--template=")
        git("config", "--unset", "core.worktree")
        files.replace(rules, "".join(f"{name}/\n" for name in _LITTER), durable=False)
    return git


def _listing(root: Path) -> list[tuple[str, object]]:
    """It changes whenever a file does."""
    found: list[tuple[str, object]] = []
    for folder, folders, names in os.walk(root):
        for path in (os.path.join(folder, name) for name in (*folders, *names) if name != ".relay"):
            entry = os.lstat(path)
            found.append((path, (entry.st_ino, entry.st_size, entry.st_ctime_ns)))
        folders[:] = [name for name in folders if name not in _LITTER]
        if len(found) > 2 * MAX_FILES:
            raise RelayError(_TOO_MANY)
    return found


def _is_gone(path: Path) -> bool:
    """Also where a folder has taken the file's place. A submodule is a folder anyway."""
    if path.is_dir() and not path.is_symlink():
        return not (path / ".git").exists()
    return not os.path.lexists(path)


def _can_keep(path: Path) -> bool:
    if path.is_symlink() or path.is_dir():
        return True
    return path.is_file() and path.stat().st_size <= LARGE_BYTES and os.access(path, os.R_OK)


def _stamp(path: Path) -> str:
    """Of a folder, only that it is there: what is generated in it changes all the time."""
    with suppress(OSError):
        if not path.is_dir():
            found = path.lstat()
            return f"{found.st_size} {found.st_mtime_ns}"
    return ""
