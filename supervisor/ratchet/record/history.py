"""What the ledger's lines add up to."""

from collections import Counter, deque
from typing import Any

from relay.supervisor.ratchet.record.lines import (
    Baseline,
    Champion,
    Line,
    NoChange,
    Revision,
    Submission,
    Verdict,
    parse,
)
from relay.supervisor.ratchet.record.remarks import Remarks
from relay.supervisor.ratchet.record.tasks import TaskRounds
from relay.supervisor.store.inbox import NoteRequest, RetryRequest, UserRequest
from relay.supervisor.store.numbering import Numbering

RECENT_ROUNDS = 6
_SYNCED = " with a merge from upstream"


class History:
    """The ledger, folded. Only a backlog's tasks, the remarks and the user's requests make it grow with the run."""

    def __init__(self) -> None:
        self.bar: Baseline | None = None
        """The line that set the frozen things now in force."""
        self.start: Baseline | None = None
        self.champions: deque[Champion] = deque(maxlen=20)
        self.champion_name = "round 0"
        """For sentences. A commit that the user brought in is no round."""
        self.amended_after: int | None = None
        """How many rounds there were at the last amendment."""
        self.numbers = Numbering()
        self.rounds_without_promotion = 0
        self.waiting: dict[int, Submission] = {}
        """The rounds that have no verdict yet, oldest first. A revision has replaced the commit."""
        self.conflicts: dict[int, tuple[Submission, Verdict]] = {}
        """The rounds that did not merge, and that no builder has answered yet."""
        self.recent: deque[tuple[Submission, Verdict]] = deque(maxlen=RECENT_ROUNDS)
        self.last_loss: Submission | None = None
        self.last_submission: Submission | NoChange | None = None
        self.last_notes: Submission | NoChange | None = None
        self.gap = ""
        self.tasks = TaskRounds()
        self.remarks = Remarks()
        self.user_notes: dict[str, str] = {}
        """By id, oldest first, whether or not a builder has read them."""
        self.recorded_requests: set[str] = set()
        self.rounds_by_builder: Counter[str | None] = Counter()
        self.wins_by_builder: Counter[str | None] = Counter()

    @property
    def champion(self) -> Champion:
        return self.champions[-1]

    @property
    def rounds(self) -> int:
        return len(self.numbers)

    @property
    def pending(self) -> Submission | None:
        """The round that has waited longest for its verdict."""
        return next(iter(self.waiting.values()), None)

    @property
    def run(self) -> str:
        assert self.start
        return self.start.run

    def validate(self, data: dict[str, Any]) -> Line:
        """Raises ValueError for a line that cannot come next."""
        if (self.start is None) != (data.get("kind") == "start"):
            raise ValueError("is out of order: a ledger opens with its one start line")
        if data.get("kind") == "round" and not self._is_due(data):
            raise ValueError(f"is out of order: round {self.numbers.next()} was due")
        line = parse(data)
        if isinstance(line, Verdict | Revision):
            waiting = self.waiting.get(line.round)
            if not waiting or (isinstance(line, Verdict) and line.commit != waiting.commit):
                raise ValueError(f"is out of order: round {line.round} was not waiting for a verdict")
        return line

    def _is_due(self, data: dict[str, Any]) -> bool:
        """Builders that work side by side submit in any order. A second submit repeats its round's number."""
        number = data.get("round")
        if not isinstance(number, int):
            return False
        if number in self.waiting:
            return True
        return number == self.numbers.next() if data.get("slot") is None else self.numbers.can_add(number)

    def take(self, data: dict[str, Any]) -> None:
        line = self.validate(data)
        if isinstance(line, Baseline):
            self._set_baseline(line)
        elif isinstance(line, Verdict):
            self._judge(line)
        elif isinstance(line, UserRequest):
            self.recorded_requests.add(line.id)
            self.heed(line)
        elif isinstance(line, Revision):
            revised = line.model_dump(include={"commit", "tree", "base"})
            self.waiting[line.round] = self.waiting[line.round].model_copy(update=revised)
        else:
            self.conflicts.pop(line.resolves or 0, None)
            self.last_submission = line
            self.last_notes = line if line.handover else self.last_notes
            if isinstance(line, Submission):
                self.waiting[line.round] = line
                self.numbers.add(line.round)
            else:
                self.remarks.take_no_change(line)

    def heed(self, request: UserRequest) -> None:
        """What a request changes by being made. Heeding it a second time changes nothing more."""
        if isinstance(request, NoteRequest):
            self.user_notes[request.id] = request.text
        elif isinstance(request, RetryRequest):
            self.tasks.retries[request.key] = request

    def _set_baseline(self, line: Baseline) -> None:
        if line.kind == "amend" and line.branch:  # `relay sync` merged it in.
            self.champion_name = self.champion_name.removesuffix(_SYNCED) + _SYNCED
        elif self.champions and line.commit != self.champion.commit:
            self.champion_name = "an adopted version"
        self.amended_after = self.rounds if self.start else None
        self.bar, self.start = line, self.start or line
        self.champions.append(Champion(line.round, line.commit, line.tree, line.score, line.passed, line.total))
        self.rounds_without_promotion, self.gap = 0, ""

    def _judge(self, line: Verdict) -> None:
        judged = self.waiting.pop(line.round)
        self.rounds_by_builder[judged.builder] += 1
        if line.promoted:
            self.wins_by_builder[judged.builder] += 1
            tree = judged.tree
            self.champions.append(Champion(line.round, line.commit, tree, line.score, line.passed, line.total))
            self.champion_name = f"round {line.round}"
            self.rounds_without_promotion, self.gap = 0, line.gap
        elif line.conflicts:
            self.conflicts[line.round] = judged, line
        else:
            self.rounds_without_promotion += 1
            self.last_loss, self.gap = judged, line.gap or self.gap
        self.recent.append((judged, line))
        self.tasks.take(judged, line)
        self.remarks.take_verdict(judged, line)
