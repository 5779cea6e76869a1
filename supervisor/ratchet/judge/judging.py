"""What the stages are lent, and what each hands to the next."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from relay.supervisor.budget.log import SessionLine
from relay.supervisor.evaluate.results import ComparedResult, Measurement, Score
from relay.supervisor.gates.base import GateResults
from relay.supervisor.ratchet.backlog import TickedTrees
from relay.supervisor.ratchet.judge.evidence import Decision, Evidence
from relay.supervisor.ratchet.judge.measure.sampler import Sample
from relay.supervisor.ratchet.record.lines import Champion, Submission, Verdict
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.session.engine import Engine

Beside = Callable[[Callable[[Engine], SessionLine]], AbstractContextManager[None]]
"""Runs a session in another slot while its block lasts, and waits for it."""


@dataclass(frozen=True)
class Judging:
    """What a slot lends to the round that it judges."""

    state: RunState
    engine: Engine
    ticked_trees: TickedTrees | None
    heard: Callable[[SessionLine], None]
    recheck: Callable[[], None]
    """Raises Stop for a fault in the record."""
    beside: Beside | None = None


@dataclass(frozen=True)
class MergedRound:
    submission: Submission
    """Its commit is on top of the base."""
    base: Champion
    """The champion, or a round that is expected to become it."""
    before: Measurement
    """The base's."""
    ahead: Sequence[Submission] = ()
    """The rounds in the base that were not promoted yet when this one joined the queue, oldest first."""

    @property
    def base_score(self) -> Score:
        """The ledger's stands in where the measurement has none."""
        score = self.before.score
        return score if score and score.value is not None else Score(value=self.base.score)


@dataclass(frozen=True)
class GatedRound:
    merged: MergedRound
    results: GateResults


@dataclass(frozen=True)
class MeasuredRound:
    merged: MergedRound
    evidence: Evidence
    decision: Decision | None
    """None leaves it to the panel or the reviewer."""
    samples: Sequence[Sample] = ()
    """Every run of the metric, on both sides."""

    @property
    def measurement(self) -> Measurement:
        """What a round on top of this one is held against."""
        own = self.evidence.challenger  # A rework has its score before its reviewer decides.
        return own.model_copy(update={"score": self.decision.score}) if self.decision else own


@dataclass(frozen=True)
class ReviewedRound:
    merged: MergedRound
    evidence: Evidence
    decision: Decision


@dataclass(frozen=True)
class JudgedRound:
    """A verdict that is not in the record yet."""

    verdict: Verdict
    measurement: Measurement
    has_run_commands: bool
    hidden_constraints: Sequence[ComparedResult] = ()
