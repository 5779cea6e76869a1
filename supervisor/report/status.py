"""The run at a glance: STATUS.md, and the same facts for `relay status`."""

from collections.abc import Sequence
from dataclasses import asdict

from relay.supervisor import text
from relay.supervisor.report import wording
from relay.supervisor.report.view import RunView, SessionView

SHOWN = 5
_SESSION_COLUMNS = ("Session", "Role", "Time", "Spend", "Gate", "Ending")


def render_status(run: RunView) -> str:
    lines = ["# Relay status", ""]
    lines += [f"- **{name}:** {text.markdown(value, 1000)}" for name, value in _overview(run)]
    lines += ["", _provenance(run), "", "## Spend against the caps", ""]
    lines += [f"- {meter.name}: {meter.reading}" for meter in wording.meters(run)]
    if run.last_sessions:
        rows = [_SESSION_COLUMNS, ["---"] * len(_SESSION_COLUMNS), *map(_session_row, run.last_sessions[-SHOWN:])]
        lines += ["", "## Last sessions", ""]
        lines += ["| " + " | ".join(map(text.markdown, row)) + " |" for row in rows]
    for heading, entries in _troubles(run):
        lines += ["", f"## {heading}", "", *(f"- {text.markdown(entry, 600)}" for entry in entries)]
    return "\n".join(lines) + "\n"


def render_summary(run: RunView) -> str:
    """For a terminal."""
    lines = columns([(name, text.one_line(value, 1000)) for name, value in _overview(run)])
    lines += ["", *columns([(meter.name, meter.reading) for meter in wording.meters(run)])]
    if run.last_sessions:
        rows = [[text.one_line(cell) for cell in _session_row(session)] for session in run.last_sessions[-SHOWN:]]
        lines += ["", *columns([_SESSION_COLUMNS, *rows])]
    for heading, entries in _troubles(run):
        lines += ["", heading, *(f"- {text.one_line(entry, 600)}" for entry in entries)]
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
        "pid": run.pid if wording.is_live(run) else None,
        "waiting_until": run.waiting_until and text.timestamp(run.waiting_until),
        "warnings": list(run.warnings),
        "faults": list(run.faults),
    }


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _overview(run: RunView) -> list[tuple[str, str]]:
    return [
        ("State", wording.state(run)),
        ("Goal", text.one_line(run.goal[:2000]) or "none written yet"),
        ("Champion", wording.champion(run)),
        ("Sessions run", str(run.sessions)),
    ]


def _provenance(run: RunView) -> str:
    written = f"Written {text.local_time(run.at)}" + (f" by PID {run.pid}." if run.pid else ".")
    if not wording.is_live(run):
        return written
    return (
        f"{written} A supervisor that is killed cannot correct this file: "
        "if that process is gone, the run is dead. `relay status` checks the lock and tells you."
    )


def _session_row(session: SessionView) -> list[str]:
    basis = "" if session.spend_basis == "reported" else f" ({session.spend_basis})"
    return [
        str(session.number),
        session.role,
        f"{text.duration(session.seconds)} of {text.duration(session.deadline_seconds)}",
        wording.cost(session.tokens, session.usd) + basis,
        session.gate,
        session.ending,
    ]


def _troubles(run: RunView) -> list[tuple[str, Sequence[str]]]:
    lists = [("Faults", run.faults), ("Last warnings", run.warnings[-2 * SHOWN :])]
    return [(heading, entries) for heading, entries in lists if entries]
