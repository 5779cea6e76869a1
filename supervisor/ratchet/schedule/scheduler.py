"""What the run does next. A pure function of how things stand."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

from relay.supervisor.errors import Stop


@dataclass(frozen=True)
class Layout:
    """Which slots are for what. A run with one builder differs from a run with 32 in these numbers alone."""

    builders: Sequence[int]
    judges: Sequence[int]
    second_seats: Mapping[int, int]
    """For a judging slot, another in which its panel can hear a second judge at the same time."""

    @classmethod
    def of(cls, builders: int) -> "Layout":
        """As many rounds can be judged at once as built. A lone builder shares slot 0 with the judging."""
        if builders == 1:
            return cls([0], [0], {})
        judges = [0, *range(builders + 1, 2 * builders)]
        return cls(range(1, builders + 1), judges, {slot: 2 * builders + slot for slot in judges})

    @property
    def every(self) -> set[int]:
        return {*self.builders, *self.judges, *self.second_seats.values()}


@dataclass(frozen=True)
class Situation:
    layout: Layout
    building: Set[int]
    """The slots in which a builder is at work."""
    judging: Set[int]
    """The slots in which a round is being judged."""
    rounds: int
    """Those in the ledger, and one for each builder at work that has not submitted yet."""
    round_cap: int | None
    ready: Sequence[int]
    """The rounds that wait for a judge, oldest first. One whose session is still live may yet be replaced."""
    stop: Stop | None = None
    """Why no builder should start. It ends the run only if it still stands once all work has ended."""
    may_judge: bool = True
    must_overrule: bool = False
    """The user has asked to drop or accept a round. Nothing else starts until that is settled."""
    must_detect: bool = False
    """The champion has brought a manifest, which changes the bar. That too is settled first."""
    has_work: bool = True
    """False while all that is left to build waits for what is in work."""
    has_room: bool = True
    """Whether the caps cover another round beside those in work."""
    is_held: bool = False
    """Every builder's harness is waiting out a limit or an outage."""
    stagger: float = 0
    """Seconds until the next builder may start."""

    @property
    def free_for_building(self) -> list[int]:
        return self._free(self.layout.builders)

    @property
    def free_for_judging(self) -> list[int]:
        return self._free(self.layout.judges)

    def _free(self, slots: Sequence[int]) -> list[int]:
        return [slot for slot in slots if slot not in self.building and slot not in self.judging]


@dataclass(frozen=True)
class StartJudging:
    slot: int
    round: int


@dataclass(frozen=True)
class StartOverruling:
    slot: int


@dataclass(frozen=True)
class StartDetecting:
    slot: int


@dataclass(frozen=True)
class StartBuilding:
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


Action = StartDetecting | StartOverruling | StartJudging | StartBuilding | WaitOutHold | Idle | End


def next_action(now: Situation) -> Action:
    if (now.must_detect or now.must_overrule) and now.may_judge:
        start = StartDetecting if now.must_detect else StartOverruling
        return start(now.free_for_judging[0]) if now.free_for_judging and not now.judging else Idle()
    if now.ready and now.may_judge and now.free_for_judging:
        return StartJudging(now.free_for_judging[0], now.ready[0])
    is_busy = bool(now.building or now.judging)
    if now.stop:
        return Idle() if is_busy else End(now.stop)
    is_capped = now.round_cap is not None and now.rounds >= now.round_cap
    if not now.free_for_building or is_capped or not now.has_work or not now.has_room:
        return Idle()
    if len(now.ready) + len(now.judging) >= len(now.layout.builders):
        # More rounds would only grow stale in the queue.
        return Idle(is_judging_behind=True)
    if now.is_held:
        return Idle() if is_busy else WaitOutHold()
    return Idle(now.stagger) if now.stagger > 0 and now.building else StartBuilding(now.free_for_building[0])
