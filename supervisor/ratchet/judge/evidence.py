"""What a judge mode is given, and what it may answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from relay.supervisor.config.models import Config
from relay.supervisor.evaluate.results import CheckResult, Measurement, Score
from relay.supervisor.ratchet.record.lines import Comparison, GivenTask, Submission, TaskOutcome, Vote
from relay.supervisor.ratchet.record.tasks import Review

Side = Literal["champion", "challenger"]


@dataclass(frozen=True)
class Sample:
    """One run of the metric."""

    side: Side
    seed: int
    score: Score


@dataclass(frozen=True)
class Verified:
    """All the runs of one Verify command, as one result for each side."""

    challenger: CheckResult
    champion: CheckResult | None = None


@dataclass
class TaskEvidence:
    given: GivenTask
    gates: Mapping[str, str]
    """The Verify commands of the tasks that are done, each with its task's id."""
    is_unchanged: bool
    """The round changes nothing but the tick."""
    doubts: Sequence[str]
    """What it did to the tests that were there before."""
    runs: dict[str, Verified] = field(default_factory=dict)
    """By command."""
    review: Review | None = None


@dataclass(frozen=True)
class Evidence:
    """All that is known of a round that has passed the gates. It grows by one entry for each Need."""

    config: Config
    submission: Submission
    champion: Measurement
    challenger: Measurement
    champion_score: float | None = None
    """As the record has it."""
    is_elsewhere: bool = False
    """Scores come from another machine than the record's may have, so the champion's must be taken again."""
    samples: list[Sample] = field(default_factory=list)
    failed_captures: dict[Side, CheckResult | None] = field(default_factory=dict)
    """None for a side whose capture worked."""
    votes: list[Vote] = field(default_factory=list)
    task: TaskEvidence | None = None

    def scores(self, side: Side) -> list[Score]:
        return [sample.score for sample in self.samples if sample.side == side]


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


@dataclass(frozen=True)
class NeedScore:
    side: Side
    seed: int
    """It becomes RELAY_SEED."""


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


Need = NeedVerify | NeedReview | NeedScore | NeedCapture | NeedVote


def seed_for(commit: str, pair: int) -> int:
    """The same for both sides of a pair, and new for each pair and each round. It fits a signed 32-bit integer."""
    return (int(commit[:8], 16) + pair) % 2**31
