"""$RELAY_TOOLS: builders' own scripts, which last for the run and are in no commit.

A session works on a copy of its own, on the machine where it runs. What it changed there is taken back when it ends,
so builders that work side by side keep each other's files.
"""

import os
import stat
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from relay.supervisor.remote import transfer
from relay.supervisor.remote.transfer import FileBatch, FileInfo
from relay.supervisor.store import files
from relay.supervisor.store.secrets import hide_in_folder, known_secrets
from relay.supervisor.text import some

MAX_BYTES = 10 * 1024**2
MAX_FILES = 500
LIMIT = f"{MAX_BYTES // 1024**2} MiB in {MAX_FILES} files"
_lock = threading.Lock()


class ToolFiles(FileBatch):
    """All the run's tools, on their way to a session."""


class ToolChanges(FileBatch):
    """What a session added or changed."""

    removed: list[str]
    left_out: list[str]
    """Some of those that cannot be read, or are too much to send."""


class RunTools:
    """The supervisor's."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def names(self) -> list[str]:
        with _lock:
            return list(_regular_files(self._folder))

    def pack(self) -> tuple[ToolFiles, IO[bytes]]:
        with _lock:
            batch, contents = transfer.pack(self._folder, _regular_files(self._folder))
        contents.seek(0)
        return ToolFiles(items=batch.items), contents

    def take(self, changes: ToolChanges, contents: IO[bytes]) -> list[str]:
        """Returns warnings. A file that does not fit leaves its earlier version in place."""
        left_out = list(changes.left_out)
        try:
            if changes.items or changes.removed:
                with _lock, tempfile.TemporaryDirectory(dir=self._folder.parent, prefix=".tools-") as arrived:
                    transfer.unpack(Path(arrived), changes, contents)
                    hide_in_folder(Path(arrived), known_secrets())
                    left_out += self._merge(Path(arrived), changes.removed)
        except OSError as error:
            return [f"its changes to $RELAY_TOOLS were not all kept: {error}"]
        return [f"$RELAY_TOOLS holds up to {LIMIT}, and did not keep {some(left_out, 3)}"] if left_out else []

    def _merge(self, arrived: Path, removed: list[str]) -> list[str]:
        kept, new = _regular_files(self._folder), _regular_files(arrived)
        for name in kept.keys() & removed:
            files.remove(self._folder / name)
            del kept[name]
        fitting = _those_that_fit(new, kept)
        for name in fitting:
            target = self._folder / name
            target.parent.mkdir(parents=True, exist_ok=True)
            if target.is_dir():
                files.delete(target)
            os.replace(arrived / name, target)
        return [name for name in new if name not in fitting]


class SessionTools:
    """One session's copy, on the machine where it runs."""

    def __init__(self, folder: Path, batch: ToolFiles, contents: IO[bytes]) -> None:
        self._folder = folder
        files.delete(self._folder)
        transfer.unpack(self._folder, batch, contents)
        self._given = _regular_files(self._folder)

    def changes(self) -> tuple[ToolChanges, IO[bytes]]:
        """A folder that is gone, or has become a link to somewhere else, counts as unchanged."""
        is_there = self._folder.resolve() == self._folder and self._folder.is_dir()
        try:
            found = _regular_files(self._folder) if is_there else self._given
        except OSError:
            found = self._given
        changed = {name: item for name, item in found.items() if self._given.get(name) != item}
        readable = {name: item for name, item in changed.items() if os.access(self._folder / name, os.R_OK)}
        batch, contents = transfer.pack(self._folder, _those_that_fit(readable, {}))
        contents.seek(0)
        removed = [name for name in self._given if name not in found]
        left_out = [name for name in changed if name not in batch.items][:MAX_FILES]
        return ToolChanges(items=batch.items, removed=removed, left_out=left_out), contents


def _regular_files(folder: Path) -> dict[str, FileInfo]:
    """Without caches, and without names that JSON cannot carry."""
    return {
        name: item
        for name, item in transfer.scan(folder).items()
        if stat.S_ISREG(item.mode) and name.isprintable() and "__pycache__" not in name.split("/")
    }


def _those_that_fit(new: Mapping[str, FileInfo], kept: Mapping[str, FileInfo]) -> dict[str, FileInfo]:
    """The top of the folder comes first, and then the smallest: a script outranks the packages installed for it."""
    sizes, fitting = {name: item.size for name, item in kept.items()}, {}
    total = sum(sizes.values())
    for name in sorted(new, key=lambda name: (name.count("/"), new[name].size)):
        after = total - sizes.get(name, 0) + new[name].size
        if after <= MAX_BYTES and (name in sizes or len(sizes) < MAX_FILES):
            total, sizes[name], fitting[name] = after, new[name].size, new[name]
    return fitting
