"""What a reader finds in a list, before ids are made distinct and dependencies are checked."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

Status = Literal["open", "done", "deferred", "cancelled"]


class ListError(ValueError):
    """What is wrong with a list and how to mend it. The caller adds the file's name."""

    def __init__(self, place: str, problem: str, remedy: str) -> None:
        super().__init__(problem)
        self.place = place
        self.remedy = remedy


@dataclass(frozen=True)
class Edit:
    """Replaces the characters from `start` up to `end`."""

    start: int
    end: int
    text: str


@dataclass
class ListEntry:
    title: str
    text: str
    """All that the list says about it."""
    place: str
    """For messages: "line 12"."""
    status: Status = "open"
    label: str = ""
    """The id that the list gives it, if any."""
    is_numbered: bool = False
    """The label is its position, which changes when somebody renumbers the list."""
    section: str = ""
    priority: float | None = None
    """The lowest goes first."""
    verify: str = ""
    needs: list[str] = field(default_factory=list)
    """Phrases, each with the labels or titles of one or more tasks that come first. Each task must exist."""
    mentions: list[str] = field(default_factory=list)
    """The same, but one that names no task is just prose."""
    follows: Sequence[int] = ()
    """Positions of the entries that the format's own rules put first."""
    tick: list[Edit] = field(default_factory=list)
    span: tuple[int, int] = (0, 0)
    """The characters that it takes up: its whole lines, or its JSON object."""


@dataclass(frozen=True)
class Group:
    """A box that is ticked once all the entries at these positions are done."""

    members: range
    tick: Edit


@dataclass(frozen=True)
class Reading:
    format: str
    entries: list[ListEntry]
    groups: Sequence[Group] = ()
    one_at_a_time: bool = False
    """Each task of such a plan builds on the last, without saying so."""
