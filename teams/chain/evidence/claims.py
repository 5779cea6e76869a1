"""The files in which evidence waits to be executed, and in which its second runs are kept."""

import hashlib
import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from relay.supervisor.store import files
from relay.teams.chain.mail.ledger import VERSION
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.protocol.message import Message


@dataclass(frozen=True)
class Claim:
    """Evidence whose command Relay has yet to run."""

    message: Message
    command: str
    attachments: Sequence[str] = ()

    def path(self, paths: ChainPaths) -> Path:
        """A second claim for the same expectations replaces the first."""
        key = json.dumps([sorted(ref.upper() for ref in self.message.refs) or self.command, self.message.to])
        return paths.drafts / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.json"

    def save(self, paths: ChainPaths) -> None:
        data = {"message": self.message.as_json(), "command": self.command, "attachments": list(self.attachments)}
        files.replace(self.path(paths), json.dumps({"v": VERSION, "at": time.time_ns(), **data}))

    @classmethod
    def waiting(cls, paths: ChainPaths) -> list["Claim"]:
        saved = sorted((json.loads(path.read_bytes()) for path in paths.drafts.glob("*.json")), key=lambda d: d["at"])
        return [
            cls(Message.parse(json.dumps(data["message"]).encode()), data["command"], data["attachments"])
            for data in saved
        ]


@dataclass(frozen=True)
class Recheck:
    """Evidence that once passed, run again on a later commit."""

    commit: str | None = None
    results: Sequence[Mapping[str, Any]] = field(default_factory=list)
    """Each has the evidence's seq, behaviour and expectations, and the new run's passed, ending and output."""

    @classmethod
    def read(cls, paths: ChainPaths) -> "Recheck":
        try:
            data = json.loads(paths.recheck.read_bytes())
        except FileNotFoundError:
            return cls()
        return cls(data["commit"], data["results"])

    def save(self, paths: ChainPaths) -> None:
        files.replace(paths.recheck, json.dumps({"v": VERSION, "commit": self.commit, "results": self.results}))

    @property
    def regressions(self) -> list[Mapping[str, Any]]:
        return [result for result in self.results if not result["passed"]]

    @property
    def stamp(self) -> dict[str, Any]:
        """What an increment carries. Output is left out: the Interpreter reads this, and must see no code."""
        kept = [{key: one[key] for key in ("seq", "behaviour", "expectations", "ending")} for one in self.regressions]
        return {"recheck": {"commit": self.commit, "ran": len(self.results), "regressions": kept}}
