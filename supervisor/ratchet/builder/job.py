"""What a builder's session is to do, settled in three steps.

The scheduler makes a `RoundPlan`, so that no two slots get the same work. Once a machine is at hand, a `StartingPoint`
is read from the record in one instant. The clone, the prompt and the ticket come from that, and make the `BuildJob`.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from relay.supervisor.budget.reservations import Lease
from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.evaluate.results import Measurement
from relay.supervisor.ratchet import stops
from relay.supervisor.ratchet.backlog import TaskBriefing
from relay.supervisor.ratchet.builder import handover
from relay.supervisor.ratchet.builder.in_session.assignment import Assignment
from relay.supervisor.ratchet.builder.tools import RunTools
from relay.supervisor.ratchet.judge import ungated
from relay.supervisor.ratchet.record.history import History
from relay.supervisor.ratchet.record.lines import Submission, Verdict
from relay.supervisor.ratchet.record.measurements import Measurements
from relay.supervisor.ratchet.record.sessions import BUILDER
from relay.supervisor.ratchet.record.wins import Win, outcomes
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.session.engine import Engine
from relay.supervisor.session.spec import Outcome, SessionSpec
from relay.supervisor.store.inbox import ReworkRequest

_FIRST_HANDOVER = "# Handover\n\nThis is the first round. The champion is round 0: the project as the user left it.\n"


@dataclass(frozen=True)
class RoundPlan:
    session: int
    round: int
    harness: HarnessConfig
    notes: Mapping[str, str]
    """The user's, by name."""
    slot: int = 0
    builder: str | None = None
    """The name of its entry in `builders`."""
    resolves: int | None = None
    """A round whose work did not merge onto the champion."""
    task: TaskBriefing | None = None
    rework: ReworkRequest | None = None


@dataclass(frozen=True)
class ReworkBriefing:
    request: ReworkRequest
    earlier: Win
    losses: Sequence[Verdict]
    """Of the attempts so far."""


def has_work(state: RunState, live: Collection[RoundPlan]) -> bool:
    """Whether there is something for one more builder. The caller holds the record's lock."""
    if _next_rework(state.history, live):
        return True
    if state.history.open_reworks and stops.target(state):
        return False
    if state.tasks:
        return bool(state.tasks.next_task(_tasks_taken(state.history, live)))
    return not stops.is_on_a_plateau(state) or bool(_free_conflicts(state.history, live))


def _next_rework(history: History, live: Collection[RoundPlan]) -> ReworkRequest | None:
    """Two requests about one round are met one after the other, since they would change the same lines."""
    in_work = [*(plan.rework for plan in live), *(one.rework for one in history.waiting.values())]
    taken = {one.round for one in in_work if one}
    return next((one for one in history.open_reworks if one.round not in taken), None)


def _free_conflicts(history: History, live: Collection[RoundPlan]) -> list[int]:
    """Those whose files nobody is resolving. A second resolution of one file would only conflict with the first."""
    paths = {number: verdict.conflicts or [] for number, (_, verdict) in history.conflicts.items()}
    taken = set().union(*history.resolving.values(), *(paths.get(plan.resolves or 0, []) for plan in live))
    return [number for number, own in paths.items() if taken.isdisjoint(own)]


def _tasks_taken(history: History, live: Collection[RoundPlan]) -> list[str]:
    """The keys of those with a builder, and of those whose conflict must wait for another's."""
    free = _free_conflicts(history, live)
    waiting = [one.task for number, (one, _) in history.conflicts.items() if one.task and number not in free]
    return [task.key for task in (*waiting, *(plan.task.given for plan in live if plan.task))]


def plan_round(state: RunState, session: int, harness: HarnessConfig, live: Collection[RoundPlan] = ()) -> RoundPlan:
    """`live` are the plans that other slots are at work on. The caller holds the record's lock."""
    history = state.history
    given = state.sessions.used_notes.union(*(other.notes for other in live))
    rework = _next_rework(history, live)
    conflicts = [] if rework else _free_conflicts(history, live)
    if task := state.tasks.next_briefing(_tasks_taken(history, live)) if state.tasks and not rework else None:
        conflicts = [n for n in conflicts if (built := history.conflicts[n][0].task) and built.key == task.given.key]
    return RoundPlan(
        session=session,
        round=history.numbers.next({other.round for other in live}),
        harness=harness,
        notes={name: text for name, text in history.user_notes.items() if name not in given},
        resolves=next(iter(conflicts), None),
        task=task,
        rework=rework,
    )


@dataclass(frozen=True)
class StartingPoint:
    """All that a job takes from the record. The defaults describe a run that has not started, for a preview."""

    deadline: float
    """The usual one, in seconds."""
    champion: str = ""
    champion_tree: str = ""
    measurement: Measurement | None = None
    handover: str = _FIRST_HANDOVER
    last_notes: str = ""
    refused_work: str = ""
    rework: ReworkBriefing | None = None
    conflict: tuple[Submission, Verdict] | None = None
    resumable: str | None = None
    """The commit that `relay round resume` brings back."""
    rounds: int = 0
    ledger_lines: int = 1
    ledger_offset: int = 0

    @classmethod
    def read(cls, state: RunState, plan: RoundPlan) -> "StartingPoint":
        history, sessions, ledger = state.history, state.sessions, state.ledger
        if not history.start:
            return cls(state.account.deadline(BUILDER))
        with ledger.champion_lock:
            recorded = Measurements(state.paths, state.config).read(history.champion.commit)
            measurement = recorded.measurement if recorded else None
            failing = ungated.failing(measurement)
            reworked = outcomes(state.paths).wins[plan.rework.round] if plan.rework else None
            with state.lock:
                earlier, rework = handover.resumable(history, sessions, plan.resolves), None
                resumable = earlier[1] if earlier else None
                if plan.rework and reworked:
                    rework = ReworkBriefing(plan.rework, reworked, [*history.rework_losses.get(plan.rework.id, ())])
                    resumable = rework.losses[-1].commit if rework.losses else None
                return cls(
                    deadline=state.account.deadline(BUILDER),
                    champion=history.champion.commit,
                    champion_tree=history.champion.tree,
                    measurement=measurement,
                    handover=handover.render(history, sessions, failing),
                    last_notes=history.last_notes.handover if history.last_notes else "",
                    refused_work=history.refused_work,
                    conflict=history.conflicts.get(plan.resolves or 0),
                    resumable=resumable,
                    rework=rework,
                    rounds=history.rounds,
                    ledger_lines=ledger.follower.count,
                    ledger_offset=ledger.follower.offset,
                )


@dataclass(frozen=True)
class BuildJob:
    """One builder's session. No part of it is read from the record again."""

    spec: SessionSpec
    """The harness, the prompt and the deadline, with what the ticket keeps for a recovery."""
    assignment: Assignment
    """The champion, the round and the task, as `relay round` is told them."""
    lease: Lease
    tools: RunTools


class BuildExecutor(Protocol):
    """Where a slot's jobs run. Its methods are called in this order."""

    def with_machine(self, engine: Engine, harness: HarnessConfig, work: Callable[[], Outcome]) -> Outcome:
        """Get a machine, and call `work`, which takes the next four steps. It may be called again on another."""

    def prepare(self, engine: Engine, champion: str) -> None:
        """Make the clone hold this commit and its setup."""

    def carry_on(self, assignment: Assignment) -> str | None:
        """Put the resumable work into the clone, unless it conflicts. Returns the tree that results."""

    def deadline(self, usual: float) -> float:
        """How many seconds the session can have there."""

    def run(self, engine: Engine, job: BuildJob, attend: Callable[[], None]) -> Outcome:
        """`attend` takes in what the session has left in its outbox. It may be slow, and the caps hold meanwhile."""
