"""The lines of ledger.jsonl."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from relay.supervisor.config.models import CheckConfig
from relay.supervisor.evaluate.results import ComparedResult
from relay.supervisor.store.inbox import (
    AcceptRequest,
    DropRequest,
    NoteRequest,
    RetryRequest,
    ReworkRequest,
    StopRequest,
    UserRequest,
)
from relay.supervisor.store.model import Model
from relay.supervisor.text import one_line, timestamp

ObjectId = Annotated[str, Field(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$")]
SEATS = 4
Proof = Literal["verify", "review", "user"]


class GivenTask(Model):
    """A task as its builder got it. The round is judged by this, with the Verify command that the list has by then."""

    id: str
    key: str
    title: str
    text: str
    section: str = ""
    verify: str = ""
    rules: str = ""
    """What the list says above its first task."""


class TaskOutcome(Model):
    """In a verdict."""

    proof: Proof | None = None
    """What showed the task to be done."""
    carry_on: bool = False
    """It fell short and harmed nothing, so the next attempt starts from its work."""


class Vote(Model):
    seat: int
    challenger_side: Literal["A", "B"]
    winner: Literal["A", "B", "tie"]
    gap: str
    met: list[Literal["A", "B"]] = Field(default_factory=list)
    """The sides that meet every criterion."""

    @property
    def for_challenger(self) -> bool:
        return self.winner == self.challenger_side

    def finds_met(self, *, by_challenger: bool) -> bool:
        return any((side == self.challenger_side) == by_challenger for side in self.met)


class Gain(Model):
    """A noisy metric's gain with its 95% interval, as shares of the champion's score. Below zero is a loss."""

    share: float
    low: float
    high: float


class Comparison(Model):
    """The runs of the metric that a verdict rests on."""

    champion: list[float]
    challenger: list[float]
    unit: str = ""
    gain: Gain | None = None
    too_close: bool = False


class Measured(Model):
    at: str
    round: int
    commit: ObjectId
    score: float | None = None
    passed: int | None = None
    total: int | None = None
    results: list[ComparedResult] = Field(default_factory=list)
    """A suite's against the champion's before it, and last their geometric mean."""
    constraints: list[ComparedResult] = Field(default_factory=list)
    """Each against its best champion's. Never a hidden one."""


class Baseline(Measured):
    """`start` makes round 0 the champion. `amend` changes the frozen things, the champion, or both."""

    kind: Literal["start", "amend"]
    run: str = Field(pattern=r"^[0-9a-z-]+$")
    tree: ObjectId
    frozen: dict[str, str]
    branch: str | None = None
    """The user's, at the start."""
    max_repeats: int | None = None
    """What that setting came to. Version 0.1 left it out."""
    summary: str
    gone: list[int] | None = None
    """Every won round whose work this commit does not hold. The first releases left it out."""
    taken: list[int] = Field(default_factory=list)
    """The lost rounds that came in with it."""


class BuilderWords(Model):
    """What a builder says beside its summary and its handover. No reviewer or judge hears any of it."""

    caveats: list[str] = Field(default_factory=list)
    """What the user should know before merging this work."""
    follow_ups: list[str] = Field(default_factory=list)
    """Work that it saw and left for the user to decide on."""
    lessons: list[str] = Field(default_factory=list)
    """For all later builders."""


class Submission(BuilderWords):
    kind: Literal["round"]
    at: str
    round: int
    session: int
    commit: ObjectId
    tree: ObjectId
    summary: str
    handover: str = ""
    promote: bool = False
    base: ObjectId | None = None
    """The champion that its commit is on top of. The first release left it out: the champion could not move."""
    slot: int | None = None
    """Only when several builders work at once."""
    builder: str | None = None
    """Which of `builders` made it."""
    resolves: int | None = None
    """The round whose conflict its session was given to resolve."""
    task: GivenTask | None = None
    rework: ReworkRequest | None = None
    """The request that it answers."""
    unfinished: bool | None = None
    """Its builder says that the task is not done, so it is kept and not judged."""


class Revision(Model):
    """A commit that Relay made from a waiting round's, and that is judged in its place."""

    kind: Literal["revision"] = "revision"
    at: str
    round: int
    commit: ObjectId
    tree: ObjectId
    base: ObjectId
    """The champion that it is on top of."""


class NoChange(BuilderWords):
    kind: Literal["no_change"]
    at: str
    session: int
    summary: str
    handover: str = ""
    resolves: int | None = None
    rework: ReworkRequest | None = None


class Verdict(Measured):
    kind: Literal["verdict"] = "verdict"
    promoted: bool
    reason: str
    against: ObjectId
    """The champion that it was judged against."""
    champion_score: float | None = None
    comparison: Comparison | None = None
    detail: str = ""
    """Output that shows why it lost. Never a sealed check's."""
    gap: str = ""
    votes: list[Vote] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    """The reviewer's, for the user."""
    signals: list[str] = Field(default_factory=list)
    """Those of the warnings which are signs that its gain may not be real."""
    conflicts: list[str] | None = None
    """The paths that kept it from merging onto a newer champion. That is no loss: a builder resolves them."""
    task: TaskOutcome | None = None

    @property
    def outcome(self) -> str:
        if self.is_too_close:
            return "did not win"
        return "won" if self.promoted else "did not merge" if self.conflicts else "lost"

    @property
    def kept(self) -> str:
        """The commit that the next round builds on."""
        return self.commit if self.promoted else self.against

    @property
    def finds_criteria_met(self) -> bool:
        """Of that commit, by every seat of the panel."""
        return sum(vote.finds_met(by_challenger=self.promoted) for vote in self.votes) == SEATS

    @property
    def is_too_close(self) -> bool:
        return self.comparison is not None and self.comparison.too_close

    @classmethod
    def unjudged(cls, one: Submission, champion: "Champion", why: str) -> "Verdict":
        reason = f"not judged: {why}"
        return cls(
            at=timestamp(), round=one.round, commit=one.commit, against=champion.commit, promoted=False, reason=reason
        )


class Overruling(Measured):
    """What came of a request to drop or accept. Its commit is the champion afterwards."""

    kind: Literal["overruling"] = "overruling"
    request: str
    action: Literal["drop", "accept"]
    rounds: list[int] = Field(min_length=1)
    summary: str
    """What the first of them said that it changed."""
    reason: str = ""
    """The user's."""
    tree: ObjectId
    against: ObjectId
    """The champion before."""
    refusal: str = ""
    """Why nothing was changed."""
    detail: str = ""
    warnings: list[str] = Field(default_factory=list)
    accepted: Submission | None = None
    """Only if it was built for a task or a rework, which is then done."""

    @property
    def sentence(self) -> str:
        subject = f'Round {self.rounds[0]} ("{one_line(self.summary, 80)}")'
        done = "dropped" if self.action == "drop" else "accepted"
        if self.refusal:
            return f"{subject} is not {done}, and nothing was changed. {self.refusal}"
        return f"{subject} is {done}" + (", with its rework." if self.rounds[1:] else ".")


class UndoneTask(Model):
    """One that was done, and is open again."""

    key: str
    round: int
    """That had done it."""
    reason: str
    detail: str = ""
    needs_user: bool = False
    """Its command fails even where it used to pass."""


class Verification(Model):
    """The Verify command of every finished task has run on the champion. Its commit is the champion afterwards."""

    kind: Literal["verification"] = "verification"
    at: str
    round: int
    """The champion's."""
    commit: ObjectId
    tree: ObjectId
    against: ObjectId
    """The champion before. It differs only if ticks had to be corrected."""
    claims: str
    """A digest of the tasks and their commands."""
    undone: list[UndoneTask]


class Detection(Model):
    """All that `detect` has found so far."""

    kind: Literal["detection"] = "detection"
    at: str
    round: int
    commit: ObjectId
    """The champion that it was read from."""
    setup: str | None
    checks: dict[str, CheckConfig]
    """By stack. Each stays as it was first found."""


Line = Baseline | Detection | Submission | Revision | NoChange | Verdict | Overruling | Verification | UserRequest
_KINDS: dict[str, type[Line]] = {
    "start": Baseline,
    "amend": Baseline,
    "round": Submission,
    "revision": Revision,
    "no_change": NoChange,
    "verdict": Verdict,
    "note": NoteRequest,
    "retry": RetryRequest,
    "stop": StopRequest,
    "drop": DropRequest,
    "accept": AcceptRequest,
    "rework": ReworkRequest,
    "overruling": Overruling,
    "verification": Verification,
    "detection": Detection,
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
