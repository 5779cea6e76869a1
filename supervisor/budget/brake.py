"""Whether to start a session, and how long to give it. Pure functions."""

from collections.abc import Callable
from math import floor

from relay.supervisor import text
from relay.supervisor.budget.spend import Cost, RoleTotals
from relay.supervisor.config.models import Caps

FIRST_DEADLINE = 60 * 60.0
SHORTEST_DEADLINE = 15 * 60.0
LONGEST_DEADLINE = 4 * 60 * 60.0
_ENOUGH_SESSIONS = 3
"""With fewer, one quick session would decide the median. A run's first rounds are often its easiest."""
_ROUNDING = 1e-9


def _meters(caps: Caps, spent: Cost, need: Cost) -> list[tuple[str, float, float, float, Callable[[float], str]]]:
    every: list[tuple[str, float | None, float, float, Callable[[float], str]]] = [
        ("token", caps.tokens, spent.tokens, need.tokens, text.tokens),
        ("dollar", caps.usd, spent.usd, need.usd, text.dollars),
        ("hours", caps.hours and caps.hours * 3600, spent.seconds, need.seconds, text.duration),
    ]
    return [(name, cap, used, wanted, show) for name, cap, used, wanted, show in every if cap is not None]


def brake(caps: Caps, spent: Cost, need: Cost) -> str | None:
    """The reason not to start work that usually costs `need`."""
    for name, cap, used, wanted, show in _meters(caps, spent, need):
        if used >= cap - _ROUNDING:
            return f"the {name} cap is reached: {show(used)} of {show(cap)}"
        if cap - used < wanted - _ROUNDING:
            return (
                f"the {name} cap leaves {show(cap - used)} of {show(cap)}, and the next step needs about {show(wanted)}"
            )
    return None


def affordable(caps: Caps, spent: Cost, each: Cost) -> int | None:
    """How many more steps of this cost the caps allow. None when they set no limit."""
    counts = [
        floor((cap - used) / wanted + _ROUNDING) for _, cap, used, wanted, _ in _meters(caps, spent, each) if wanted
    ]
    return max(0, min(counts)) if counts else None


def deadline(fixed: float | None, role: RoleTotals, *, is_backlog: bool = False) -> float:
    """Tasks differ in size, so a few small ones must not shorten the deadline of the next."""
    if fixed:
        return fixed
    may_fall = len(role.finished_seconds) >= _ENOUGH_SESSIONS and not is_backlog
    shortest = SHORTEST_DEADLINE if may_fall else FIRST_DEADLINE
    seconds = max(shortest, 3 * role.finished_seconds.value())
    return min(LONGEST_DEADLINE, max(seconds, 1.5 * (role.missed_deadline or 0)))
