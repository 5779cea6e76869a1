"""What the run does next. A pure function of how things stand."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

from relay.supervisor.errors import Stop


@dataclass(frozen=True)
class Situation:
    slots: int
    building: Set[int]
    """The slots in which a builder is at work."""
    rounds: int
    """Those in the ledger, and one for each builder at work that has not submitted yet."""
    round_cap: int | None
    ready: Sequence[int]
    """The rounds that wait for a judge, oldest first. One whose session is still live may yet be replaced."""
    judging: int
    judges: int
    """How many rounds can be judged at once."""
    stop: Stop | None = None
    """Why no builder should start. It ends the run only if it still stands once all work has ended."""
    may_judge: bool = True
    has_work: bool = True
    """False while all that is left to build waits for what is in work."""
    has_room: bool = True
    """Whether the caps cover another round beside those in work."""
    is_held: bool = False
    """Every builder's harness is waiting out a limit or an outage."""
    stagger: float = 0
    """Seconds until the next builder may start."""


@dataclass(frozen=True)
class Judge:
    round: int


@dataclass(frozen=True)
class Build:
    slot: int


@dataclass(frozen=True)
class WaitOutHold:
    """Nothing is in work, so the whole run waits."""


@dataclass(frozen=True)
class Idle:
    """Until some slot's work ends, or these seconds have passed."""

    seconds: float | None = None
    is_judging_behind: bool = False


@dataclass(frozen=True)
class End:
    stop: Stop


Action = Judge | Build | WaitOutHold | Idle | End


def next_action(now: Situation) -> Action:
    if now.ready and now.may_judge and now.judging < now.judges:
        return Judge(now.ready[0])
    is_busy = bool(now.building or now.judging)
    if now.stop:
        return Idle() if is_busy else End(now.stop)
    free = [slot for slot in slot_numbers(now.slots) if slot not in now.building]
    is_capped = now.round_cap is not None and now.rounds >= now.round_cap
    if not free or is_capped or not now.has_work or not now.has_room:
        return Idle()
    if len(now.ready) + now.judging >= now.slots:
        # More rounds would only grow stale in the queue.
        return Idle(is_judging_behind=True)
    if now.is_held:
        return Idle() if is_busy else WaitOutHold()
    return Idle(now.stagger) if now.stagger > 0 else Build(free[0])


def slot_numbers(slots: int) -> range:
    """A builder that works alone shares slot 0 with the judging."""
    return range(1) if slots == 1 else range(1, slots + 1)
