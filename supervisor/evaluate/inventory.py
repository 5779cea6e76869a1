"""What setup left in a clone, noted file by file, so that the clone can be brought back to exactly that."""

import json
import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from relay.supervisor.process.toolchains import CACHES
from relay.supervisor.store import files
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.files import delete
from relay.supervisor.store.model import Model


class SetupStamp(Model):
    """A command that succeeded in a clone."""

    command: str
    commit: str
    made: list[str]
    """Untracked files and folders."""
    rewritten: list[str] = Field(default_factory=list)
    """Tracked files that it changed or deleted."""

    @classmethod
    def read(cls, path: Path, command: str) -> "SetupStamp | None":
        with suppress(OSError, ValueError):
            stamp = cls.model_validate(json.loads(path.read_bytes()))
            return stamp if stamp.command == command else None
        return None

    def write(self, path: Path) -> None:
        # pydantic's own writer refuses a file name that is not UTF-8.
        files.replace(path, json.dumps(self.model_dump()), durable=False)


class SetupInventory:
    """An install can hold a few hundred thousand files, so the list of them is only ever streamed."""

    def __init__(self, clone: Clone, name: str) -> None:
        self._clone = clone
        self._folder = clone.git.directory / f"relay-{name}"
        self._listing = self._folder / "listing"
        self._copies = self._folder / "rewritten"

    def stamp(self, command: str) -> SetupStamp | None:
        return SetupStamp.read(self._folder / "stamp.json", command)

    def forget(self) -> None:
        files.remove(self._folder / "stamp.json")
        delete(self._folder)

    def take(self, command: str, commit: str) -> None:
        clone = self._clone
        # Python trusts bytecode whose source has the same size and second, so none may outlive its commit.
        made = [path for path in clone.untracked() if "__pycache__" not in path]
        rewritten = clone.git.paths("ls-files", "-z", "--modified")
        self.forget()
        self._folder.mkdir()
        with self._listing.open("w") as listing:
            listing.writelines(line for _, line in self._walk(made))
        for name in rewritten:
            _copy(clone.path / name, self._copies / name)
        SetupStamp(command=command, commit=commit, made=made, rewritten=rewritten).write(self._folder / "stamp.json")

    def restore(self, stamp: SetupStamp) -> bool:
        """After a reset, remove all that came later. False when something that setup made was changed or deleted."""
        try:
            added = self._added_to(stamp.made)
        except OSError:
            return False
        if added is None:
            return False
        for path in (*added, *(set(self._clone.untracked()) - set(stamp.made))):
            delete(self._clone.path / path)
        self.rewrite(stamp)
        return True

    def rewrite(self, stamp: SetupStamp) -> None:
        """Put back what setup did to tracked files, which a reset undoes."""
        for name in stamp.rewritten:
            _copy(self._copies / name, self._clone.path / name)

    def _added_to(self, made: Sequence[str]) -> list[str] | None:
        added: list[str] = []
        with self._listing.open() as listing:
            expected = listing.readline()
            for path, line in self._walk(made):
                if line == expected:
                    expected = listing.readline()
                elif line.rpartition("\t")[0] == expected.rpartition("\t")[0]:
                    return None
                elif not added or not path.startswith(f"{added[-1]}/"):
                    added.append(path)
        return None if expected else added

    def _walk(self, made: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Each path with its line of the listing, always in the same order."""
        root, waiting = str(self._clone.path), [CACHES, *(path.rstrip("/") for path in made)]
        while waiting:
            path = waiting.pop()
            try:
                found = os.lstat(f"{root}/{path}")
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                continue
            if stat.S_ISDIR(found.st_mode) and os.access(f"{root}/{path}", os.R_OK):
                waiting += (f"{path}/{name}" for name in sorted(os.listdir(f"{root}/{path}")))
            yield path, f"{path!a}\t{_signature(found)}\n"


def _signature(found: os.stat_result) -> str:
    if stat.S_ISDIR(found.st_mode):
        return str(found.st_mode)
    # A program can set a file's mtime back, but not its ctime. That, though, also moves with each new hard link.
    changed = found.st_ctime_ns if found.st_nlink == 1 else 0
    return f"{found.st_mode} {found.st_size} {found.st_mtime_ns} {changed}"


def _copy(source: Path, target: Path) -> None:
    """A missing source makes a missing target. A submodule is left as it is."""
    if any(path.is_dir() and not path.is_symlink() for path in (source, target)):
        return
    files.remove(target)
    if os.path.lexists(source):
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, target, follow_symlinks=False)
