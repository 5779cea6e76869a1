"""ledger.jsonl: its lines, and the state that they add up to."""

from collections import deque
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from relay.supervisor.store.model import Model
from relay.supervisor.text import timestamp

ObjectId = Annotated[str, Field(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$")]
RECENT_ROUNDS = 6


class Vote(Model):
    seat: int
    challenger_side: Literal["A", "B"]
    winner: Literal["A", "B", "tie"]
    gap: str

    @property
    def for_challenger(self) -> bool:
        return self.winner == self.challenger_side


class Measured(Model):
    at: str
    round: int
    commit: ObjectId
    score: float | None = None
    passed: int | None = None
    total: int | None = None


class Baseline(Measured):
    """`start` makes round 0 the champion. `amend` changes the frozen things, the champion, or both."""

    kind: Literal["start", "amend"]
    run: str = Field(pattern=r"^[0-9a-z-]+$")
    tree: ObjectId
    frozen: dict[str, str]
    branch: str | None = None
    """The user's, at the start."""
    summary: str


class Submission(Model):
    kind: Literal["round"]
    at: str
    round: int
    session: int
    commit: ObjectId
    tree: ObjectId
    summary: str
    handover: str = ""
    promote: bool = False


class NoChange(Model):
    kind: Literal["no_change"]
    at: str
    session: int
    summary: str
    handover: str = ""


class Verdict(Measured):
    kind: Literal["verdict"] = "verdict"
    promoted: bool
    reason: str
    against: ObjectId
    """The champion that it was judged against."""
    champion_score: float | None = None
    detail: str = ""
    """Output that shows why it lost. Never a sealed check's."""
    gap: str = ""
    votes: list[Vote] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)

    @classmethod
    def unjudged(cls, one: Submission, champion: "Champion", why: str) -> "Verdict":
        reason = f"not judged: {why}"
        return cls(
            at=timestamp(), round=one.round, commit=one.commit, against=champion.commit, promoted=False, reason=reason
        )


Line = Baseline | Submission | NoChange | Verdict
_KINDS: dict[str, type[Line]] = {
    "start": Baseline,
    "amend": Baseline,
    "round": Submission,
    "no_change": NoChange,
    "verdict": Verdict,
}


def parse(data: dict[str, Any]) -> Line:
    kind = data.get("kind")
    if not isinstance(kind, str) or kind not in _KINDS:
        raise ValueError("is invalid: its kind is unknown")
    return _KINDS[kind].model_validate(data)


@dataclass(frozen=True)
class Champion:
    round: int
    commit: str
    tree: str
    score: float | None
    passed: int | None
    total: int | None

    @property
    def identity(self) -> dict[str, object]:
        """What champion.json holds."""
        return {"round": self.round, "commit": self.commit, "tree": self.tree}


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
