"""Looking into a run from outside: one round, or the first sessions. Nothing here writes."""

import os
from collections.abc import Iterator
from itertools import islice
from typing import Any

from relay.supervisor.budget.log import SessionLine
from relay.supervisor.errors import RelayError
from relay.supervisor.harness.registry import HARNESSES
from relay.supervisor.ratchet.record import hidden_values
from relay.supervisor.ratchet.record.lines import Comparison, Submission, Verdict
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.record.remarks import remarks_on
from relay.supervisor.ratchet.record.sessions import BUILDER
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.ratchet.status import views
from relay.supervisor.report import first_sessions, results, wording
from relay.supervisor.report.status import columns
from relay.supervisor.session.charge import FAILED
from relay.supervisor.store.journal import parse_line
from relay.supervisor.text import one_line, plain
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
    rounds = views.round_views(paths)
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
        *((remark.kind, remark.text) for remark in (remarks_on(submission, verdict) if submission else ())),
        *(("Lesson", lesson) for lesson in (submission.lessons if submission else ())),
        ("Measured", ", ".join(wording.measures(entry))),
        *_samples(verdict.comparison if verdict else None),
        *(("Vote", f"{choice}. {gap}") for choice, gap in wording.ballots(entry)),
        *(
            ("Warning", warning)
            for warning in (verdict.warnings if verdict else ())
            if verdict and warning not in verdict.signals
        ),
        ("Cost", wording.cost(entry.tokens, entry.usd) if number else ""),
        ("Sessions", ", ".join(map(_session_label, _sessions_of(paths, number)))),
        *(("Capture", str(path)) for path in entry.captures),
        ("Commit", entry.commit),
    ]
    yield from columns([(name, one_line(value, 4000)) for name, value in rows if value])
    if verdict:
        yield from _results(paths, verdict)
    if verdict and verdict.detail:
        yield "\nThe end of the failing output:"
        yield "\n".join(f"    {line}".rstrip() for line in plain(verdict.detail).strip("\n").split("\n"))
    if number:
        # Against a champion that it was never merged onto, the round would seem to undo the gains in between.
        parent = paths.git.resolve(f"{entry.commit}^")[0]
        base = parent or (verdict.against if verdict else history.champion.commit)
        yield f"\n$ git diff {base[:12]} {entry.commit[:12]}"
        if all(paths.git.resolve(base, entry.commit)):
            yield plain(paths.git("diff-tree", "--patch", "--stat", "--find-renames", base, entry.commit))
        else:
            yield "Its commits are no longer in this repository."


def _samples(found: Comparison | None) -> Iterator[tuple[str, str]]:
    if found and found.champion and found.challenger[1:]:
        for name, scores in (("Its runs", found.challenger), ("Champion's", found.champion)):
            yield name, f"{', '.join(f'{score:.6g}' for score in scores)} {found.unit}"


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
