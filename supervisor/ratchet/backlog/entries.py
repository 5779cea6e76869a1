"""What a reader finds in a list, before ids are made distinct and dependencies are checked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

MAX_TASKS = 10_000

Status = Literal["open", "done", "deferred", "cancelled"]
_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("done", "complete", "completed", "closed", "finished"), "done"),
    **dict.fromkeys(("deferred", "on hold"), "deferred"),
    **dict.fromkeys(("cancelled", "canceled", "dropped", "wontfix", "won't do"), "cancelled"),
}
_RANKS = {"critical": 0, "urgent": 0, "high": 1, "medium": 2, "low": 3}


class ListError(ValueError):
    """What is wrong with a list and how to mend it. The caller adds the file's name."""

    def __init__(self, place: str, problem: str, remedy: str) -> None:
        super().__init__(problem)
        self.place = place
        self.remedy = remedy


def refuse_too_many(count: int, limit: int = MAX_TASKS, things: str = "tasks") -> None:
    if count > limit:
        raise ListError("", f"it has more than the limit of {limit:,} {things}.", "Split it into several lists.")


def status_of(word: str) -> Status:
    return _STATUSES.get(word.lower(), "open")


def priority_of(word: str, place: str) -> float | None:
    if re.fullmatch(r"p?-?\d+(\.\d+)?", word := word.lower()):
        return float(word.removeprefix("p"))
    if word and word not in _RANKS:
        raise ListError(place, '"priority" is not understood.', 'Write a number, "high", "medium" or "low".')
    return _RANKS.get(word)


def phase_of(word: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,9}", word)))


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
    untrusted_verify: str = ""
    """A command that anybody could have written. It does not run."""
    aliases: list[str] = field(default_factory=list)
    """Other names by which a task can wait for it: those of its steps, its group and its phase."""
    phase: tuple[int, ...] = ()
    """It waits for the phases that sort before this one."""
    outside: list[str] = field(default_factory=list)
    """What it waits for that is not in the list, and is not known to be done."""
    needs: list[str] = field(default_factory=list)
    """Phrases, each with the labels or titles of one or more tasks that come first. Each task must exist."""
    mentions: list[str] = field(default_factory=list)
    """The same, but one that names no task is just prose."""
    follows: Sequence[int] = ()
    """Positions of the entries that the format's own rules put first."""
    tick: list[Edit] = field(default_factory=list)
    span: tuple[int, int] = (0, 0)
    """The characters that it takes up: its whole lines, or its JSON object."""
    parent: str = ""
    """In a folder of tasks, the one that this is a part of."""
    file: str = ""
    """In a folder of tasks, the file that holds it."""


@dataclass(frozen=True)
class Group:
    """A box that is ticked once all the entries at these positions are done."""

    members: Sequence[int]
    tick: Edit


@dataclass(frozen=True)
class Reading:
    format: str
    entries: list[ListEntry]
    groups: Sequence[Group] = ()
    one_at_a_time: bool = False
    """Each task of such a plan builds on the last, without saying so."""
    rules: str = ""
    """What the list says above its first task."""
    omissions: Sequence[str] = ()
    """A sentence for each thing that looks like a task and is not read as one, with its place."""
