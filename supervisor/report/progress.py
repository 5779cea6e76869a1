"""progress.html: one page with no script and no network needs, of a bounded size however long the run."""

from collections.abc import Sequence

from jinja2 import Template

from relay.supervisor import text
from relay.supervisor.report import captures, results, tasks, wording
from relay.supervisor.report.chart import charts
from relay.supervisor.report.pages import templates
from relay.supervisor.report.view import RoundView, RunView

LISTED = 100
"""The page lists this many of the latest rounds, and as many earlier champions."""
REFRESH_SECONDS = 15


def render_progress(run: RunView, rounds: Sequence[RoundView]) -> str:
    champions = [entry for entry in rounds[:-LISTED] if wording.is_champion(entry)]
    listed = [*champions[-LISTED:], *rounds[-LISTED:]][::-1]
    reigning = next(filter(wording.is_champion, listed), None)
    album = captures.CaptureGallery()
    shown = {
        id(entry): [album.embed(path) for path in entry.captures[: captures.PER_ROUND]]
        for entry in sorted(listed, key=lambda entry: entry is not reigning)
    }
    return _template().render(
        run=run,
        rounds=[(entry, shown[id(entry)]) for entry in listed],
        reigning=reigning,
        left_out=len(rounds) - len(listed),
        wins=sum(entry.kind == "round" and bool(entry.promoted) for entry in rounds),
        headline=_headline(run, rounds, reigning),
        charts=charts(run, rounds),
        trends=[
            *results.trends((one.commit, one.results) for one in rounds),
            *results.trends((one.commit, one.constraints) for one in rounds),
        ],
        refresh=REFRESH_SECONDS if wording.is_live(run) else None,
    )


def _headline(run: RunView, rounds: Sequence[RoundView], reigning: RoundView | None) -> tuple[str, str, str] | None:
    """How far the champion has come: a name, a figure and a remark."""
    if run.tasks:
        return "Tasks done", f"{run.tasks.counts['done']} of {run.tasks.total}", tasks.estimate(run.tasks)
    if not reigning:
        return None
    first = rounds[0]
    if run.has_scores and run.champion and (now := run.champion.score) is not None:
        remark = f"{run.better} is better"
        # An amendment may have changed the metric, and with it the meaning of earlier scores.
        base = next((entry for entry in reversed(rounds) if entry.kind != "round"), first)
        if base.score is not None and base.score != now:
            change = f" ({(now - base.score) / abs(base.score):+.1%})" if base.score else ""
            remark = f"from {wording.score(base.score)}{change}"
        return "Score", wording.score(now), remark
    if reigning.total:
        remark = f"from {first.passed or 0} of {first.total}" if first.total and first is not reigning else ""
        return "Passing", f"{reigning.passed or 0} of {reigning.total}", remark
    return None


def _template() -> Template:
    return templates("relay.supervisor.report").get_template(
        "progress.html", globals={"wording": wording, "text": text, "results": results}
    )
