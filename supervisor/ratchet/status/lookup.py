"""Looking into a run from outside: one round, one task, or the first sessions. Nothing here writes."""

import os
from collections.abc import Iterator
from itertools import islice
from typing import Any

from relay.supervisor.budget.log import SessionLine
from relay.supervisor.errors import RelayError
from relay.supervisor.harness.registry import HARNESSES
from relay.supervisor.ratchet.record import hidden_values
from relay.supervisor.ratchet.record.lines import Submission, Verdict
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.record.remarks import remarks_on
from relay.supervisor.ratchet.record.sessions import BUILDER
from relay.supervisor.ratchet.record.wins import outcomes
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.ratchet.status import views
from relay.supervisor.ratchet.status.choosing import key_of, task_named
from relay.supervisor.report import first_sessions, results, wording
from relay.supervisor.report.status import columns
from relay.supervisor.report.view import RoundView
from relay.supervisor.session.charge import FAILED
from relay.supervisor.store.journal import parse_line
from relay.supervisor.text import cost, one_line, plain
from relay.supervisor.workflow.logs import session_lines


def first_builder_sessions(paths: RunPaths) -> list[first_sessions.FirstSession]:
    builders = (line for line in session_lines(paths.engine) if line.role == BUILDER)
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
            has_failed=bool(line.failure or line.exit_code or line.ending == FAILED),
        )
        for line in islice(builders, first_sessions.SESSIONS)
    ]


def round_story(state: RunState, number: int | None) -> Iterator[str]:
    """A round's facts, then its diff. The latest round, unless a number is given."""
    paths, history = state.paths, state.history
    if not history.start:
        raise RelayError("No round has run here yet. `relay run` starts one.")
    rounds = views.round_views(state)
    highest = max(view.number for view in rounds)  # With several builders, a lower one may not be submitted yet.
    number = highest if number is None else number
    entry = next((view for view in rounds if view.number == number), None)
    if not entry and number < highest:
        raise RelayError(f"Round {number} has not been submitted yet.")
    if not entry:
        raise RelayError(f"There is no round {number}. Choose one from 0 to {highest}.")
    submission, verdict = _lines_of(paths, number)
    is_champion = entry.commit == history.champion.commit
    yield f"Round {number}: {wording.outcome(entry)}{', and the champion' if is_champion else ''}\n"
    rows = [
        ("Summary", entry.summary),
        ("Verdict", entry.reason),
        *entry.remarks,
        *((one.kind, one.text) for one in (remarks_on(submission, None) if submission and not verdict else ())),
        *(("Lesson", lesson) for lesson in (submission.lessons if submission else ())),
        ("Measured", ", ".join(wording.measures(entry))),
        *entry.runs,
        *(("Vote", f"{choice}. {gap}") for choice, gap in wording.ballots(entry)),
        ("Cost", cost(entry.tokens, entry.usd) if number else ""),
        ("Sessions", ", ".join(map(_session_label, _sessions_of(paths, number)))),
        *(("Capture", str(path)) for path in entry.captures),
        ("Commit", entry.commit),
    ]
    yield from _rows(*rows)
    if verdict:
        yield from _results(paths, verdict)
    if verdict and verdict.detail:
        yield "\nThe end of the failing output:"
        yield "\n".join(f"    {line}".rstrip() for line in plain(verdict.detail).strip("\n").split("\n"))
    if number:
        yield from _diff(state, entry.commit)


def task_story(state: RunState, name: str) -> Iterator[str]:
    """Where a task stands, its attempts and reworks, and the diff of what is held or else of its last work."""
    assert state.tasks
    backlog, task = state.tasks, task_named(state.tasks, name)
    key, rounds = key_of(backlog, task), [one for one in views.round_views(state) if one.kind == "round"]
    record, sessions = outcomes(state.paths), {}
    judged = [*(win.submission for win in record.wins.values()), *(one for one, _ in record.losses.values())]
    for one in sorted([*judged, *state.history.waiting.values()], key=lambda one: one.round):
        if (one.task and one.task.key == key) or (one.rework and one.rework.round in sessions):
            sessions[one.round] = one.session
    own = [entry for entry in rounds if entry.number in sessions]
    spent = (line for entry in own if not entry.task for line in _sessions_of(state.paths, entry.number))
    on_reworks = [line for line in spent if "task" not in (line.model_extra or {})]
    tokens = task.tokens + sum(line.tokens.total for line in on_reworks)
    usd = (task.usd or 0) + sum(line.cost_usd or 0 for line in on_reworks)
    listed = backlog.task_list.by_key.get(key)
    yield f"Task {one_line(task.id)}: {task.state}\n"
    yield from _rows(
        ("Title", task.title),
        ("After", ", ".join(task.after)),
        ("Verify", listed.verify if listed else ""),
        ("Proof" if task.state == "done" else "Now", task.remark),
        ("Your note", backlog.note(key)),
        *(("To rework", one.text) for one in state.history.open_reworks if one.round in sessions),
        ("Its work", task.work),
        ("Cost", cost(tokens, usd or None) if tokens or usd else ""),
    )
    steps = {sessions[entry.number]: _attempt(entry) for entry in own}
    for empty in (one for one in backlog.attempts(key) if one.round is None):
        steps[empty.session] = [f"\nSession {empty.session}: {one_line(empty.reason, 4000)}"]
    for session in sorted(steps):
        yield from steps[session]
    last = backlog.last_work(key)
    shown = [record.wins[entry.number].verdict.commit for entry in own if entry.is_held]
    for commit in shown or ([last.commit] if last and last.commit else [entry.commit for entry in own[-1:]]):
        yield from _diff(state, commit)


def _attempt(entry: RoundView) -> list[str]:
    spent = cost(entry.tokens, entry.usd)
    rows = _rows(("Summary", entry.summary), ("Verdict", entry.reason), *entry.remarks, ("Cost", spent))
    return [f"\nRound {entry.number}: {wording.outcome(entry)}", *(f"  {row}" for row in rows)]


def _rows(*rows: tuple[str, str]) -> list[str]:
    return list(columns([(name, one_line(value, 4000)) for name, value in rows if value]))


def _diff(state: RunState, commit: str) -> Iterator[str]:
    """Against a champion that it was never merged onto, a round would seem to undo the gains in between."""
    git = state.paths.git
    if not (parent := git.resolve(f"{commit}^")[0]):
        yield "\nIts commits are no longer in this repository."
        return
    yield f"\n$ git diff {parent[:12]} {commit[:12]}"
    yield plain(git("diff-tree", "--patch", "--stat", "--find-renames", parent, commit))


def _results(paths: RunPaths, verdict: Verdict) -> Iterator[str]:
    is_a_session = "RELAY_ROLE" in os.environ
    tables = {
        "Results, against the champion's": verdict.results,
        "Constraints, against the best champion's": verdict.constraints,
        "Hidden constraints, which builders do not see": [] if is_a_session else hidden_values.read(paths, verdict),
    }
    for title, rows in tables.items():
        if rows:
            yield f"\n{title}:"
            yield from columns([results.COLUMNS, *map(results.cells, rows)])
    if any(row.interval for rows in tables.values() for row in rows):
        yield results.LEGEND


def _sessions_of(paths: RunPaths, number: int) -> list[SessionLine]:
    return [line for line in session_lines(paths.engine) if (line.model_extra or {}).get("round") == number]


def _session_label(line: SessionLine) -> str:
    notes = [line.role, *(["spend estimated"] if line.spend_basis == "estimated" else [])]
    notes += ["dollars computed"] if line.cost_basis == "computed" else []
    return f"{line.session} ({', '.join(notes)})"


def _lines_of(paths: RunPaths, number: int) -> tuple[Submission | None, Verdict | None]:
    lines: Iterator[dict[str, Any]] = map(parse_line, paths.ledger.lines())
    last = {line["kind"]: line for line in lines if line.get("round") == number}
    submission = Submission.model_validate(last["round"]) if "round" in last else None
    return submission, Verdict.model_validate(last["verdict"]) if "verdict" in last else None
