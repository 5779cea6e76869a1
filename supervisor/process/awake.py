"""Keeping the machine from idling into sleep, where the system offers that."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# Each holds off sleep while `cat` runs, and `cat` ends when its pipe closes: so does a killed supervisor's hold.
_INHIBITORS = (
    ("caffeinate", "-i", "cat"),
    ("systemd-inhibit", "--what=idle:sleep", "--who=relay", "--why=An agent is working", "cat"),
)


@contextmanager
def staying_awake() -> Iterator[None]:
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
