"""One session's folder: the facts that the supervisor wrote there, and the marks that the hooks leave."""

import json
import os

VERSION = 1
FACTS = "facts.json"


class HookSession:
    def __init__(self, folder: str, text: bytes) -> None:
        facts = json.loads(text)
        if facts["v"] != VERSION:
            raise ValueError("the facts are from another version of Relay")
        self.folder = folder
        self.cwd: str = facts["cwd"]
        self.deny_read: list[str] = facts["deny_read"]
        self.deny_write: list[str] = facts["deny_write"]
        self.protect: list[str] = facts["protect"]
        self.keeper_pid: int = facts["keeper_pid"]
        self.is_confined: bool = facts.get("is_confined", False)
        """The session has process ids of its own, and the sandbox's first process stands in for the keeper."""
        self.give_way_at: float = facts["give_way_at"]
        """On the monotonic clock, which all processes share and which stops while the machine sleeps."""
        self.outbox: str | None = facts.get("outbox")
        self.remedy: str = facts.get("remedy", "")
        self.markers: dict[str, str] = facts.get("markers", {})

    @classmethod
    def load(cls, folder: str) -> "HookSession | None":
        """None when the folder is no session's."""
        try:
            with open(f"{folder}/{FACTS}", "rb") as file:
                return cls(folder, file.read())
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def mark(self, name: str, *words: str) -> None:
        try:
            with open(f"{self.folder}/{name}.marks", "ab") as file:
                file.write(json.dumps(words).encode() + b"\n")
        except OSError:
            return  # A full disk must not turn a denial into a pass.

    def has_marks(self, name: str) -> bool:
        return os.path.exists(f"{self.folder}/{name}.marks")

    def marks(self, name: str) -> list[list[str]]:
        try:
            with open(f"{self.folder}/{name}.marks", "rb") as file:
                return [json.loads(line) for line in file if line.endswith(b"]\n") and line.startswith(b"[")]
        except (OSError, ValueError):
            return []

    def has_submitted(self) -> bool:
        try:
            with open(self.outbox or os.devnull, "rb") as file:
                return file.readline().endswith(b"\n")
        except OSError:
            return False
