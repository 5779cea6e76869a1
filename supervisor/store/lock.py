"""Locks that the kernel releases when their holder dies, and that children do not inherit."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from relay.supervisor.errors import Exit, RelayError


@contextmanager
def locked(path: Path, *, timeout: float, refusal: str) -> Iterator[None]:
    """Hold the lock, waiting up to `timeout` seconds for it. `refusal` is the error when another keeps it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        lock.acquire(timeout=timeout, poll_interval=0.005)
    except Timeout:
        raise RelayError(refusal, Exit.LOCKED) from None
    try:
        yield
    finally:
        lock.release()


def is_held(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        # Another reader may be asking the same question, and holds the lock for that instant.
        with locked(path, timeout=0.03, refusal=""):
            return False
    except RelayError:
        return True
