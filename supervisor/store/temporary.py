"""Every folder that Relay makes in the system's temporary folder, and the clearing up after a process that was killed.

Beside each folder lies a lock file, which its maker holds for as long as it needs the folder. The kernel releases the
lock when the maker dies, so a lock that is free marks a folder that nobody will come back for.
"""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from relay.supervisor.store import files

_LOCK_SUFFIX = ".relay-lock"


@contextmanager
def temporary_folder(prefix: str = "relay-") -> Iterator[Path]:
    """A new private folder, which is deleted when the block ends. `prefix` starts with a small letter."""
    with _new_lock(prefix) as lock:
        _folder_of(lock).mkdir(0o700)
        try:
            yield _folder_of(lock)
        finally:
            _delete(lock)


def delete_abandoned() -> None:
    """Delete this user's folders whose makers have died, whichever project they were for."""
    for lock in Path(tempfile.gettempdir()).glob(f".[a-z]*{_LOCK_SUFFIX}"):
        with suppress(OSError):
            if lock.lstat().st_uid == os.getuid():
                with lock.open("r+b") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    _delete(lock)


@contextmanager
def _new_lock(prefix: str) -> Iterator[Path]:
    while True:
        descriptor, name = tempfile.mkstemp(_LOCK_SUFFIX, f".{prefix}")
        with open(descriptor, "wb") as file:
            with suppress(OSError):  # Where there are no locks, nobody else can take this one either.
                fcntl.flock(file, fcntl.LOCK_EX)
            if os.path.exists(name):  # Another start may have deleted it in the instant before it was locked.
                yield Path(name).resolve()
                return


def _folder_of(lock: Path) -> Path:
    return lock.with_name(lock.name[1:].removesuffix(_LOCK_SUFFIX))


def _delete(lock: Path) -> None:
    """The lock file goes last, so that a later start tries again with a folder that would not go."""
    with suppress(OSError, RecursionError):
        files.delete(_folder_of(lock))
        files.remove(lock)
