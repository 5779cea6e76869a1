"""The files in which evidence waits to be executed, and in which its second runs are kept."""

import hashlib
import json
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from relay.supervisor.store import files
from relay.teams.chain.mail.ledger import VERSION
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.protocol.message import Message
from relay.teams.chain.protocol.stamps import RecheckSummary, Regression
from relay.teams.disk import read_state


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
        saved = _SavedClaim(time.time_ns(), self.message.as_json(), self.command, list(self.attachments))
        files.replace(self.path(paths), json.dumps({"v": VERSION, **asdict(saved)}))

    @classmethod
    def waiting(cls, paths: ChainPaths) -> list["Claim"]:
        """Oldest first."""
        saved = filter(None, (read_state(path, _SavedClaim) for path in paths.drafts.glob("*.json")))
        return [cls(one.draft, one.command, one.attachments) for one in sorted(saved, key=lambda one: one.at)]


@dataclass
class _SavedClaim:
    at: int
    message: dict[str, Any]
    command: str
    attachments: list[str]

    def __post_init__(self) -> None:
        self.draft = Message.parse(json.dumps(self.message).encode())


@dataclass(frozen=True)
class Rerun:
    """One earlier command, run again."""

    seq: int
    behaviour: str
    expectations: Sequence[str]
    ending: str
    passed: bool
    output: str

    @property
    def regression(self) -> Regression:
        return Regression(self.seq, self.behaviour, self.expectations, self.ending)


@dataclass(frozen=True)
class Recheck:
    """Evidence that once passed, run again on a later commit."""

    commit: str | None = None
    results: Sequence[Rerun] = ()

    @classmethod
    def read(cls, paths: ChainPaths) -> "Recheck":
        return read_state(paths.recheck, cls) or cls()

    def save(self, paths: ChainPaths) -> None:
        files.replace(paths.recheck, json.dumps({"v": VERSION, **asdict(self)}))

    @property
    def failures(self) -> list[Rerun]:
        return [result for result in self.results if not result.passed]

    @property
    def regressions(self) -> list[Regression]:
        return [result.regression for result in self.failures]

    @property
    def summary(self) -> RecheckSummary:
        return RecheckSummary(self.commit, len(self.results), self.regressions)
