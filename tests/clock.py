"""A clock for time limits that waits for its test, so that no limit depends on how fast the machine is."""

import time

from relay.supervisor.process.runner import Monitor

SPEED = 1000
_FILE_TIMES_LAG = 0.02


def race_after(mark, patch=setattr):
    """Once a session or command has written the file `mark`, its own time passes a thousand times as fast."""

    def elapsed(monitor):
        real = time.monotonic() - monitor.began
        since = time.time() - mark.stat().st_mtime if mark.exists() else 0
        return real + SPEED * since if since < real + _FILE_TIMES_LAG else real

    patch(Monitor, "elapsed", property(elapsed))
