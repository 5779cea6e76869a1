"""What follows a session that failed or did nothing: a wait, another harness, or a stop. No clock is read here."""

from dataclasses import dataclass

from relay.supervisor.config.models import HarnessConfig, SessionConfig
from relay.supervisor.errors import Exit, Stop
from relay.supervisor.harness.base import Failure
from relay.supervisor.harness.registry import HARNESSES
from relay.supervisor.session.spec import Outcome
from relay.supervisor.text import duration, one_line

STRIKES = 3
FAST_FAILURE_SECONDS = 10
LONGEST_BACKOFF = {"rate_limit": 30 * 60, "transient": 5 * 60, "other": 60}
LONGEST_RESET = 32 * 24 * 3600


@dataclass(frozen=True)
class Now:
    wall: float
    awake: float


@dataclass(frozen=True)
class Hold:
    """A stated reset counts wall time. A backoff counts awake time, so a stepped clock cannot stretch it."""

    reason: str
    until: float
    is_wall_time: bool
    is_usage_limit: bool

    def left(self, now: Now) -> float:
        return self.until - (now.wall if self.is_wall_time else now.awake)


class Retries:
    """It starts empty with each run of the command: a user who has mended something gets a fresh look."""

    def __init__(self, timing: SessionConfig) -> None:
        self._timing = timing
        self._holds: dict[str, Hold] = {}
        self._failures: dict[str, int] = {}
        self._outage_began: float | None = None
        self._strikes: list[Outcome] = []

    def choose(self, first: HarnessConfig, now: Now) -> HarnessConfig | Hold:
        """The harness to launch now, or the wait that ends soonest."""
        waits = []
        for settings in (first, *first.fallback):
            hold = self._holds.get(_key(settings))
            if not hold or hold.left(now) <= 0:
                return settings
            waits.append(hold)
            if not hold.is_usage_limit:
                break
        return min(waits, key=lambda hold: hold.left(now))

    def note(self, outcome: Outcome, worked: bool, now: Now) -> Stop | None:
        if worked:
            self._strikes.clear()
        elif not outcome.is_excused:
            self._strikes.append(outcome)
        if outcome.killed == "crash":
            return None
        return self._after_failure(outcome, worked, now) or self._struck_out()

    def _after_failure(self, outcome: Outcome, worked: bool, now: Now) -> Stop | None:
        name, key, failure = outcome.settings.name, _key(outcome.settings), outcome.progress.failure
        if worked:
            self._failures.pop(key, None)
        if worked or not failure or failure.kind != "transient":
            self._outage_began = None
        if failure and failure.kind in ("auth", "credit"):
            return _needs_user(outcome.settings, failure)
        if failure and failure.kind == "rate_limit":
            self._hold(key, f"{name}'s usage limit", failure, now)
        elif failure:
            self._hold(
                key, f"the end of an outage of {name} ({one_line(failure.detail, 80) or 'no detail'})", failure, now
            )
            return self._outage_stop(name, now)
        elif (overage := outcome.progress.overage) and not outcome.settings.allow_overage:
            self._hold(key, f"{name}'s usage limit to reset, because it has moved into paid overage", overage, now)
        elif not worked and outcome.exit_code and not outcome.killed and outcome.ticket.seconds < FAST_FAILURE_SECONDS:
            self._hold(key, f"a retry, because {name} failed at once", None, now)
        return None

    def _hold(self, key: str, reason: str, failure: Failure | None, now: Now) -> None:
        kind = failure.kind if failure else "other"
        if failure and failure.resets_at and failure.resets_at > now.wall:
            until = min(failure.resets_at, now.wall + LONGEST_RESET)
            self._holds[key] = Hold(reason, until, True, kind == "rate_limit")
            return
        earlier = self._failures.get(key, 0)
        self._failures[key] = earlier + 1
        seconds = min(self._timing.backoff_seconds * 2 ** min(earlier, 60), LONGEST_BACKOFF[kind])
        self._holds[key] = Hold(reason, now.awake + seconds, False, kind == "rate_limit")

    def _outage_stop(self, name: str, now: Now) -> Stop | None:
        self._outage_began = now.awake if self._outage_began is None else self._outage_began
        limit = self._timing.outage_seconds
        if limit is None or now.awake - self._outage_began < limit:
            return None
        reason = f"{name} has been unreachable for {duration(limit)}. Check the network and the service, then run again"
        return Stop(reason, Exit.HARNESS)

    def _struck_out(self) -> Stop | None:
        if len(self._strikes) < STRIKES:
            return None
        last = self._strikes[-1]
        if last.progress.denied:
            denied = dict.fromkeys(one_line(what, 120) for strike in self._strikes for what in strike.progress.denied)
            listed = "; ".join(list(denied)[:10])
            return Stop(
                f"three sessions in a row did nothing, and {last.settings.name} denied: {listed}. "
                "Allow these in the CLI's permissions or with harness.args, then run again",
                Exit.HARNESS,
            )
        said = f" The last one exited {last.exit_code}: {one_line(last.stderr[-300:], 300)}" if last.exit_code else ""
        reason = f"three sessions in a row were empty. Read their output, mend the cause and run again.{said}"
        return Stop(reason.rstrip(".: "), Exit.EMPTY)


def _needs_user(settings: HarnessConfig, failure: Failure) -> Stop:
    detail = f" ({one_line(failure.detail)})" if failure.detail else ""
    if failure.kind == "credit":
        return Stop(f"{settings.name} is out of credit{detail}. Add credit, then run again", Exit.HARNESS)
    remedy = HARNESSES[settings.name].LOGIN_REMEDY.rstrip(".")
    return Stop(f"{settings.name} needs a login{detail}. {remedy}, then run again", Exit.HARNESS)


def _key(settings: HarnessConfig) -> str:
    return settings.model_dump_json(include={"name", "model", "command", "args", "env"})
