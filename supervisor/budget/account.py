"""A run's sessions and running time, as read from disk."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from math import inf, isfinite
from typing import Any

from relay.supervisor.budget import brake
from relay.supervisor.budget.log import SessionLine
from relay.supervisor.budget.spend import Cost, Spend, Totals
from relay.supervisor.config.models import Config
from relay.supervisor.errors import Stop
from relay.supervisor.store import files
from relay.supervisor.store.engine_paths import EnginePaths
from relay.supervisor.store.follower import Follower

_CLOCK_SECONDS = 1


class Account:
    """`listener` hears every line once, old and new, and may refuse one with ValueError."""

    def __init__(
        self, paths: EnginePaths, config: Config, listener: Callable[[SessionLine], None] | None = None
    ) -> None:
        self.lock = threading.RLock()
        """The record's lock. It guards short steps: no git, no subprocess and no wait happens while it is held."""
        self.paths = paths
        self.caps = config.caps
        self.totals = Totals(config.harness.prices)
        self._timing = config.session
        self._is_backlog = bool(config.tasks)
        self._listener = listener
        self._running_since: float | None = None
        self._saved_at = time.monotonic()
        self.log = Follower(paths.log, self._take)
        self.log.catch_up()
        self._earlier_seconds = max(self.totals.run_seconds, self._read_clock())

    @property
    def spent(self) -> Cost:
        running = 0 if self._running_since is None else time.monotonic() - self._running_since
        return Cost(self.totals.tokens, self.totals.usd, self._earlier_seconds + running)

    @property
    def spend(self) -> Spend:
        return self.totals.view(self.spent.seconds, self.caps.usd is not None)

    @property
    def usd_left(self) -> float | None:
        return None if self.caps.usd is None else round(self.caps.usd - self.totals.usd, 6)

    def deadline(self, role: str) -> float:
        return brake.deadline(self._timing.deadline_seconds, self.totals.roles[role], is_backlog=self._is_backlog)

    def need(self, *roles: str) -> Cost:
        return sum((self.totals.typical(role) for role in roles), Cost())

    def brake(self, *roles: str) -> str | None:
        """The reason not to start one session of each of these roles."""
        return brake.brake(self.caps, self.spent, self.need(*roles))

    def brake_after(self, line: SessionLine, roles: Sequence[str]) -> Stop | None:
        """What the brake will say once this line is added."""
        totals = self.totals
        usd = totals.estimate_usd(line.tokens.buckets) if line.cost_usd is None else line.cost_usd
        cost = Cost(line.tokens.total, usd, line.wall_ms / 1000)
        need = sum(
            (totals.typical(role, cost if line.worked and role == line.role else None) for role in roles), Cost()
        )
        reason = brake.brake(self.caps, self.spent + Cost(cost.tokens, cost.usd), need)
        return Stop(reason) if reason else None

    def lower_caps(self, wanted: Mapping[str, float]) -> None:
        """Those that would raise a cap are ignored."""
        lower = {cap: value for cap, value in wanted.items() if value < (getattr(self.caps, cap) or inf)}
        self.caps = self.caps.model_copy(update=lower)

    def start_clock(self) -> None:
        self._running_since = time.monotonic()

    def count_time_until(self, run_seconds: float) -> None:
        """A supervisor that was killed could not save its clock."""
        self._earlier_seconds = max(self._earlier_seconds, run_seconds)

    def save_clock(self) -> None:
        """Lines carry the time too; this keeps what passes between them, such as a long wait."""
        with suppress(OSError):
            files.replace(self.paths.clock, f"{self.spent.seconds:.3f}\n", durable=False)

    def keep_time(self) -> None:
        """Call it during commands and waits: nothing else would tell the next start how long they took."""
        if self.totals.sessions and time.monotonic() - self._saved_at >= _CLOCK_SECONDS:
            self._saved_at = time.monotonic()
            self.save_clock()

    def _read_clock(self) -> float:
        try:
            seconds = float(self.paths.clock.read_text())
        except (OSError, ValueError):
            return 0
        return seconds if isfinite(seconds) else 0

    def _take(self, data: dict[str, Any]) -> None:
        line = SessionLine.model_validate(data)
        self.totals.add(line)
        if self._listener:
            self._listener(line)
