"""Where a chain keeps its files. None of the names is one that the pair uses."""

import os
from dataclasses import dataclass
from pathlib import Path

from relay.teams.chain.protocol.message import Rejected

NAME = ".relay"


@dataclass(frozen=True)
class ChainPaths:
    root: Path

    @classmethod
    def locate(cls, given: Path | None) -> "ChainPaths":
        """`--root`, else RELAY_HOME, else the project's .relay. A launched agent cannot choose."""
        from_environment = Path(os.environ["RELAY_HOME"]).resolve() if os.environ.get("RELAY_HOME") else None
        if given and from_environment and launched_role() and given.resolve() != from_environment:
            raise Rejected("role violation: this session belongs to the chain in RELAY_HOME. Leave out --root.")
        if chosen := given or from_environment:
            return cls(chosen.resolve())
        here = Path.cwd()
        for place in (here, *here.parents):
            if cls(place / NAME).exists() or (place / ".git").exists():
                return cls(place / NAME)
        return cls(here / NAME)

    def exists(self) -> bool:
        return self.ledger.exists() or self.head.exists() or self.topology.exists()

    @property
    def is_foreign(self) -> bool:
        """Another tool wrote this ledger, and may go on doing so until Relay's first write seals it."""
        return not self.head.exists()

    def require(self) -> "ChainPaths":
        if not self.exists():
            raise Rejected(f"there is no chain in {self.root}. Run `relay chain init`, or name its folder with --root.")
        return self

    @property
    def project(self) -> Path:
        """A folder in the project that the chain works on."""
        return self.root.parent if self.root.name == NAME else Path.cwd()

    @property
    def topology(self) -> Path:
        return self.root / "topology.json"

    @property
    def ledger(self) -> Path:
        return self.root / "ledger.jsonl"

    @property
    def head(self) -> Path:
        return self.root / "head.json"

    @property
    def acks(self) -> Path:
        return self.root / "acks.jsonl"

    @property
    def mailboxes(self) -> Path:
        return self.root / "mailbox"

    @property
    def audit(self) -> Path:
        return self.root / "audit"

    @property
    def attachments(self) -> Path:
        return self.root / "evidence"

    @property
    def local(self) -> Path:
        """What belongs to this machine, and is kept out of git."""
        return self.root / "chain"

    @property
    def lock(self) -> Path:
        return self.local / "ledger.lock"

    @property
    def turn(self) -> Path:
        return self.local / "turn.json"

    @property
    def drafts(self) -> Path:
        return self.local / "drafts"

    @property
    def recheck(self) -> Path:
        return self.local / "recheck.json"

    @property
    def delivery(self) -> Path:
        return self.local / "delivery.json"

    @property
    def left_out(self) -> Path:
        return self.local / "left-out.json"

    @property
    def set_aside(self) -> Path:
        return self.local / "set-aside.json"


def launched_role() -> str | None:
    return os.environ.get("RELAY_ROLE", "").strip().lower() or None
