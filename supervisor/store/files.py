"""Durable writes. Every change to a record goes through here, so that tests can fail each one in turn."""

import errno
import fcntl
import os
import shutil
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_roots: set[Path] = set()


def never_recreate(root: Path) -> None:
    """Should this folder vanish, a write inside it fails, and leaves no stray tree where it was."""
    _roots.add(root)


def append(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Add to the end of a file. A failure can leave a torn tail, which readers must expect."""
    is_new = not path.exists()
    _write(path, data, os.O_APPEND, durable, 0o666)
    if is_new and durable:
        _sync_folder(path.parent)


def replace(path: Path, data: bytes | str, *, durable: bool = True, mode: int = 0o666) -> None:
    """Readers see the old content or the new. `durable=False` is for files that can be derived again."""
    content = data.encode(errors="replace") if isinstance(data, str) else data
    draft = path.with_name(f".{path.name[:200]}.{threading.get_native_id()}.tmp")
    try:
        _write(draft, content, os.O_TRUNC, durable, mode)
        os.replace(draft, path)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        error.filename = str(path)
        raise
    if durable:
        _sync_folder(path.parent)


def truncate(path: Path, size: int) -> None:
    with _naming(path), path.open("r+b") as file:
        file.truncate(size)
        _sync(file.fileno())


def move_folder(source: Path, target: Path) -> None:
    """The target appears whole, even when it is on another file system."""
    draft = target.with_name(f".{target.name}.tmp")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(draft, ignore_errors=True)
    shutil.move(source, draft)
    draft.rename(target)


def remove(path: Path) -> None:
    path.unlink(missing_ok=True)


def delete(path: Path) -> None:
    """A file or a tree, read-only folders included."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
        for folder, children, _ in os.walk(path):
            for name in (".", *children):
                if not (inner := Path(folder, name)).is_symlink():
                    inner.chmod(stat.S_IRWXU)
        if path.exists():
            shutil.rmtree(path)
    else:
        remove(path)


def _write(path: Path, data: bytes, flag: int, durable: bool, mode: int) -> None:
    if not path.parent.is_dir():
        if any(root in path.parents and not root.is_dir() for root in _roots):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
        path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | flag, mode)
    with _naming(path), open(descriptor, "wb") as file:
        file.write(data)
        file.flush()
        if durable:
            _sync(descriptor)


def _sync(descriptor: int) -> None:
    """On macOS, fsync leaves the data in the drive's cache. Some network volumes there have nothing better."""
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        try:
            fcntl.fcntl(descriptor, full_sync)
            return
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOTTY, errno.EINVAL):
                raise
    os.fsync(descriptor)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with _naming(folder):
            _sync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """A full disk is reported without a file name; the user needs one."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(path)
        raise
