"""What the ratchet adds to a line of relay.jsonl, and what it remembers of those lines."""

from collections import deque
from dataclasses import dataclass

from pydantic import Field

from relay.supervisor.budget.log import SessionLine
from relay.supervisor.config.models import MAX_SLOTS
from relay.supervisor.ratchet.record.lines import ObjectId, Vote
from relay.supervisor.ratchet.record.tasks import Review, TaskSessions, TaskWork, TesterReport
from relay.supervisor.store.model import Model

BUILDER = "builder"
JUDGE = "judge"
REVIEWER = "reviewer"
TESTER = "tester"


class RoundFields(Model):
    round_start: int
    """Rounds in the ledger when the session began."""
    round_end: int
    round: int
    """The round that it worked on or judged."""
    unsubmitted: ObjectId | None = None
    notes: list[str] = Field(default_factory=list)
    """The user's notes that it used up."""
    brief: str | None = None
    """A digest of the brief when it ended."""
    caps: dict[str, float | None] | None = None
    """The caps in relay.json when it ended."""
    slot: int | None = None
    builder: str | None = None
    """Which of `builders` it ran on."""
    ballot: str | None = None
    """Names the challenger and the bar that a vote or a review is about."""
    vote: Vote | None = None
    review: Review | None = None
    """That of a task is in `task` instead."""
    task: TaskWork | None = None
    acceptance: TesterReport | None = None


@dataclass
class BuilderSpend:
    tokens: int = 0
    usd: float | None = None


class Sessions:
    """Of a fixed size however long the run, apart from a backlog's tasks and the user's notes."""

    def __init__(self) -> None:
        self.recent: deque[SessionLine] = deque(maxlen=5)
        self.warnings: deque[tuple[str, str]] = deque(maxlen=8)
        self.last_builder: tuple[SessionLine, RoundFields] | None = None
        self.unsubmitted: tuple[int, str] | None = None
        """The session and the commit."""
        self.tasks = TaskSessions()
        self.used_notes: set[str] = set()
        self.spend_by_builder: dict[str, BuilderSpend] = {}
        self._votes: dict[str | None, list[Vote]] = {}
        """Of the latest ballots, since several rounds may be judged at once."""
        self._reviews: deque[tuple[str | None, Review]] = deque(maxlen=2 * MAX_SLOTS)

    def take(self, line: SessionLine) -> None:
        fields = RoundFields.model_validate(line.model_extra)
        self.recent.append(line)
        self.used_notes.update(fields.notes)
        self.warnings.extend((line.ended_at, f"session {line.session}: {warning}") for warning in line.warnings)
        if line.role == BUILDER:
            self.last_builder = line, fields
        if fields.unsubmitted:
            self.unsubmitted = line.session, fields.unsubmitted
        if fields.task:
            self.tasks.take(line, fields.task, fields.unsubmitted)
        if review := fields.task.review if fields.task else fields.review:
            self._reviews.append((fields.ballot, review))
        if fields.acceptance:
            self.tasks.reports.append(fields.acceptance)
        if fields.vote:
            self._votes[fields.ballot] = [*self._votes.pop(fields.ballot, []), fields.vote]
            if len(self._votes) > MAX_SLOTS:
                del self._votes[next(iter(self._votes))]
        if fields.builder:
            spent = self.spend_by_builder.setdefault(fields.builder, BuilderSpend())
            spent.tokens += line.tokens.total
            if line.cost_usd is not None:
                spent.usd = (spent.usd or 0) + line.cost_usd

    def review_on(self, ballot: str) -> Review | None:
        return dict(self._reviews.copy()).get(ballot)

    def votes_on(self, ballot: str | None) -> list[Vote]:
        return self._votes.get(ballot, [])
