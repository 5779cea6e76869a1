"""The geometry of the page's charts, in percent of the plot from its top left corner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from math import ceil, floor, inf, isfinite, log10

from relay.supervisor import text
from relay.supervisor.report import wording
from relay.supervisor.report.view import RoundView, RunView

PANEL_SEATS = 4
VOTES_TO_WIN = 3
CROWDED = 80
"""Above this many rounds the dots are small, have no labels, and merge where they overlap."""

_Point = tuple[float, float]
_Reading = tuple[RoundView, float | None]


@dataclass(frozen=True)
class Dots:
    kind: str
    path: str
    label: str = ""


@dataclass(frozen=True)
class Chart:
    title: str
    line: str
    line_name: str
    dots: Sequence[Dots]
    x_ticks: Sequence[tuple[float, str]]
    y_ticks: Sequence[tuple[float, str]]
    rule: tuple[float, str] | None
    """A level to reach or to stay under."""
    is_crowded: bool


class _Axis:
    """Round numbers that cover the values."""

    def __init__(self, low: float, high: float, *, whole: bool) -> None:
        if high - low <= max(abs(high) * 1e-9, 1e-200):
            room = 1 if whole or abs(high) < 1e-200 else abs(high) / 10
            low, high = low if low == 0 else low - room, high + room
        rough = (high - low) / 5
        unit = 10.0 ** floor(log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor >= rough)
        step = max(1, step) if whole else step
        self.marks = [index * step for index in range(floor(low / step), ceil(high / step) + 1)]

    def share(self, value: float) -> float:
        return max(0, min(100, 100 * (value - self.marks[0]) / (self.marks[-1] - self.marks[0])))

    def covers(self, value: float) -> bool:
        slack = (self.marks[-1] - self.marks[0]) / 1000
        return self.marks[0] - slack <= value <= self.marks[-1] + slack


def charts(run: RunView, rounds: Sequence[RoundView]) -> list[Chart]:
    """What the judge measured first, then what it cost."""
    judged = [entry for entry in rounds if entry.kind != "round" or entry.promoted is not None]
    if not any(entry.kind == "round" for entry in judged):
        return []
    if any(entry.started_from is not None for entry in rounds):
        # Builders that work side by side finish in any order, and the champion's line must not run backwards.
        places = accumulate(int(entry.kind == "round") for entry in rounds)
        rounds = [replace(entry, position=place) for entry, place in zip(rounds, places, strict=True)]
        judged = [entry for entry in rounds if entry.kind != "round" or entry.promoted is not None]
    drawn = [_climb(run, judged)]
    if run.has_votes:
        drawn.insert(0, _votes(judged))
    if any(entry.tokens for entry in rounds):
        drawn.append(_spend(run, rounds))
    return drawn


def _climb(run: RunView, rounds: Sequence[RoundView]) -> Chart:
    if run.has_scores and any(_plottable(entry.score) is not None for entry in rounds):
        target = _plottable(run.target)
        rule = None if target is None else (target, f"target {wording.score(target)}")
        readings = [(entry, _plottable(entry.score)) for entry in rounds]
        return _draw(f"Score, {run.better} is better", readings, _champions(readings), rule=rule, whole=False)
    total = max(entry.total or 0 for entry in rounds)
    if total and not (run.has_votes or run.tasks):
        readings = [(entry, entry.passed if entry.total else None) for entry in rounds]
        return _draw("Checks and tests passing", readings, _champions(readings), rule=(total, f"all {total}"))
    wins = accumulate(int(entry.is_held and not (run.tasks and not entry.task)) for entry in rounds)
    readings = list(zip(rounds, wins, strict=True))
    return _draw("Tasks done by this run" if run.tasks else "Promotions so far", readings, _champions(readings))


def _votes(rounds: Sequence[RoundView]) -> Chart:
    readings = [(entry, wording.votes_for(entry) if entry.votes else None) for entry in rounds if entry.kind == "round"]
    rule = VOTES_TO_WIN, f"{VOTES_TO_WIN} of {PANEL_SEATS} promote"
    return _draw("Votes for the challenger", readings, [], rule=rule, cover=(0, PANEL_SEATS))


def _spend(run: RunView, rounds: Sequence[RoundView]) -> Chart:
    sums = accumulate(entry.tokens for entry in rounds)
    steps = [(entry.x, total) for entry, total in zip(rounds, sums, strict=True)]
    cap = run.caps.tokens
    # A distant cap would flatten the line; the meters show it.
    rule = (cap, f"cap {text.tokens(cap)}") if cap and cap <= 5 * steps[-1][1] else None
    return _draw("Tokens spent", [], steps, rule=rule, cover=(0,), show=text.tokens, line_name="whole run")


def _plottable(value: float | None) -> float | None:
    return value if value is not None and isfinite(value) and abs(value) < 1e300 else None


def _champions(readings: Sequence[_Reading]) -> list[_Point]:
    return [(entry.x, value) for entry, value in readings if value is not None and wording.is_champion(entry)]


def _draw(
    title: str,
    readings: Sequence[_Reading],
    steps: Sequence[_Point],
    *,
    rule: tuple[float, str] | None = None,
    cover: Sequence[float] = (),
    whole: bool = True,
    show: Callable[[float], str] = wording.score,
    line_name: str = "champion",
) -> Chart:
    values = [*(value for _, value in steps), *cover, *(rule[:1] if rule else ())]
    values += _near(values, [value for _, value in readings if value is not None])
    last = max(1, readings[-1][0].x if readings else steps[-1][0])
    axis = _Axis(min(values), max(values), whole=whole)

    def place(number: float, value: float | None) -> _Point:
        """A round with no value is a mark under the plot, where nobody reads it as a value."""
        return round(100 * number / last, 1), 103 if value is None else round(100 - axis.share(value), 1)

    rounds = [mark for mark in _Axis(0, last, whole=True).marks if mark <= last]
    return Chart(
        title=title,
        line=_step_line([place(*step) for step in steps]),
        line_name=line_name,
        dots=_dots(readings, place, axis),
        x_ticks=[(place(mark, None)[0], f"{mark:.0f}") for mark in rounds],
        y_ticks=[(place(0, mark)[1], show(mark)) for mark in axis.marks],
        rule=(place(0, rule[0])[1], rule[1]) if rule else None,
        is_crowded=len(readings) > CROWDED,
    )


def _near(anchors: Sequence[float], values: list[float]) -> list[float]:
    """One round that scores a hundred times worse must not flatten the champion's line."""
    if not anchors:
        return values
    low, high = min(anchors), max(anchors)
    reach = max(3 * (high - low), abs(high), abs(low)) or inf
    return [value for value in values if low - reach <= value <= high + reach]


def _step_line(points: Sequence[_Point]) -> str:
    if not points:
        return ""
    (x, y), *rest = points
    return f"M{x:g} {y:g}" + "".join(f"H{x:g}V{y:g}" for x, y in dict(rest).items()) + "H100"


def _dots(readings: Sequence[_Reading], place: Callable[[float, float | None], _Point], axis: _Axis) -> list[Dots]:
    groups: dict[tuple[str, str], dict[_Point, None]] = {}
    for entry, value in readings:
        kind = "unmeasured" if value is None else wording.outcome(entry) if axis.covers(value) else "beyond"
        label = ""
        if len(readings) <= CROWDED:
            label = f"{wording.title(entry)}: " + ", ".join([wording.outcome(entry), *wording.measures(entry)])
        groups.setdefault((kind, label), {})[place(entry.x, value)] = None
    # A stroke of no length with round caps stays a circle however the plot is stretched.
    dots = [
        Dots(kind, "".join(f"M{x:g} {y:g}v{4 if kind == 'unmeasured' else 0.001}" for x, y in points), label)
        for (kind, label), points in groups.items()
    ]
    return sorted(dots, key=lambda group: group.kind != "lost")
