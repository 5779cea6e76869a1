"""The facts that reports are drawn from. Every string may come from a user or a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from relay.supervisor.budget.spend import Spend
from relay.supervisor.config.models import Caps, SandboxConfig
from relay.supervisor.evaluate.results import ComparedResult
from relay.supervisor.report.tasks import TasksView

State = Literal["not_started", "running", "waiting", "paused", "stopped", "crashed"]


@dataclass(frozen=True)
class SessionView:
    number: int
    role: str
    harness: str
    seconds: float
    deadline_seconds: float
    tokens: int
    usd: float | None
    spend_basis: str
    gate: str
    ending: str
    """In a few words: "submitted round 3", "killed: deadline"."""


@dataclass(frozen=True, slots=True)
class VoteView:
    for_challenger: bool
    tie: bool
    gap: str


@dataclass(frozen=True, slots=True)
class RoundView:
    number: int
    kind: Literal["start", "round", "amend", "drop", "accept"]
    """The start is round 0. The user's steps have the number of the round before them, and make a new champion."""
    at: str
    commit: str
    summary: str
    promoted: bool | None
    """None until it is judged."""
    reason: str = ""
    score: float | None = None
    passed: int | None = None
    """Checks and tests that pass, of `total`."""
    total: int | None = None
    votes: Sequence[VoteView] = ()
    tokens: int = 0
    """Of every session spent on this round, judges and empty sessions included."""
    usd: float | None = None
    captures: Sequence[Path] = ()
    started_from: int | None = None
    """The champion's round that its builder began with. Only when several builders work at once."""
    builder: str | None = None
    is_conflict: bool = False
    position: int | None = None
    """Its place in the order of judging, where that is not its number."""
    task: str | None = None
    """The id of the task that it was for."""
    results: Sequence[ComparedResult] = ()
    """A winner's."""
    constraints: Sequence[ComparedResult] = ()
    gain: float | None = None
    """A noisy score's, pair by pair, as a share of its base's."""

    fate: Literal["", "dropped", "undone", "accepted"] = ""
    """What the user has made of its verdict. They undo a round by hand."""
    about: int | None = None
    """The round that a drop or an accept is about."""
    remarks: Sequence[tuple[str, str]] = ()
    """Caveats, warnings and the like, each with its label."""
    runs: Sequence[tuple[str, str]] = ()
    """The metric's, on each side."""
    detail: str = ""
    """The end of the output that shows why it lost."""

    @property
    def is_held(self) -> bool:
        """Whether it is a round whose work is in the champion now."""
        return self.kind == "round" and (self.fate == "accepted" or (bool(self.promoted) and not self.fate))

    @property
    def x(self) -> int:
        return self.number if self.position is None else self.position


@dataclass(frozen=True)
class DiffView:
    files: int
    added: int
    removed: int
    lines: Sequence[str]
    """As git prints them, with one line "file PATH" for each file's header."""
    is_cut: bool = False


@dataclass(frozen=True)
class SlotView:
    slot: int
    round: int
    builder: str | None
    """None in a slot that judges."""
    doing: str
    since: float
    tokens: int = 0
    usd: float | None = None
    action: str = ""


@dataclass(frozen=True)
class BuilderView:
    name: str
    rounds: int
    wins: int
    tokens: int
    usd: float | None


@dataclass(frozen=True)
class ChampionView:
    round: int
    commit: str
    score: float | None = None


@dataclass(frozen=True)
class UpstreamView:
    """The branch that the run started from, once it has commits that the champion lacks."""

    branch: str
    commits: int
    merges: bool | None
    """None when git cannot tell."""
    conflicts: Sequence[str] = ()
    holds_champion: bool = False


@dataclass(frozen=True)
class RunView:
    """Of a fixed size, however long the run."""

    goal: str
    state: State
    reason: str
    """Why it stopped, or what it waits for."""
    at: float
    pid: int | None
    waiting_until: float | None
    has_scores: bool
    has_votes: bool
    better: Literal["lower", "higher"]
    target: float | None
    champion: ChampionView | None
    rounds: int
    rounds_without_promotion: int
    sessions: int
    spend: Spend
    caps: Caps
    cap_sources: dict[str, str] = field(default_factory=dict)
    last_sessions: Sequence[SessionView] = ()
    last_rounds: Sequence[RoundView] = ()
    warnings: Sequence[str] = ()
    faults: Sequence[str] = ()
    remarks: Sequence[tuple[str, str]] = ()
    """What the user should look at, each with a label that says who said it of what."""
    champion_name: str = ""
    """Blank means its round's number."""
    upstream: UpstreamView | None = None
    slots: Sequence[SlotView] = ()
    """Those at work, when there are several."""
    is_judging_behind: bool = False
    builders: Sequence[BuilderView] = ()
    tasks: TasksView | None = None
    sandbox: SandboxConfig = field(default_factory=lambda: SandboxConfig(enabled=False))
