"""A message, in the shape that the Relay Method's ledgers use, and the refusal of one."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from relay.supervisor.errors import Exit, RelayError

OWNER, INTERPRETER, ANALYST, EXAMINER, BUILDER = LINE = ("owner", "interpreter", "analyst", "examiner", "builder")
SENTINEL = "sentinel"
MAX_BODY_BYTES = 256 * 1024

_TEXT_FIELDS = ("from", "to", "type", "body")
_RUN_FIELDS = {"command", "commit", "made", "dirty", "passed", "ending", "output", "attachments"}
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
    """What Relay adds: status, run, recheck, by, prev and hash."""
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
    def run(self) -> Mapping[str, Any] | None:
        """Relay's record of the command that this evidence rests on."""
        run = self.extra.get("run")
        return run if self.is_hashed and isinstance(run, dict) and run.keys() >= _RUN_FIELDS else None

    @property
    def recheck(self) -> Mapping[str, Any] | None:
        """On an increment: how earlier evidence fared when Relay ran it again."""
        return self.extra.get("recheck") if self.is_hashed else None

    @property
    def regressions(self) -> Sequence[Mapping[str, Any]]:
        return self.recheck["regressions"] if self.recheck else ()

    @property
    def has_passed(self) -> bool:
        return self.run is not None and self.run.get("passed") is True

    def touches(self, role: str) -> bool:
        return role in (self.sender, self.to)
