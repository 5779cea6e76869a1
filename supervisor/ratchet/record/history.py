"""What the ledger's lines add up to."""

from collections import deque
from typing import Any

from relay.supervisor.ratchet.record.lines import Baseline, Champion, Line, NoChange, Submission, Verdict, parse

RECENT_ROUNDS = 6


class History:
    """The ledger, folded. Its size does not grow with the run."""

    def __init__(self) -> None:
        self.bar: Baseline | None = None
        """The line that set the frozen things now in force."""
        self.start: Baseline | None = None
        self.champions: deque[Champion] = deque(maxlen=20)
        self.rounds = 0
        self.rounds_without_promotion = 0
        self.pending: Submission | None = None
        self.pending_commits: set[str] = set()
        self.recent: deque[tuple[Submission, Verdict]] = deque(maxlen=RECENT_ROUNDS)
        self.last_loss: Submission | None = None
        self.last_submission: Submission | NoChange | None = None
        self.last_notes: Submission | NoChange | None = None
        self.gap = ""

    @property
    def champion(self) -> Champion:
        return self.champions[-1]

    @property
    def run(self) -> str:
        assert self.start
        return self.start.run

    def validate(self, data: dict[str, Any]) -> Line:
        """Raises ValueError for a line that cannot come next."""
        if (self.start is None) != (data.get("kind") == "start"):
            raise ValueError("is out of order: a ledger opens with its one start line")
        due = self.rounds + (self.pending is None)
        if data.get("kind") == "round" and data.get("round") != due:
            raise ValueError(f"is out of order: round {due} was due")
        line = parse(data)
        if isinstance(line, Verdict) and not (self.pending and (line.round, line.commit) == (due, self.pending.commit)):
            raise ValueError(f"is out of order: round {line.round} was not waiting for a verdict")
        return line

    def take(self, data: dict[str, Any]) -> None:
        line = self.validate(data)
        if isinstance(line, Baseline):
            self._set_baseline(line)
        elif isinstance(line, Verdict):
            self._judge(line)
        else:
            self.last_submission = line
            self.last_notes = line if line.handover else self.last_notes
            if isinstance(line, Submission):
                self.pending, self.rounds = line, line.round
                self.pending_commits.add(line.commit)

    def _set_baseline(self, line: Baseline) -> None:
        self.bar, self.start = line, self.start or line
        self.champions.append(Champion(line.round, line.commit, line.tree, line.score, line.passed, line.total))
        self.rounds_without_promotion, self.gap = 0, ""

    def _judge(self, line: Verdict) -> None:
        assert self.pending
        if line.promoted:
            tree = self.pending.tree
            self.champions.append(Champion(line.round, line.commit, tree, line.score, line.passed, line.total))
            self.rounds_without_promotion, self.gap = 0, line.gap
        else:
            self.rounds_without_promotion += 1
            self.last_loss, self.gap = self.pending, line.gap or self.gap
        self.recent.append((self.pending, line))
        self.pending, self.pending_commits = None, set()
