"""What a judge mode is given, and what it may answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from relay.supervisor.config.models import Config
from relay.supervisor.evaluate.results import CheckResult, ComparedResult, Measurement, Score
from relay.supervisor.gates.base import Loss
from relay.supervisor.ratchet.record.lines import Comparison, GivenTask, Submission, TaskOutcome, Vote
from relay.supervisor.ratchet.record.tasks import Review

Side = Literal["champion", "challenger"]


@dataclass(frozen=True)
class Verified:
    """All the runs of one Verify command, as one result for each side."""

    challenger: CheckResult
    champion: CheckResult | None = None


@dataclass(frozen=True)
class Decision:
    promoted: bool
    reason: str
    detail: str = ""
    """Output that shows why it lost."""
    score: Score | None = None
    """The challenger's, which it keeps if it becomes the champion."""
    champion_score: float | None = None
    """Only when the champion was measured afresh."""
    comparison: Comparison | None = None
    gap: str = ""
    warnings: tuple[str, ...] = ()
    task: TaskOutcome | None = None

    @classmethod
    def of(cls, loss: Loss) -> "Decision":
        return cls(False, loss.reason, loss.detail)

    def overruled(self, loss: "Decision") -> "Decision":
        """A loss that keeps the scores, and that nobody is advised to build on."""
        comparison = self.comparison and self.comparison.model_copy(update={"too_close": False})
        return replace(self, promoted=False, reason=loss.reason, detail=loss.detail, comparison=comparison, task=None)


@dataclass(frozen=True)
class TaskEvidence:
    given: GivenTask
    gates: Mapping[str, str]
    """The Verify commands of some of the tasks that are done, each with its task's id."""
    is_unchanged: bool
    """The round changes nothing but the tick."""
    doubts: Sequence[str]
    """What it did to the tests that were there before."""
    runs: Mapping[str, Verified] = field(default_factory=dict)
    """By command."""
    own_proof: Sequence[str] = ()
    """The scripts and tests that its Verify command runs, and that the round itself wrote or changed."""


@dataclass(frozen=True)
class Evidence:
    """All that is known of a round that has passed the gates. It grows by one entry for each Need."""

    config: Config
    submission: Submission
    champion: Measurement
    challenger: Measurement
    contest: Decision | None = None
    """What the metric says."""
    results: Sequence[ComparedResult] = ()
    """A suite's."""
    constraints: Sequence[ComparedResult] = ()
    """The hidden ones too, which no builder may learn."""
    warnings: Sequence[str] = ()
    failed_captures: Mapping[Side, CheckResult | None] = field(default_factory=dict)
    """None for a side whose capture worked."""
    votes: Sequence[Vote] = ()
    task: TaskEvidence | None = None
    signals: Sequence[str] = ()
    """Signs that its gain may not be real."""
    review: Review | None = None


@dataclass(frozen=True)
class NeedContest:
    pass


@dataclass(frozen=True)
class NeedCapture:
    side: Side


@dataclass(frozen=True)
class NeedVote:
    pass


@dataclass(frozen=True)
class NeedVerify:
    command: str
    is_proof: bool
    """It is the command of the round's own task, and not of one that is done."""


@dataclass(frozen=True)
class NeedReview:
    results: tuple[str, ...]
    """What the reviewer is told of the commands that were run."""


Need = NeedContest | NeedVerify | NeedReview | NeedCapture | NeedVote
"""The measure stage meets the first two, and the review stage the others."""
