"""relay.jsonl: one line per session."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from relay.supervisor.harness.base import FailureKind, Tokens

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
