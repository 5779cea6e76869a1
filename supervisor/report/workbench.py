"""workbench.md: the run's story, round by round."""

from collections.abc import Sequence

from relay.supervisor.report import wording
from relay.supervisor.report.view import RoundView, RunView
from relay.supervisor.text import cost, counted, markdown


def render_workbench(run: RunView, rounds: Sequence[RoundView]) -> str:
    wins = sum(entry.is_held for entry in rounds)
    basis = "" if run.spend.usd is None or run.spend.usd_basis == "reported" else f" ({run.spend.usd_basis})"
    opening = (
        "# Workbench\n\n"
        f"- **Goal:** {markdown(run.goal, 600)}\n"
        f"- **State:** {markdown(wording.state(run), 600)}\n"
        f"- **Champion:** {markdown(wording.champion(run))}\n"
        f"- **So far:** {counted(run.rounds, 'round')}, {wins} promoted, "
        f"{cost(run.spend.tokens, run.spend.usd)}{basis}\n\n"
        "Relay writes this file from the ledger. `relay show N` prints a round with its diff.\n"
    )
    return "\n".join([opening, *map(_chapter, rounds)])


def _chapter(entry: RoundView) -> str:
    # Each text follows a label, so that none can open a heading or a list of its own.
    lines = [f"## {wording.title(entry)}: {wording.outcome(entry)}", ""]
    if entry.summary:
        lines.append(f"- Summary: {markdown(entry.summary, 600)}")
    if entry.reason:
        lines.append(f"- Verdict: {markdown(entry.reason, 600)}")
    lines += [f"  - {choice}: {markdown(gap, 400)}" for choice, gap in wording.ballots(entry)]
    lines.append(f"- {' · '.join(wording.facts(entry))}\n")
    return "\n".join(lines)
