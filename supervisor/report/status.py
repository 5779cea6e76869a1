"""The run at a glance: STATUS.md, and the same facts for `relay status`."""

from collections.abc import Sequence
from dataclasses import asdict

from relay.supervisor import text
from relay.supervisor.report import tasks, wording
from relay.supervisor.report.view import RunView, SessionView

SHOWN = 5
_SESSION_COLUMNS = ("Session", "Role", "Time", "Spend", "Stop gate", "Ending")
_STOP_GATE = {"own_accord": "not needed", "held": "held it", "gave_way": "gave way", "not_fired": "-"}


def render_status(run: RunView) -> str:
    lines = ["# Relay status", ""]
    lines += [f"- **{name}:** {text.markdown(value, 1000)}" for name, value in _overview(run)]
    lines += ["", _provenance(run), "", "## Spend against the caps", ""]
    lines += [f"- {meter.name}: {meter.reading}" for meter in wording.meters(run)]
    for heading, (names, *rows) in _tables(run):
        lines += ["", f"## {heading}", ""]
        lines += ["| " + " | ".join(map(text.markdown, row)) + " |" for row in (names, ["---"] * len(names), *rows)]
    for heading, entries in _troubles(run):
        lines += ["", f"## {heading}", "", *(f"- {text.markdown(entry, 800)}" for entry in entries)]
    return "\n".join(lines) + "\n"


def render_summary(run: RunView) -> str:
    """For a terminal."""
    lines = columns([(name, text.one_line(value, 1000)) for name, value in _overview(run)])
    lines += ["", *columns([(meter.name, meter.reading) for meter in wording.meters(run)])]
    for _, rows in _tables(run):
        lines += ["", *columns([[text.one_line(cell) for cell in row] for row in rows])]
    for heading, entries in _troubles(run):
        lines += ["", heading, *(f"- {text.one_line(entry, 800)}" for entry in entries)]
    return "\n".join(lines)


def status_object(run: RunView) -> dict[str, object]:
    """What `relay status --json` prints. Scripts rely on these names."""
    return {
        "state": run.state,
        "reason": run.reason,
        "champion": run.champion and asdict(run.champion),
        "rounds": run.rounds,
        "sessions": run.sessions,
        "spend": asdict(run.spend),
        "caps": run.caps.model_dump(),
        "cap_sources": run.cap_sources,
        "pid": run.pid if wording.is_live(run) else None,
        "waiting_until": run.waiting_until and text.timestamp(run.waiting_until),
        "warnings": list(run.warnings),
        "faults": list(run.faults),
        "sandbox": run.sandbox.model_dump(include={"enabled", "network"}),
        **({"upstream": asdict(run.upstream)} if run.upstream else {}),
        **_side_by_side(run),
        **({"tasks": tasks.tasks_object(run.tasks)} if run.tasks else {}),
    }


def _side_by_side(run: RunView) -> dict[str, object]:
    """Left out of a run that has one builder."""
    found: dict[str, object] = {}
    if run.slots:
        found["slots"] = [asdict(slot) | {"since": text.timestamp(slot.since)} for slot in run.slots]
        found["judging_is_behind"] = run.is_judging_behind
    if run.builders:
        found["builders"] = [asdict(builder) for builder in run.builders]
    return found


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _overview(run: RunView) -> list[tuple[str, str]]:
    return [
        ("State", wording.state(run)),
        ("Goal", text.one_line(run.goal[:2000]) or "none written yet"),
        ("Champion", wording.champion(run)),
        *([("Upstream", wording.upstream(run.upstream))] if run.upstream else []),
        *tasks.overview(run.tasks),
        ("Sessions run", str(run.sessions)),
        ("Caps", run.caps.describe(run.cap_sources)),
        ("Sandbox", wording.sandbox(run.sandbox)),
        *([("Queue", wording.JUDGING_IS_BEHIND)] if run.is_judging_behind else []),
    ]


def _provenance(run: RunView) -> str:
    written = f"Written {text.local_time(run.at)}" + (f" by PID {run.pid}." if run.pid else ".")
    if not wording.is_live(run):
        return written
    return (
        f"{written} A supervisor that is killed cannot correct this file: "
        "if that process is gone, the run is dead. `relay status` checks the lock and tells you."
    )


def _tables(run: RunView) -> list[tuple[str, list[Sequence[str]]]]:
    """Each with its heading. The first row names the columns."""
    tables: list[tuple[str, list[Sequence[str]]]] = [
        ("Slots", [wording.SLOT_COLUMNS, *(wording.slot_row(slot, run.at) for slot in run.slots)]),
        ("Builders", [wording.BUILDER_COLUMNS, *map(wording.builder_row, run.builders)]),
        ("Last sessions", [_SESSION_COLUMNS, *map(_session_row, run.last_sessions[-SHOWN:])]),
    ]
    return [(heading, rows) for heading, rows in tables if rows[1:]]


def _session_row(session: SessionView) -> list[str]:
    basis = "" if session.spend_basis == "reported" else f" ({session.spend_basis})"
    return [
        str(session.number),
        session.role,
        f"{text.duration(session.seconds)} of {text.duration(session.deadline_seconds)}",
        text.cost(session.tokens, session.usd) + basis,
        _STOP_GATE[session.gate],
        session.ending,
    ]


def _troubles(run: RunView) -> list[tuple[str, Sequence[str]]]:
    remarks = [f"{label}: {said}" for label, said in run.remarks]
    lists = [("Faults", run.faults), (wording.FOR_THE_USER, remarks), ("Last warnings", run.warnings[-2 * SHOWN :])]
    return [(heading, entries) for heading, entries in lists if entries]
