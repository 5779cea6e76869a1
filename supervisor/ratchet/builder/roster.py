"""Which of `builders` gets the next round, and how soon."""

from collections import Counter
from collections.abc import Mapping, Sequence

from relay.supervisor.config.models import Config, HarnessConfig
from relay.supervisor.harness.registry import CLIS
from relay.supervisor.ratchet.builder.job import RoundPlan
from relay.supervisor.ratchet.record.history import History
from relay.supervisor.session.engine import LOGIN_SECONDS

LOSSES_IN_A_ROW = 2
_PROGRAM_SECONDS = 0.1


class Roster:
    def __init__(self, config: Config, *, side_by_side: bool) -> None:
        self._config = config
        self._side_by_side = side_by_side
        """Builders that work at the same time take the entries in turn. Otherwise one stays until it keeps losing."""
        self._builders = dict(zip(builder_names(config.builders), config.builders, strict=True))
        self._order = list(self._builders)
        self._last_start: dict[str, float] = {}
        self._next_start = 0.0

    def preferred(self, history: History, building: Mapping[int, RoundPlan]) -> HarnessConfig:
        """The one whose turn it is. The others are its fallbacks, so a limit on one leaves the rest working."""
        if not self._builders:
            return self._config.harness
        if not self._side_by_side:
            recent = [(one.builder, verdict.promoted) for one, verdict in history.recent]
            self._order = order_for_one_slot(list(self._builders), recent)
        else:
            at_work = Counter(plan.builder for plan in building.values())
            self._order = sorted(self._builders, key=lambda name: (at_work[name], self._last_start.get(name, 0)))
        builders = [self._builders[name] for name in self._order]
        first, *others = (_bare(one) for builder in builders for one in (builder, *builder.fallback))
        return first.model_copy(update={"fallback": others})

    def started(self, harness: HarnessConfig, now: float) -> str | None:
        """Returns its name, when there are `builders` to tell apart."""
        self._next_start = now + (LOGIN_SECONDS if harness.name in CLIS else _PROGRAM_SECONDS)
        if not self._builders:
            return None
        listed = (name for name in self._order if _bare(self._builders[name]) == _bare(harness))
        name = next(listed, f"{builder_names([harness])[0]} (fallback)")
        self._last_start[name] = now
        return name

    def stagger(self, now: float) -> float:
        """The engine spaces the launches too. Waiting here keeps a slot from holding an old champion meanwhile."""
        return max(0, self._next_start - now)


def builder_names(builders: Sequence[HarnessConfig]) -> list[str]:
    """As reports and the record call them: "codex gpt-5.5", and "codex gpt-5.5 #2" for another like it."""
    found = []
    seen: Counter[str] = Counter()
    for harness in builders:
        name = f"{harness.name} {harness.model}" if harness.model else harness.name
        seen[name] += 1
        found.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return found


def order_for_one_slot(builders: Sequence[str], recent: Sequence[tuple[str | None, bool]]) -> list[str]:
    """With one slot, in order of preference. `recent` has each judged round's builder, and whether it won."""
    last = recent[-1][0] if recent else None
    if last is None or last not in builders:
        return list(builders)
    has_lost_its_turn = list(recent[-LOSSES_IN_A_ROW:]) == [(last, False)] * LOSSES_IN_A_ROW
    first = builders.index(last) + 1 if has_lost_its_turn else builders.index(last)
    return [*builders[first:], *builders[:first]]


def _bare(harness: HarnessConfig) -> HarnessConfig:
    return harness.model_copy(update={"fallback": []})
