"""A session's output, for another process than the supervisor. Nothing here writes."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from relay.supervisor.budget.log import SessionLine
from relay.supervisor.errors import RelayError
from relay.supervisor.harness.registry import HARNESSES
from relay.supervisor.session.recovery import open_tickets
from relay.supervisor.session.spec import Ticket
from relay.supervisor.store.engine_paths import EnginePaths
from relay.supervisor.store.journal import parse_line
from relay.supervisor.text import clip, cost, duration, one_line, plain
from relay.supervisor.workflow.state import Workflow

_POLL_SECONDS = 0.25
MAX_LINE_BYTES = 5 * 1024 * 1024
SHOWN_CHARACTERS = 20_000


def session_log(workflow: Workflow, number: int | None, *, follow: bool) -> Iterator[str]:
    """The latest session, unless a number is given. Following the latest goes on to those after it."""
    current = number or _latest_session(workflow.paths)
    if follow and not current:
        current = int(_comes(workflow, 1))
    latest = _latest_session(workflow.paths)
    if not current or not latest:
        raise RelayError(f"No session has run here yet. `{workflow.command}` starts one.")
    if current > latest:
        raise RelayError(f"There is no session {current}. Choose one from 1 to {latest}.")
    yield from _transcript(workflow, current, follow)
    if not follow and not number:
        yield from _others_at_work(workflow, current)
    while follow and not number and _comes(workflow, current := current + 1):
        yield ""
        yield from _transcript(workflow, current, follow)


def slot_log(workflow: Workflow, slot: int, *, follow: bool) -> Iterator[str]:
    """The latest session in that slot. Following goes on to those after it."""
    ended = [line.session for line in session_lines(workflow.paths) if (line.model_extra or {}).get("slot") == slot]
    shown = _live_in(workflow.paths, slot) or (ended[-1] if ended else None)
    if shown:
        yield from _transcript(workflow, shown, follow)
    elif not (follow and workflow.status().is_live):
        raise RelayError(f"No session has run in slot {slot}.", remedy="`relay status` lists the slots at work.")
    while follow and workflow.status().is_live:
        live = _live_in(workflow.paths, slot)
        if live and live != shown:
            yield ""
            yield from _transcript(workflow, shown := live, follow)
        else:
            time.sleep(_POLL_SECONDS)


def _live_in(paths: EnginePaths, slot: int) -> int | None:
    return next((ticket.session for ticket in open_tickets(paths) if ticket.slot == slot), None)


def _others_at_work(workflow: Workflow, shown: int) -> Iterator[str]:
    for ticket in open_tickets(workflow.paths) if workflow.status().is_live else ():
        if ticket.session != shown:
            yield f"Session {ticket.session} is running too: `relay logs --slot {ticket.slot}` shows it."


def session_lines(paths: EnginePaths) -> Iterator[SessionLine]:
    """Damaged lines are skipped: a log is most wanted when something is wrong."""
    for text in paths.log.lines():
        with suppress(ValueError):
            if (line := SessionLine.model_validate(parse_line(text))).harness in HARNESSES:
                yield line


def _transcript(workflow: Workflow, number: int, follow: bool) -> Iterator[str]:
    paths = workflow.paths
    folder = paths.session(number)
    # The ticket is read first, because it is removed only after the line is written.
    session = _ticket(paths, number) or _line(paths, number)
    if not session or not folder.is_dir():
        raise RelayError(f"The output of session {number} is not in {folder} any more. Choose another session.")
    yield one_line(f"Session {number}: {session.role}, on {session.harness}")
    transcript = Transcript(folder, HARNESSES[session.harness].describe)
    while follow and _ticket(paths, number) and workflow.status().is_live:
        yield from transcript.news(is_over=False)
        time.sleep(_POLL_SECONDS)
    yield from transcript.news(is_over=True)
    if line := _line(paths, number):
        spent = cost(line.tokens.total, line.cost_usd)
        yield one_line(f"Ended after {duration(line.wall_ms / 1000)} and {spent}: {line.ending}", 600)
    elif workflow.status().is_live:
        yield "It is still running. `relay logs -f` follows it."
    else:
        yield f"Its supervisor died. `{workflow.resume_command()}` writes its line and resumes."


def _comes(workflow: Workflow, number: int) -> bool:
    """Wait until the session has begun, or the run has ended without it."""
    while workflow.status().is_live:
        if (workflow.paths.session(number) / "stream.jsonl").exists():
            return True
        time.sleep(_POLL_SECONDS)
    return number <= _latest_session(workflow.paths)


def _latest_session(paths: EnginePaths) -> int:
    begun = [ticket.session for ticket in open_tickets(paths)]
    return max([*begun, sum(1 for _ in paths.log.lines())])


def _ticket(paths: EnginePaths, number: int) -> Ticket | None:
    return next((ticket for ticket in open_tickets(paths) if ticket.session == number), None)


def _line(paths: EnginePaths, number: int) -> SessionLine | None:
    """Sessions that run side by side end in any order, so the line's place says little."""
    return next((line for line in session_lines(paths) if line.session == number), None)


class Transcript:
    """A session's stored output as lines that a person can read, in bounded memory, while it may still grow."""

    def __init__(self, folder: Path, describe: Callable[[dict[str, Any]], str | None]) -> None:
        self._stream = _Tail(folder / "stream.jsonl")
        self._stderr = _Tail(folder / "stderr.txt")
        self._describe = describe

    def news(self, *, is_over: bool) -> Iterator[str]:
        """What was written since the last call. Until the session is over, an unfinished line is held back."""
        for line in self._stream.lines(is_over):
            if shown := _harmless(self._readable(line)):
                yield shown
        for line in self._stderr.lines(is_over):
            if shown := _harmless(line):
                yield f"stderr: {shown}"

    def _readable(self, line: str) -> str:
        event = None
        with suppress(ValueError, RecursionError):
            event = json.loads(line)
        if not isinstance(event, dict):
            return line
        if event.get("type") == "relay":
            return f"relay: {event.get('text')}"
        return self._describe(event) or ("" if "type" in event else line)


def _harmless(text: str) -> str:
    return plain(clip(text, SHOWN_CHARACTERS)).rstrip()


class _Tail:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0
        self._is_skipping = False

    def lines(self, is_over: bool) -> Iterator[str]:
        if not self._path.is_file():
            return
        with self._path.open("rb") as file:
            file.seek(self._offset)
            while line := file.readline(MAX_LINE_BYTES):
                is_whole = line.endswith(b"\n")
                if not (is_whole or is_over or len(line) == MAX_LINE_BYTES):
                    return
                self._offset += len(line)
                if not self._is_skipping:
                    yield line.decode(errors="replace")
                self._is_skipping = not is_whole
