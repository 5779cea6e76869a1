"""Looking into a run from outside: one round, a session's output, the first sessions. Nothing here writes."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from relay.supervisor.budget.log import SessionLine
from relay.supervisor.errors import RelayError
from relay.supervisor.harness.registry import HARNESSES
from relay.supervisor.ratchet.record.lines import Verdict
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.record.sessions import BUILDER
from relay.supervisor.ratchet.record.state import RunState
from relay.supervisor.ratchet.status import views
from relay.supervisor.report import first_sessions, wording
from relay.supervisor.report.status import columns
from relay.supervisor.report.transcript import Transcript
from relay.supervisor.session.recovery import read_ticket
from relay.supervisor.store.journal import parse_line
from relay.supervisor.text import duration, one_line, plain

_POLL_SECONDS = 0.25
_NOTHING_YET = "No {} has run here yet. `relay run` starts one."


def first_builder_sessions(paths: RunPaths) -> list[first_sessions.FirstSession]:
    builders = (line for line in _session_lines(paths) if line.role == BUILDER)
    return [
        first_sessions.FirstSession(
            session=line.session,
            gate=None if HARNESSES[line.harness].HOOKS == "none" else line.gate,
            turns=line.turns,
            hit_max_turns=line.hit_max_turns,
            seconds=line.wall_ms / 1000,
            deadline_seconds=line.deadline_ms / 1000,
            prompt_bytes=line.prompt_bytes,
            killed=line.killed,
            spend_basis=line.spend_basis,
            ending=line.ending,
        )
        for line in islice(builders, first_sessions.SESSIONS)
    ]


def round_story(state: RunState, number: int | None) -> Iterator[str]:
    """A round's facts, then its diff. The latest round, unless a number is given."""
    paths, history = state.paths, state.history
    if not history.start:
        raise RelayError(_NOTHING_YET.format("round"))
    number = history.rounds if number is None else number
    entry = next((view for view in views.round_views(paths) if view.number == number), None)
    if not entry:
        raise RelayError(f"There is no round {number}. Choose one from 0 to {history.rounds}.")
    verdict = _verdict(paths, number)
    is_champion = entry.commit == history.champion.commit
    yield f"Round {number}: {wording.outcome(entry)}{', and the champion' if is_champion else ''}\n"
    rows = [
        ("Summary", entry.summary),
        ("Verdict", entry.reason),
        ("Measured", ", ".join(wording.measures(entry))),
        *(("Vote", f"{choice}. {gap}") for choice, gap in wording.ballots(entry)),
        *(("Warning", warning) for warning in (verdict.warnings if verdict else ())),
        ("Cost", wording.cost(entry.tokens, entry.usd) if number else ""),
        ("Sessions", ", ".join(map(_session_label, _sessions_of(paths, number)))),
        *(("Capture", str(path)) for path in entry.captures),
        ("Commit", entry.commit),
    ]
    yield from columns([(name, one_line(value, 4000)) for name, value in rows if value])
    if verdict and verdict.detail:
        yield "\nThe end of the failing output:"
        yield "\n".join(f"    {line}".rstrip() for line in plain(verdict.detail).strip("\n").split("\n"))
    if number:
        base = verdict.against if verdict else history.champion.commit
        yield f"\n$ git diff {base[:12]} {entry.commit[:12]}"
        yield plain(paths.git("diff-tree", "--patch", "--stat", "--find-renames", base, entry.commit))


def session_log(paths: RunPaths, number: int | None, *, follow: bool) -> Iterator[str]:
    """The latest session, unless a number is given. Following the latest goes on to those after it."""
    current = number or _latest_session(paths)
    if follow and not current:
        current = int(_comes(paths, 1))
    if not current or not _latest_session(paths):
        raise RelayError(_NOTHING_YET.format("session"))
    if current > (latest := _latest_session(paths)):
        raise RelayError(f"There is no session {current}. Choose one from 1 to {latest}.")
    yield from _transcript(paths, current, follow)
    while follow and not number and _comes(paths, current := current + 1):
        yield ""
        yield from _transcript(paths, current, follow)


def _transcript(paths: RunPaths, number: int, follow: bool) -> Iterator[str]:
    folder = paths.engine.session(number)
    # The ticket is read first, because it is removed only after the line is written.
    ticket = read_ticket(paths.engine)
    session = ticket if ticket and ticket.session == number else _session_line(paths, number)
    if not session or not folder.is_dir():
        raise RelayError(f"The output of session {number} is not in {folder} any more. Choose another session.")
    yield one_line(f"Session {number}: {session.role}, on {session.harness}")
    transcript = Transcript(folder, HARNESSES[session.harness].describe)
    while follow and _is_open(paths, number) and _is_supervised(paths):
        yield from transcript.news(is_over=False)
        time.sleep(_POLL_SECONDS)
    yield from transcript.news(is_over=True)
    if line := _session_line(paths, number):
        spent = wording.cost(line.tokens.total, line.cost_usd)
        yield one_line(f"Ended after {duration(line.wall_ms / 1000)} and {spent}: {line.ending}", 600)
    elif _is_supervised(paths):
        yield "It is still running. `relay logs -f` follows it."
    else:
        yield "Its supervisor died. `relay run` writes its line and resumes."


def _is_supervised(paths: RunPaths) -> bool:
    return views.SupervisorStatus.read(paths).state in ("running", "waiting")


def _is_open(paths: RunPaths, number: int) -> bool:
    ticket = read_ticket(paths.engine)
    return ticket is not None and ticket.session == number


def _comes(paths: RunPaths, number: int) -> bool:
    """Wait until the session has begun, or the run has ended without it."""
    while _is_supervised(paths):
        if (paths.engine.session(number) / "stream.jsonl").exists():
            return True
        time.sleep(_POLL_SECONDS)
    return number <= _latest_session(paths)


def _latest_session(paths: RunPaths) -> int:
    ticket = read_ticket(paths.engine)
    return ticket.session if ticket else sum(1 for _ in paths.engine.log.lines())


def _session_lines(paths: RunPaths, start: int = 0) -> Iterator[SessionLine]:
    """Damaged lines are skipped: a log is most wanted when something is wrong."""
    for text in islice(paths.engine.log.lines(), start, None):
        with suppress(ValueError):
            if (line := SessionLine.model_validate(parse_line(text))).harness in HARNESSES:
                yield line


def _session_line(paths: RunPaths, number: int) -> SessionLine | None:
    return next((line for line in _session_lines(paths, number - 1) if line.session == number), None)


def _sessions_of(paths: RunPaths, number: int) -> list[SessionLine]:
    return [line for line in _session_lines(paths) if (line.model_extra or {}).get("round") == number]


def _session_label(line: SessionLine) -> str:
    notes = [line.role, *(["spend estimated"] if line.spend_basis == "estimated" else [])]
    notes += ["dollars computed"] if line.cost_basis == "computed" else []
    return f"{line.session} ({', '.join(notes)})"


def _verdict(paths: RunPaths, number: int) -> Verdict | None:
    lines: Iterator[dict[str, Any]] = map(parse_line, paths.ledger.lines())
    found = next((line for line in lines if (line["kind"], line.get("round")) == ("verdict", number)), None)
    return Verdict.model_validate(found) if found else None
