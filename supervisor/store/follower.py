"""Reading a journal as it grows, and saying what is wrong with a damaged one."""

from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.store.journal import Journal, MirrorCheck, NewerFormat, parse_line


def explain(error: ValueError) -> str:
    """Why a line was refused, worded to follow "line N"."""
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    return f"is invalid: {'.'.join(map(str, first['loc']))[:80]}: {first['msg'].lower()[:120]}"


class Follower:
    """Hands each line of a journal to `take` once, in order. `take` refuses a line by raising ValueError."""

    def __init__(self, journal: Journal, take: Callable[[dict[str, Any]], None]) -> None:
        self.journal = journal
        self.count = 0
        self.offset = 0
        self._take = take

    def catch_up(self) -> None:
        for line in self.journal.lines(self.offset):
            try:
                self._take(parse_line(line))
            except ValueError as error:
                source = self.journal.mirror if self.journal.mirror.exists() else self.journal.path
                remedy = "" if isinstance(error, NewerFormat) else "Run `relay repair`."
                problem = f"{source}: line {self.count + 1} {explain(error)}."
                raise RelayError(problem, Exit.FAULT, remedy=remedy) from None
            self.count += 1
            self.offset += len(line)


def describe_damage(name: str, found: MirrorCheck, validate: Callable[[dict[str, Any]], object]) -> str:
    """The fault for a damaged journal. `validate` raises ValueError for a line that could not stand there."""
    if found.state == "deleted":
        return f"{name} was deleted"
    if found.state == "shrank":
        return f"{name} shrank: lines that Relay wrote are gone"
    problem = "was not written by Relay" if found.state == "foreign" else "differs from what Relay wrote"
    try:
        validate(parse_line(found.line))
    except ValueError as error:
        problem = explain(error)
    return f"{name}{' was rewritten' if found.state == 'rewritten' else ''}: line {found.line_number} {problem}"
