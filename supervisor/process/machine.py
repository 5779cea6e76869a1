"""What all of a user's runs on one machine share: the slot numbers, and the right to time something."""

import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count

from filelock import BaseFileLock, FileLock, Timeout

from relay.supervisor.store.engine_paths import state_directory


@contextmanager
def slot_number() -> Iterator[int]:
    """The lowest that no live slot has."""
    for number in count():
        if lock := _try_lock(f"slot-{number}"):
            try:
                yield number
            finally:
                lock.release()
            return


@contextmanager
def timing_alone(wait: Callable[[], None]) -> Iterator[None]:
    """Two metrics at once would each measure the other. `wait` lets a moment pass, and may raise."""
    while not (lock := _try_lock("metric")):
        wait()
    try:
        yield
    finally:
        lock.release()


def _try_lock(name: str) -> BaseFileLock | None:
    # The nodes of a cluster often share a home folder.
    lock = FileLock(state_directory() / "machines" / socket.gethostname() / f"{name}.lock", thread_local=False)
    with suppress(Timeout):
        lock.acquire(blocking=False)
        return lock
    return None
