"""What follows a session that failed or did nothing: a wait, another harness, or a stop. No clock is read here."""

from dataclasses import dataclass, replace
from math import inf

from relay.supervisor.backoff import Backoff
from relay.supervisor.config.models import HarnessConfig, SessionConfig
from relay.supervisor.errors import Exit, Stop
from relay.supervisor.harness.base import Failure
from relay.supervisor.harness.registry import CLIS, HARNESSES
from relay.supervisor.session.spec import KEEPER_LOST, NODE_LOST, Outcome
from relay.supervisor.text import duration, one_line

STRIKES = 3
FAST_FAILURE_SECONDS = 10
LONGEST_BACKOFF = {"rate_limit": 30 * 60, "transient": 5 * 60, "other": 60}
LONGEST_RESET = 32 * 24 * 3600
SET_ASIDE_SECONDS = 3600
"""How long a harness that needs the user is left alone while another does the work."""


@dataclass(frozen=True)
class Now:
    wall: float
    awake: float


@dataclass(frozen=True)
class Hold:
    """A stated reset counts wall time. A backoff counts awake time, so a stepped clock cannot stretch it."""

    reason: str
    until: float
    is_wall_time: bool = False
    allows_fallback: bool = True
    stop: Stop | None = None
    """Set when waiting will not help. It ends the run, unless another harness can go on."""

    def left(self, now: Now) -> float:
        return self.until - (now.wall if self.is_wall_time else now.awake)


@dataclass
class _Health:
    """What this start has seen of one harness."""

    first: HarnessConfig
    """The harness that it last stood in for, or itself."""
    has_worked: bool = False
    hold: Hold | None = None
    held_at: float = -inf
    backoffs: int = 0
    failing_since: float | None = None

    def held(self, now: Now) -> Hold | None:
        return self.hold if self.hold and self.hold.left(now) > 0 else None


class Retries:
    """It starts empty with each run of the command: a user who has mended something gets a fresh look."""

    def __init__(self, timing: SessionConfig) -> None:
        self._timing = timing
        self._harnesses: dict[str, _Health] = {}
        self._strikes: list[Outcome] = []
        self.builders = 1
        """One bad moment can empty a session of every builder, so each adds its own three strikes."""

    def choose(self, first: HarnessConfig, now: Now) -> HarnessConfig | Hold:
        """The harness to launch now, or the wait that ends soonest. Raises Stop when all of them need the user."""
        waits = []
        for settings in (first, *first.fallback):
            health = self._health(settings)
            if not (hold := health.held(now)):
                health.first = first
                return settings
            waits.append(hold)
            if not hold.allows_fallback:
                break
        if stop := self._dead_end(first, now):
            raise stop
        return min((hold for hold in waits if not hold.stop), key=lambda hold: hold.left(now))

    def is_held(self, settings: HarnessConfig, now: Now) -> bool:
        return self._health(settings).held(now) is not None

    def failure_of(self, outcome: Outcome, worked: bool) -> Failure | None:
        """The session's failure, in the light of earlier ones: what broke only since they worked is an outage."""
        failure = outcome.progress.failure
        if worked or not self._health(outcome.settings).has_worked:
            return failure
        if failure:
            return replace(failure, kind="transient") if failure.may_be_outage else failure
        return Failure("transient", _last_words(outcome)) if _never_reached_the_model(outcome) else None

    def note(self, outcome: Outcome, worked: bool, now: Now) -> Stop | None:
        if worked:
            self._strikes.clear()
        elif not outcome.is_excused or outcome.killed == KEEPER_LOST:  # Nothing else would end a row of those.
            self._strikes.append(outcome)
        if outcome.killed == "crash":
            return None
        health = self._health(outcome.settings)
        if worked:
            health.has_worked, health.backoffs = True, 0
        if worked or not outcome.progress.failure:
            health.failing_since = None
        if health.backoffs and now.awake - outcome.ticket.seconds < health.held_at:
            health.backoffs -= 1  # It was already running when another slot met the same trouble.
        if hold := self._hold_after(outcome, worked, health, now):
            health.hold, health.held_at = hold, now.awake
        return self._dead_end(health.first, now) or self._struck_out()

    def _health(self, settings: HarnessConfig) -> _Health:
        key = settings.model_dump_json(include={"name", "model", "command", "args", "env"})
        return self._harnesses.setdefault(key, _Health(settings))

    def _dead_end(self, first: HarnessConfig, now: Now) -> Stop | None:
        holds = [self._health(settings).held(now) for settings in (first, *first.fallback)]
        if stop := next((hold.stop for hold in holds if hold and hold.stop and not hold.allows_fallback), None):
            return stop
        reasons = [hold.stop.reason for hold in holds if hold and hold.stop]
        return Stop(". ".join(dict.fromkeys(reasons)), Exit.HARNESS) if len(reasons) == len(holds) else None

    def _hold_after(self, outcome: Outcome, worked: bool, health: _Health, now: Now) -> Hold | None:
        settings, name = outcome.settings, outcome.settings.name
        if outcome.killed == NODE_LOST:
            return self._hold_for_a_node(health, now)
        if failure := outcome.progress.failure:
            if stop := _needs_user(settings, failure) or self._out_of_patience(name, failure, health, now):
                return Hold(stop.reason, now.awake + SET_ASIDE_SECONDS, stop=stop)
            what = f"{name}'s usage limit" if failure.kind == "rate_limit" else f"the end of an outage of {name}"
            return self._wait(what + _quoted_detail(failure), failure, health, now)
        if (overage := outcome.progress.overage) and not settings.allow_overage:
            reason = f"{name}'s usage limit to reset, because it has moved into paid overage"
            if overage.resets_at is None:  # Each look costs money, so there is no starting with a short backoff.
                return Hold(reason, now.awake + LONGEST_BACKOFF["rate_limit"])
            return self._wait(reason, overage, health, now)
        if not worked and outcome.exit_code and not outcome.killed and outcome.ticket.seconds < FAST_FAILURE_SECONDS:
            until = now.awake + self._backoff(health, "other")
            return Hold(f"a retry, because {name} failed at once", until, allows_fallback=False)
        return None

    def _hold_for_a_node(self, health: _Health, now: Now) -> Hold:
        """The harness is not at fault, so no fallback takes its place."""
        if (limit := self._passed_limit(health, now)) is not None:
            problem = f"sessions have been losing their nodes for {duration(limit)}"
            stop = Stop(f"{problem}. Check the cluster, then run again", Exit.HARNESS)
            return Hold(stop.reason, inf, allows_fallback=False, stop=stop)
        until = now.awake + self._backoff(health, "transient")
        return Hold("the end of an outage of the executor", until, allows_fallback=False)

    def _passed_limit(self, health: _Health, now: Now) -> float | None:
        """Notes that the trouble goes on. Returns `outage_seconds` once it has lasted that long."""
        if health.failing_since is None:
            health.failing_since = now.awake
        limit = self._timing.outage_seconds
        return limit if limit is not None and now.awake - health.failing_since >= limit else None

    def _wait(self, reason: str, failure: Failure, health: _Health, now: Now) -> Hold:
        if failure.resets_at and failure.resets_at > now.wall:
            return Hold(reason, min(failure.resets_at, now.wall + LONGEST_RESET), is_wall_time=True)
        return Hold(reason, now.awake + self._backoff(health, failure.kind))

    def _backoff(self, health: _Health, kind: str) -> float:
        health.backoffs += 1
        return Backoff(self._timing.backoff_seconds, LONGEST_BACKOFF[kind]).pause(health.backoffs)

    def _out_of_patience(self, name: str, failure: Failure, health: _Health, now: Now) -> Stop | None:
        """A limit that says "in 20 seconds" each time has stated no end either."""
        stated = (failure.resets_at or 0) - now.wall
        if stated > LONGEST_BACKOFF["rate_limit"]:
            health.failing_since = None
            return None
        if (limit := self._passed_limit(health, now)) is None:
            return None
        if failure.kind == "rate_limit":
            problem = (
                f"{name}'s usage limit has lasted {duration(limit)}, with no end in sight{_quoted_detail(failure)}"
            )
            return Stop(f"{problem}. Check your plan or add a harness.fallback, then run again", Exit.HARNESS)
        problem = f"{name} has been unreachable for {duration(limit)}{_quoted_detail(failure)}"
        return Stop(f"{problem}. Check the network and the service, then run again", Exit.HARNESS)

    def _struck_out(self) -> Stop | None:
        if len(self._strikes) < STRIKES * self.builders:
            return None
        last = self._strikes[-1]
        sessions = "three sessions" if self.builders == 1 else f"{len(self._strikes)} sessions"
        if last.progress.denied:
            denied = dict.fromkeys(one_line(what, 120) for strike in self._strikes for what in strike.progress.denied)
            listed = "; ".join(list(denied)[:10])
            return Stop(
                f"{sessions} in a row did nothing, and {last.settings.name} denied: {listed}. "
                "Allow these in the CLI's permissions or with harness.args, then run again",
                Exit.HARNESS,
            )
        said = ""
        if last.killed == KEEPER_LOST:
            said = " Relay's keeper process died in the last one, as it can when Relay is upgraded during a run"
        elif last.exit_code:
            said = f" The last one exited {last.exit_code}: {one_line(last.progress.error or last.stderr[-300:], 300)}"
        elif last.progress.error:
            said = f" The last one failed: {one_line(last.progress.error, 300)}"
        reason = f"{sessions} in a row were empty. Read their output, mend the cause and run again.{said}"
        return Stop(reason.rstrip(".: "), Exit.EMPTY)


def _never_reached_the_model(outcome: Outcome) -> bool:
    progress = outcome.progress
    if progress.was_answered or outcome.left_traces or outcome.is_excused or progress.hit_max_turns:
        return False
    if outcome.settings.name in CLIS:
        # Some retry in silence until Relay ends them.
        return bool(outcome.exit_code or progress.error or outcome.killed in ("idle", "deadline"))
    # Another program need not report its spend, so only a failure at its start shows that there was none.
    return bool(outcome.exit_code) and not outcome.killed and outcome.ticket.seconds < FAST_FAILURE_SECONDS


def _last_words(outcome: Outcome) -> str:
    if words := outcome.progress.error or outcome.stderr[-300:].strip():
        return words
    return "it never answered" if outcome.killed else f"it exited {outcome.exit_code} without a word"


def _quoted_detail(failure: Failure) -> str:
    """The service's own words."""
    return f" ({one_line(failure.detail, 300)})" if failure.detail else ""


def _needs_user(settings: HarnessConfig, failure: Failure) -> Stop | None:
    if failure.kind == "credit":
        problem = f"{settings.name} is out of credit, or at a limit that waiting cannot mend{_quoted_detail(failure)}"
        return Stop(f"{problem}. Add credit, raise the limit or choose another model, then run again", Exit.HARNESS)
    if failure.kind == "auth":
        remedy = HARNESSES[settings.name].LOGIN_REMEDY.rstrip(".")
        return Stop(f"{settings.name} needs a login{_quoted_detail(failure)}. {remedy}, then run again", Exit.HARNESS)
    return None
