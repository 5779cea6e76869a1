"""relay.jsonl: one line per session."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.harness.base import FailureKind, Tokens
from relay.supervisor.store.journal import Comparison, Journal, NewerFormat, parse_line

SpendBasis = Literal["reported", "streamed", "estimated"]
Gate = Literal["own_accord", "held", "gave_way", "not_fired"]


class TokenCounts(BaseModel):
    input: int = Field(ge=0)
    output: int = Field(ge=0)
    cache_read: int = Field(ge=0)
    cache_write: int = Field(ge=0)
    total: int = Field(ge=0)

    @classmethod
    def of(cls, tokens: Tokens) -> "TokenCounts":
        return cls(**vars(tokens), total=tokens.total)

    @property
    def buckets(self) -> Tokens:
        return Tokens(self.input, self.output, self.cache_read, self.cache_write)


class SessionLine(BaseModel):
    """A workflow adds fields of its own; they are in `model_extra`."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False, defer_build=True)

    v: int = 1
    session: int
    role: str
    harness: str
    model: str | None
    started_at: str
    ended_at: str
    wall_ms: int
    deadline_ms: int
    run_ms: int
    """The whole run's awake time when this line was written."""
    pid: int | None
    session_id: str
    exit_code: int | None
    turns: int
    hit_max_turns: bool
    prompt_bytes: int
    tokens: TokenCounts
    cost_usd: float | None = Field(ge=0)
    cost_basis: Literal["reported", "computed"] | None
    spend_basis: SpendBasis
    killed: str | None
    failure: FailureKind | None
    denied: list[str]
    gate: Gate
    worked: bool
    ending: str
    """How the session went. `reason` says the same, unless the run stops here."""
    faults: list[str]
    warnings: list[str]
    verdict: Literal["continue", "stop"]
    reason: str


def explain(error: ValueError) -> str:
    """Why a line was refused, worded to follow "line N"."""
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    return f"is invalid: {'.'.join(map(str, first['loc']))[:80]}: {first['msg'].lower()[:120]}"


class Follower:
    """Hands each line of a journal to `take` once, in order. `take` refuses a line by raising ValueError."""

    def __init__(self, journal: Journal, take: Callable[[dict[str, Any]], None]) -> None:
        self.journal = journal
        self.count = 0
        self.offset = 0
        self._take = take

    def catch_up(self) -> None:
        for line in self.journal.lines(self.offset):
            try:
                self._take(parse_line(line))
            except ValueError as error:
                source = self.journal.mirror if self.journal.mirror.exists() else self.journal.path
                remedy = "" if isinstance(error, NewerFormat) else " Run `relay repair`."
                raise RelayError(f"{source}: line {self.count + 1} {explain(error)}.{remedy}", Exit.FAULT) from None
            self.count += 1
            self.offset += len(line)


def describe_damage(name: str, found: Comparison, validate: Callable[[dict[str, Any]], object]) -> str:
    """The fault for a damaged journal. `validate` raises ValueError for a line that could not stand there."""
    if found.state == "deleted":
        return f"{name} was deleted"
    if found.state == "shrank":
        return f"{name} shrank: lines that Relay wrote are gone"
    problem = "was not written by Relay" if found.state == "foreign" else "differs from what Relay wrote"
    try:
        validate(parse_line(found.line))
    except ValueError as error:
        problem = explain(error)
    return f"{name}{' was rewritten' if found.state == 'rewritten' else ''}: line {found.line_number} {problem}"
