"""How running work tells a display what it is doing."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Activity:
    """What the engine is doing now."""

    kind: Literal["session", "command", "wait"]
    label: str
    elapsed: float = 0
    deadline: float | None = None
    """Seconds from its start."""
    until: float | None = None
    """When a wait ends, in epoch seconds."""
    tokens: int = 0
    """The live session's, not yet part of Spend."""
    usd: float | None = None
    action: str = ""


class Watcher:
    """Hears what the engine does. This one ignores it."""

    def say(self, text: str) -> None:
        """A line that is worth keeping on the screen."""

    def began(self, activity: Activity) -> None:
        """A session, a command or a wait began."""

    def tick(self, activity: Activity) -> None:
        """About once a second while it lasts."""
