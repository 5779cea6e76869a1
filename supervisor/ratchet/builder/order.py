"""What one builder's session is to do. It is settled before the session starts, so no two slots get the same."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.ratchet.backlog import TaskBriefing, next_briefing
from relay.supervisor.ratchet.record import notes
from relay.supervisor.ratchet.state import RunState


@dataclass(frozen=True)
class Order:
    session: int
    round: int
    harness: HarnessConfig
    notes: Mapping[str, str]
    """The user's, by name."""
    slot: int | None = None
    """Only when several builders work at once."""
    builder: str | None = None
    """The name of its entry in `builders`."""
    resolves: int | None = None
    """A round whose work did not merge onto the champion."""
    task: TaskBriefing | None = None
    deadline: float | None = None
    """In seconds, for a session in a job, which may have less time than the usual one."""


def tasks_of(orders: Collection[Order]) -> list[str]:
    """Their keys."""
    return [order.task.given.key for order in orders if order.task]


def next_order(state: RunState, session: int, harness: HarnessConfig, live: Collection[Order] = ()) -> Order:
    """`live` are the orders that other slots are at work on."""
    history, last = state.history, state.sessions.last_builder
    given = [*(last[1].notes if last else ()), *(name for other in live for name in other.notes)]
    taken = {other.resolves for other in live}
    conflicts = [number for number in history.conflicts if number not in taken]
    if task := next_briefing(state.tasks, tasks_of(live)) if state.tasks else None:
        conflicts = [n for n in conflicts if (built := history.conflicts[n][0].task) and built.key == task.given.key]
    return Order(
        session=session,
        round=history.numbers.next({other.round for other in live}),
        harness=harness,
        notes=notes.waiting(state.paths, given),
        resolves=next(iter(conflicts), None),
        task=task,
    )


def planned_order(state: RunState) -> Order:
    """The next one, for a preview. Nothing is reserved."""
    return next_order(state, state.account.totals.numbers.next(), state.config.builder_harnesses[0])
