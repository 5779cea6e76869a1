"""A message, in the shape that the Relay Method's ledgers use."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from relay.supervisor.errors import Exit, RelayError
from relay.teams.chain.protocol.stamps import EvidenceRun, HowToTry, RecheckSummary, Regression

OWNER, INTERPRETER, ANALYST, EXAMINER, BUILDER = LINE = ("owner", "interpreter", "analyst", "examiner", "builder")
SENTINEL = "sentinel"
NEED = "behaviour-to-implement"
MAX_BODY_BYTES = 256 * 1024

_TEXT_FIELDS = ("from", "to", "type", "body")
_SHARED_FIELDS = ("seq", "ts", *_TEXT_FIELDS, "refs", "in_reply_to")


class Rejected(RelayError):
    """Shown as `rejected: ...`, with exit code 1. Nothing was written."""

    def __init__(self, message: str) -> None:
        super().__init__(message, Exit.FAILURE)


@dataclass(frozen=True, slots=True)
class Message:
    sender: str
    to: str
    type: str
    body: str
    refs: tuple[str, ...] = ()
    in_reply_to: int | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)
    """What Relay adds: status, run, try, recheck, how_to_try, by, prev and hash."""
    seq: int = -1
    """Given by the ledger, like `ts`."""
    ts: str | None = None

    @classmethod
    def parse(cls, line: bytes) -> "Message":
        """Raises ValueError, worded to follow "line N"."""
        try:
            data = json.loads(line)
        except (ValueError, RecursionError):
            raise ValueError("is not JSON") from None
        if not isinstance(data, dict) or type(data.get("seq")) is not int:
            raise ValueError("has no seq")
        if missing := [name for name in _TEXT_FIELDS if name != "body" and not isinstance(data.get(name), str)]:
            raise ValueError(f'has no text in "{missing[0]}"')
        refs, reply, body = data.get("refs", []), data.get("in_reply_to"), data.get("body")
        if not isinstance(refs, list) or not all(isinstance(ref, str) for ref in refs):
            raise ValueError('has "refs" that are not a list of strings')
        if reply is not None and type(reply) is not int:
            raise ValueError('has an "in_reply_to" that is not a seq')
        if body is True:
            body = "true"  # What the original tool stores for a body that starts with two dashes.
        if not isinstance(body, str) or not isinstance(data.get("ts"), str | None):
            raise ValueError('has a "body" or a "ts" that is not text')
        extra = {name: value for name, value in data.items() if name not in _SHARED_FIELDS}
        return cls(data["from"], data["to"], data["type"], body, tuple(refs), reply, extra, data["seq"], data.get("ts"))

    def as_json(self) -> dict[str, Any]:
        values = (self.seq, self.ts, self.sender, self.to, self.type, self.body, list(self.refs), self.in_reply_to)
        shared = dict(zip(_SHARED_FIELDS, values, strict=True))
        if self.ts is None:
            del shared["ts"]
        return {**shared, **self.extra}

    @property
    def edge(self) -> str:
        return f"{self.sender}>{self.to}"

    @property
    def tags(self) -> str:
        return f"[{self.type}]" + (f" {{{','.join(self.refs)}}}" if self.refs else "")

    @property
    def heading(self) -> str:
        return f"#{self.seq} {self.sender} > {self.to} {self.tags}"

    @property
    def is_hashed(self) -> bool:
        return "hash" in self.extra

    @property
    def is_from_relay(self) -> bool:
        """Relay wrote it itself, on an edge that the topology allows."""
        return self.extra.get("by") == "relay"

    @property
    def status(self) -> str | None:
        return str(self.extra["status"]) if "status" in self.extra else None

    @property
    def run(self) -> EvidenceRun | None:
        """Relay's record of the command that this evidence rests on."""
        run = self.extra.get("run")
        try:
            return EvidenceRun.parse(run) if self.is_hashed and isinstance(run, dict) else None
        except (TypeError, AttributeError):
            return None

    @property
    def recheck(self) -> RecheckSummary | None:
        return RecheckSummary.parse(self.extra["recheck"]) if self.is_hashed and "recheck" in self.extra else None

    @property
    def regressions(self) -> Sequence[Regression]:
        return self.recheck.regressions if self.recheck else ()

    @property
    def instruction(self) -> str | None:
        """On evidence: how the Owner can try the behaviour."""
        text = self.extra.get("try")
        return text if isinstance(text, str) else None

    @property
    def how_to_try(self) -> list[HowToTry]:
        """On an increment or a result: those instructions, as Relay stamped them."""
        return [HowToTry.parse(one) for one in self.extra.get("how_to_try", ())] if self.is_hashed else []

    @property
    def has_passed(self) -> bool:
        run = self.run
        return run is not None and run.passed and not run.gate

    def stamped(self, **stamps: object) -> "Message":
        return replace(self, extra={**self.extra, **stamps})

    def touches(self, role: str) -> bool:
        return role in (self.sender, self.to)
