"""Where a session engine keeps its files."""

from dataclasses import dataclass
from pathlib import Path

from relay.supervisor.store.inbox import Inbox
from relay.supervisor.store.journal import Journal


@dataclass(frozen=True)
class EnginePaths:
    root: Path
    """The user's project."""
    folder: Path
    """What people read."""
    private: Path
    """What must outlive a tidy-up of `folder`."""
    shared_private: Path | None = None
    """The private folder that all the runs of a team have in common."""

    @property
    def log(self) -> Journal:
        return Journal(self.folder / "relay.jsonl", self.mirror / "relay.jsonl")

    @property
    def ownership(self) -> Path:
        return self.folder / "ownership.md"

    def session(self, number: int) -> Path:
        return self.folder / "sessions" / f"{number:04}"

    @property
    def mirror(self) -> Path:
        return self.private / "mirror"

    @property
    def lock(self) -> Path:
        return self.private / "lock"

    @property
    def ticket(self) -> Path:
        """Exists from just before a session starts until its line is written."""
        return self.private / "session.json"

    def slot_ticket(self, slot: int) -> Path:
        return self.private / f"session-slot-{slot}.json" if slot else self.ticket

    @property
    def tickets(self) -> list[Path]:
        return sorted(self.private.glob("session*.json"))

    @property
    def clock(self) -> Path:
        return self.private / "clock"

    @property
    def inbox(self) -> Inbox:
        return Inbox((self.shared_private or self.private) / "inbox")
