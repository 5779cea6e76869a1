"""Bringing files that git does not track, such as .env or data/, from the user's tree into a clone."""

import hashlib
import os
import shutil
import stat
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from relay.supervisor.errors import RelayError
from relay.supervisor.store import files

LINKED_FILES_WATCHED = 10_000
"""People link a folder because going through all of it takes too long."""
UNWATCHED = {"__pycache__", ".DS_Store"}


class Carried(NamedTuple):
    path: str
    """Relative to the root, with no slash at its end."""
    link: bool = False


def untracked_parts(wanted: Sequence[Carried], root: Path, tracked: Collection[str]) -> list[Carried]:
    """What there is to carry. A folder that also holds tracked files is carried entry by entry, around them."""
    folders = _folders(tracked)

    def parts(item: Carried) -> Iterator[Carried]:
        source = root / item.path
        if item.path in folders:
            for name in sorted(os.listdir(source)) if source.is_dir() else ():
                yield from parts(Carried(f"{item.path}/{name}", item.link))
        elif item.path not in tracked and source.exists():
            yield item

    found = {part.path: part for item in wanted for part in parts(item)}
    return [part for path, part in found.items() if not any(str(up) in found for up in PurePosixPath(path).parents)]


def bring(item: Carried, root: Path, clone: Path) -> list[str]:
    """Afterwards the clone has each of the user's files as they have it. Unchanged ones are not copied again.

    Returns the paths inside a copied folder.
    """
    source, target = root / item.path, clone / item.path
    if leads_elsewhere(clone, item.path):
        return []
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if item.link:
            _link(str(source), target)
            return []
        return list(_mirror(source.resolve(), target, item.path))
    except OSError as error:
        raise RelayError(
            f"{error.filename or source} could not be carried into a clone: {error.strerror or error}. "
            f'Mend that, or change the entry for {item.path} under "carry" in relay.json.'
        ) from None


def remove(paths: Collection[str], clone: Path, keep: Collection[str]) -> None:
    """Take away what is no longer carried, unless it is or holds one of `keep`."""
    kept = {*keep, *_folders(keep)} if paths else ()
    for path in sorted(paths):
        if path not in kept and not leads_elsewhere(clone, path):
            files.delete(clone / path)


def additions(path: str, root: Path, clone: Path) -> Iterator[str]:
    """What the copy of a carried folder holds, and the user's does not. Setup may have made it."""
    source, target = root / path, clone / path
    if target.is_symlink() or not (target.is_dir() and source.is_dir()):
        return
    theirs = set(os.listdir(source))
    with os.scandir(target) as found:
        entries = [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in found]
    for name, is_folder in entries:
        if name not in theirs:
            yield f"{path}/{name}/" if is_folder else f"{path}/{name}"
        elif is_folder:
            yield from additions(f"{path}/{name}", root, clone)


def digest(wanted: Sequence[Carried], root: Path) -> str:
    """It changes when the user's files do. It is blank when nothing is carried."""
    found = hashlib.sha256()
    for item in wanted:
        for line in islice(
            _listing((root / item.path).resolve(), item.path), LINKED_FILES_WATCHED if item.link else None
        ):
            found.update(os.fsencode(line))
    return found.hexdigest() if wanted else ""


def _listing(source: Path, path: str) -> Iterator[str]:
    with suppress(OSError):
        if stat.S_ISDIR((found := source.lstat()).st_mode):
            for name in sorted(set(os.listdir(source)) - UNWATCHED):
                yield from _listing(source / name, f"{path}/{name}")
        else:
            yield f"{path}\0{found.st_size} {found.st_mtime_ns}\0"


def leads_elsewhere(clone: Path, path: str) -> bool:
    """Whether a link or a file stands where one of the path's folders should be."""
    parents = (clone / parent for parent in PurePosixPath(path).parents[:-1])
    return any(parent.is_symlink() or parent.is_file() for parent in parents)


def _folders(paths: Collection[str]) -> set[str]:
    return {str(parent) for path in paths for parent in PurePosixPath(path).parents}


def _link(destination: str, target: Path) -> None:
    if not target.is_symlink() or os.readlink(target) != destination:
        files.delete(target)
        target.symlink_to(destination)


def _mirror(source: Path, target: Path, path: str) -> Iterator[str]:
    theirs = source.lstat()
    if stat.S_ISLNK(theirs.st_mode):
        _link(os.readlink(source), target)
    elif stat.S_ISDIR(theirs.st_mode):
        yield from _mirror_folder(source, target, path)
    elif stat.S_ISREG(theirs.st_mode) and not _is_copy(target, theirs):
        files.delete(target)
        shutil.copy2(source, target)


def _mirror_folder(source: Path, target: Path, path: str) -> Iterator[str]:
    if target.is_symlink() or not target.is_dir() or not os.access(target, os.R_OK | os.W_OK | os.X_OK):
        files.delete(target)
        target.mkdir(mode=stat.S_IMODE(source.stat().st_mode) | stat.S_IRWXU)
    for name in sorted(os.listdir(source)):
        yield f"{path}/{name}"
        yield from _mirror(source / name, target / name, f"{path}/{name}")


def _is_copy(target: Path, theirs: os.stat_result) -> bool:
    try:
        ours = target.lstat()
    except FileNotFoundError:
        return False
    return (ours.st_mode, ours.st_size, ours.st_mtime_ns) == (theirs.st_mode, theirs.st_size, theirs.st_mtime_ns)
