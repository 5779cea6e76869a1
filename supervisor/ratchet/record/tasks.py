"""What the lines of each ledger add up to, by task. Session numbers put the two in one order."""

from collections import defaultdict
from collections.abc import Set
from dataclasses import dataclass

from pydantic import Field

from relay.supervisor.budget.log import SessionLine
from relay.supervisor.budget.spend import Cost
from relay.supervisor.ratchet.record.lines import Proof, Submission, UndoneTask, Verdict, Verification
from relay.supervisor.store.inbox import RetryRequest
from relay.supervisor.store.model import Model


class Review(Model):
    done: bool
    gap: str = ""
    notes: list[str] = Field(default_factory=list)
    """For the user."""


class FoundTask(Model):
    title: str
    text: str = ""
    verify: str = ""


class TesterReport(Model):
    """In the line of a tester's session."""

    commit: str
    """The champion that it tried."""
    tasks: list[FoundTask] = Field(default_factory=list)
    """With none, it is satisfied."""
    notes: list[str] = Field(default_factory=list)
    """For the user."""


class TaskWork(Model):
    """In the line of a builder's or a reviewer's session."""

    key: str
    fell_short: bool = False
    """The builder had its chance and submitted nothing."""
    question: str = ""
    """What the builder needs from the user."""
    review: Review | None = None


@dataclass(frozen=True)
class Attempt:
    """One that fell short."""

    session: int
    round: int | None
    """None when nothing was submitted."""
    commit: str | None
    reason: str
    detail: str = ""
    notes: str = ""
    question: str = ""
    carry_on: bool = False


@dataclass(frozen=True)
class DoneTask:
    id: str
    title: str
    session: int
    commit: str
    proof: Proof | None
    verify: str
    round: int
    text: str = ""
    section: str = ""


class TaskRounds:
    def __init__(self) -> None:
        self.done: dict[str, DoneTask] = {}
        self.gone: dict[str, DoneTask] = {}
        """Those that were done, and whose work the champion no longer holds."""
        self.dropped: dict[str, str] = {}
        """The user's reason, for each of those that `relay drop` took out and that has not been retried."""
        self.undone: dict[str, UndoneTask] = {}
        """Those of `done` whose Verify command failed when all were last run."""
        self.verified: tuple[str, str] | None = None
        """The champion at that time, and the digest of what was run."""
        self.attempts: dict[str, list[Attempt]] = {}
        """Only of tasks that are not done."""
        self.retries: dict[str, RetryRequest] = {}
        """The last of each task."""

    def take(self, one: Submission, verdict: Verdict) -> None:
        """A verdict with no outcome is about something else, such as a conflict, and uses up no attempt."""
        task, outcome = one.task, verdict.task
        if not (task and outcome):
            return
        if verdict.promoted:
            self.finish(one, outcome.proof)
        else:
            said = verdict.reason, verdict.detail, one.handover
            attempt = Attempt(one.session, one.round, one.commit, *said, carry_on=outcome.carry_on)
            self.attempts.setdefault(task.key, []).append(attempt)

    def finish(self, one: Submission, proof: Proof | None) -> None:
        if task := one.task:
            self.done[task.key] = DoneTask(
                task.id, task.title, one.session, one.commit, proof, task.verify, one.round, task.text, task.section
            )
            for open_tasks in (self.attempts, self.gone, self.dropped, self.undone):
                open_tasks.pop(task.key, None)

    def take_verification(self, line: Verification) -> None:
        self.undone, self.verified = {one.key: one for one in line.undone}, (line.commit, line.claims)

    def follow(self, gone: Set[int]) -> None:
        """A task is done for as long as the champion holds its round."""
        every = self.gone | self.done
        self.done = {key: one for key, one in every.items() if one.round not in gone}
        self.gone = {key: one for key, one in every.items() if one.round in gone}
        self.dropped = {key: reason for key, reason in self.dropped.items() if key in self.gone}


class TaskSessions:
    def __init__(self) -> None:
        self.attempts: dict[str, list[Attempt]] = {}
        self.interrupted: dict[str, Attempt] = {}
        """The work of the last session that was cut short through no fault of its own."""
        self.costs: dict[str, Cost] = defaultdict(Cost)
        self.empty_in_a_row = 0
        self.reports: list[TesterReport] = []

    def take(self, line: SessionLine, work: TaskWork, unsubmitted: str | None) -> None:
        self.costs[work.key] += Cost(line.tokens.total, line.cost_usd or 0, line.wall_ms / 1000)
        attempt = Attempt(line.session, None, unsubmitted, line.ending, question=work.question, carry_on=True)
        if work.fell_short or work.question:
            self.attempts.setdefault(work.key, []).append(attempt)
        elif unsubmitted and not line.worked:
            self.interrupted[work.key] = attempt
        if work.fell_short or line.worked:
            self.empty_in_a_row = self.empty_in_a_row + 1 if work.fell_short else 0
