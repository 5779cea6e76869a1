"""A suite's results and the constraints as benchstat prints them: before, after, change and interval."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import exp, hypot, log

from relay.supervisor.evaluate import units
from relay.supervisor.evaluate.results import ComparedResult
from relay.supervisor.text import markdown, one_line

COLUMNS = ("", "Before", "After", "Change", "95% interval", "")
LEGEND = "~ marks a change that noise could explain."
_NOT_PAIRED = "None is given where a noisy value was measured by itself, as after a drop, an accept or a rework."
_TIMES = ("s", "ms", "\u00b5s", "ns")
_MOST_ROWS = 100
_MOST_POINTS = 20
_BARS = "▁▂▃▄▅▆▇█"


@dataclass(frozen=True)
class Trend:
    """One result over the champions."""

    overall: ComparedResult
    values: Sequence[float]
    """The first champion's, and each later one's by the changes that were measured."""

    @property
    def heights(self) -> list[float]:
        """From 0 to 1. The scale spans at least a fifth of the value, so that noise looks flat."""
        count = min(len(self.values), _MOST_POINTS)
        values = [self.values[step * (len(self.values) - 1) // (count - 1)] for step in range(count)]
        low, high = min(values), max(values)
        span = max(high - low, abs(high) / 5) or 1
        return [0.5 + (value - (low + high) / 2) / span for value in values]

    @property
    def points(self) -> str:
        """Of a line in a box of 100 by 20."""
        heights = self.heights
        return " ".join(f"{100 * at / (len(heights) - 1):.0f},{20 * (1 - one):.1f}" for at, one in enumerate(heights))


def cells(row: ComparedResult) -> tuple[str, ...]:
    unit = _handy_unit(row)
    before, after = (_amount(value, row, unit) for value in (row.before, row.after))
    change = "" if row.change is None else f"{row.change:+.1%}"
    interval = "" if row.change is None else "exact"
    if row.interval:
        low, high = row.interval
        change, interval = "~" if low <= 0 <= high else change, f"{low:+.1%} to {high:+.1%}"
    remark = {"failed": "fails", "unsettled": "not settled"}.get(row.outcome or "", "")
    return one_line(row.name, 100), before, after, change, interval, remark


def trends(champions: Iterable[tuple[str, Sequence[ComparedResult]]]) -> list[Trend]:
    """From each champion's commit and results, oldest first. One without results, such as a merge, changes nothing."""
    known: dict[tuple[str, str], Trend] = {}
    last: list[Trend] = []
    for commit, rows in champions:
        if rows:
            measured = [row for row in rows if row.before is not None and row.after is not None]
            last = [_continued(known.get((row.against, row.name)), row) for row in measured]
        known |= {(commit, one.overall.name): one for one in last}
    return last


def shown(every: Sequence[Trend]) -> Sequence[Trend]:
    """A page and a description have limits. The last rows, with the mean and the constraints, stay."""
    return every[-_MOST_ROWS:]


def for_review(every: Sequence[Trend]) -> str:
    """A table in Markdown, or nothing."""
    rows = [("", *COLUMNS[1:-1], "Win by win", ""), ("---",) * (len(COLUMNS) + 1)]
    for one in shown(every):
        name, *figures, remark = cells(one.overall)
        bars = "".join(_BARS[round(height * (len(_BARS) - 1))] for height in one.heights)
        rows.append((markdown(name, 100), *map(markdown, figures), bars, remark))
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return f"{table}\n\n{explanation(every)}" if every else ""


def explanation(every: Sequence[Trend]) -> str:
    parts = ["Each change is the product of those measured from one champion to the next."]
    parts += [_NOT_PAIRED] if any(one.overall.change is None and one.overall.before for one in every) else []
    parts += [LEGEND] if any(one.overall.interval for one in every) else []
    parts += [f"`relay show` lists all {len(every)} results."] if len(every) > _MOST_ROWS else []
    return " ".join(parts)


def _continued(earlier: Trend | None, row: ComparedResult) -> Trend:
    """Each round is measured in pairs, so changes are multiplied. Values from different hours cannot be compared."""
    assert row.before is not None and row.after is not None
    if not earlier:
        return Trend(row, [row.before, row.after])
    start, steps = earlier.values[0], [earlier.overall, row]
    overall = row.model_copy(update={"before": start, "interval": None})
    if any(one.interval for one in steps) and all(map(_can_be_multiplied, steps)):
        factor = (1 + (earlier.overall.change or 0)) * (1 + (row.change or 0))
        reach = hypot(*(log((1 + one.interval[1]) / (1 + one.interval[0])) / 2 for one in steps if one.interval))
        overall.change, overall.interval = factor - 1, (factor / exp(reach) - 1, factor * exp(reach) - 1)
        return Trend(overall, [*earlier.values, start * factor])
    is_exact = start and not any(one.interval or one.change is None for one in steps)
    overall.change = (row.after - start) / abs(start) if is_exact else None
    return Trend(overall, [*earlier.values, row.after])


def _can_be_multiplied(row: ComparedResult) -> bool:
    is_positive = min(row.before or 0, row.after or 0) > 0
    return is_positive and row.change is not None and min(row.interval or (0,)) > -1


def _handy_unit(row: ComparedResult) -> str:
    """For a time, the largest in which it is at least 1."""
    try:
        return next((unit for unit in _TIMES if abs(units.convert(row.before or 0, row.unit, unit)) >= 1), row.unit)
    except ValueError:
        return row.unit


def _amount(value: float | None, row: ComparedResult, unit: str) -> str:
    if value is None:
        return "none"
    converted = units.convert(value, row.unit, unit)
    return f"{float(f'{converted:.4g}') if row.interval else converted:.7g} {unit}".rstrip()
