"""A setup that has stopped working on the champion. No round is to blame, so judging waits for it."""

import time

from relay.supervisor.config.models import SessionConfig
from relay.supervisor.errors import Exit, Stop
from relay.supervisor.evaluate.results import CheckResult
from relay.supervisor.session.retries import Hold
from relay.supervisor.text import duration, one_line

_LONGEST_PAUSE = 600


class Outage:
    def __init__(self, timing: SessionConfig) -> None:
        self._limit = timing.outage_seconds
        self._pause = timing.backoff_seconds
        self._since: float | None = None

    def next_wait(self, failed: CheckResult) -> Hold:
        """Raises Stop once it has lasted too long."""
        now = time.monotonic()
        self._since = now if self._since is None else self._since
        said = one_line(failed.output.rpartition("\n")[2])
        how = f"it {failed.ending}: {said}" if said else f"it {failed.ending}"
        left = _LONGEST_PAUSE if self._limit is None else self._limit - (now - self._since)
        if left <= 0:
            problem = f"setup has failed on the champion too for {duration(now - self._since)} ({how})"
            raise Stop(f"{problem}. Mend that, then run again", Exit.HARNESS)
        pause, self._pause = min(self._pause, left), min(self._pause * 2, _LONGEST_PAUSE)
        return Hold(f"setup to work again on the champion ({how})", now + pause)
