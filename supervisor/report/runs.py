"""What `relay runs` prints."""

from collections.abc import Sequence
from dataclasses import dataclass

from relay.supervisor import text
from relay.supervisor.budget.spend import Spend
from relay.supervisor.report.status import columns


@dataclass(frozen=True)
class RunRow:
    """Scripts rely on these names."""

    run: str
    goal: str
    state: str
    rounds: int | None
    spend: Spend | None
    """This and the rounds are None when the record cannot be read."""


def render_runs(rows: Sequence[RunRow]) -> str:
    if not rows:
        return "No run has started in this repository."
    lines = columns([("Run", "State", "Rounds", "Spend", "Goal"), *map(_cells, rows)])
    spends = [row.spend for row in rows if row.spend]
    if len(rows) > 1:
        dollars = [spend.usd for spend in spends if spend.usd is not None]
        total = text.cost(sum(spend.tokens for spend in spends), sum(dollars) if dollars else None)
        unknown = len(spends) < len(rows) or (dollars and any(one.tokens and one.usd is None for one in spends))
        lines += ["", f"In all: {total}{', and more that is not known' if unknown else ''}."]
    return "\n".join(lines)


def _cells(row: RunRow) -> list[str]:
    spend = text.cost(row.spend.tokens, row.spend.usd) if row.spend else "unknown"
    if row.spend and row.spend.usd and row.spend.usd_basis != "reported":
        spend += f" ({row.spend.usd_basis})"
    rounds = "unknown" if row.rounds is None else str(row.rounds)
    return [text.one_line(row.run), row.state.replace("_", " "), rounds, spend, text.one_line(row.goal, 60)]
