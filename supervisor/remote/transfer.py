"""Files that git does not carry: what one side has, what the other lacks, and their contents in one attachment."""

import os
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import IO

from pydantic import Field

from relay.supervisor.remote.channel import BrokenChannel
from relay.supervisor.store import files
from relay.supervisor.store.model import Model
from relay.supervisor.text import one_line

_BLOCK_BYTES = 1024 * 1024


class FileInfo(Model):
    mode: int
    """Its type and its permissions."""
    size: int = Field(0, ge=0)
    modified: int = 0
    link: str = ""


class FileBatch(Model):
    """Its attachment is the files' contents, in this order."""

    items: dict[str, FileInfo]


def scan(root: Path, paths: Iterable[str] | None = None, *, follow_links: bool = False) -> dict[str, FileInfo]:
    """These paths, or all, with what lies below them. A link that is itself one of the paths is always followed."""
    if paths is None:
        paths = sorted(os.listdir(root)) if root.is_dir() else ()
        return dict(pair for name in paths for pair in _walk(root / name, name, follow_links))
    return dict(pair for name in paths for pair in _walk((root / name).resolve(), name, follow_links))


def pack(root: Path, items: Mapping[str, FileInfo]) -> tuple[FileBatch, IO[bytes]]:
    contents, packed = tempfile.TemporaryFile(), dict(items)  # noqa: SIM115
    for name, item in items.items():
        if stat.S_ISREG(item.mode):
            with (root / name).open("rb") as source:
                packed[name] = item.model_copy(update={"size": _copy(source, contents, item.size)})
    return FileBatch(items=packed), contents


def unpack(root: Path, batch: FileBatch, contents: IO[bytes]) -> None:
    """Nothing is written outside `root`, whatever the other side sends. Each file appears whole."""
    root.mkdir(parents=True, exist_ok=True)
    for name, item in batch.items.items():
        target = inside(root, name)
        target.parent.mkdir(parents=True, exist_ok=True)
        if stat.S_ISDIR(item.mode):
            if target.is_symlink() or not target.is_dir():
                files.remove(target)
                target.mkdir()
        elif stat.S_ISLNK(item.mode):
            files.delete(target)
            target.symlink_to(item.link)
        else:
            _write(target, item, contents)


def inside(root: Path, name: str) -> Path:
    path = PurePosixPath(name)
    through_a_link = any((root / parent).is_symlink() for parent in path.parents[:-1])
    if path.is_absolute() or ".." in path.parts or not path.parts or through_a_link:
        raise BrokenChannel(f"sent a file that would lie outside its folder: {one_line(name, 80)}")
    return root / path


def _walk(path: Path, name: str, follow_links: bool) -> Iterator[tuple[str, FileInfo]]:
    try:
        found = path.stat(follow_symlinks=follow_links)
    except FileNotFoundError:
        return
    if stat.S_ISLNK(found.st_mode):
        yield name, FileInfo(mode=stat.S_IFLNK, link=os.readlink(path))
    elif stat.S_ISREG(found.st_mode):
        yield name, FileInfo(mode=found.st_mode, size=found.st_size, modified=found.st_mtime_ns)
    elif stat.S_ISDIR(found.st_mode):
        yield name, FileInfo(mode=stat.S_IFDIR)
        for child in sorted(os.listdir(path)):
            yield from _walk(path / child, f"{name}/{child}", follow_links)


def _write(target: Path, item: FileInfo, contents: IO[bytes]) -> None:
    with tempfile.NamedTemporaryFile(dir=target.parent, prefix=".relay-", delete=False) as draft:
        _copy(contents, draft.file, item.size)
    os.chmod(draft.name, item.mode & 0o777)
    os.utime(draft.name, ns=(item.modified, item.modified))
    if target.is_dir():
        files.delete(target)
    os.replace(draft.name, target)


def _copy(source: IO[bytes], target: IO[bytes], size: int) -> int:
    copied = 0
    while block := source.read(min(_BLOCK_BYTES, size - copied)):
        copied += target.write(block)
    return copied
