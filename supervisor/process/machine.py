"""What a user's runs on one machine share: the numbers for RELAY_SLOT, the right to time something, and its sleep."""

import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count

from filelock import BaseFileLock, FileLock, Timeout

from relay.supervisor.process.ownership import boot_id
from relay.supervisor.store.state_folder import state_directory

# Each holds off sleep while `cat` runs, and `cat` ends when its pipe closes: so does a killed supervisor's hold.
_INHIBITORS = (
    ("caffeinate", "-i", "cat"),
    ("systemd-inhibit", "--what=idle:sleep", "--who=relay", "--why=An agent is working", "cat"),
)


@contextmanager
def unique_number() -> Iterator[int]:
    """For RELAY_SLOT: the lowest that no other runner on this machine has."""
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


@contextmanager
def staying_awake() -> Iterator[None]:
    """Keep the machine from idling into sleep, where the system offers that."""
    process = None
    if argv := next((argv for argv in _INHIBITORS if shutil.which(argv[0])), None):
        with suppress(OSError):
            nowhere = subprocess.DEVNULL
            process = subprocess.Popen(
                argv, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, start_new_session=True
            )
    try:
        yield
    finally:
        if process:
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=1)


def _try_lock(name: str) -> BaseFileLock | None:
    # The nodes of a cluster often share a home folder, and a laptop's host name changes with its network.
    lock = FileLock(state_directory() / "machines" / boot_id() / f"{name}.lock", thread_local=False)
    with suppress(Timeout):
        lock.acquire(blocking=False)
        return lock
    return None
