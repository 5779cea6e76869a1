"""progress.html: the place to review a run. It is one file that needs no network, of a bounded size."""

import re
import shlex
import stat
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from math import prod
from pathlib import Path
from typing import NamedTuple

from jinja2 import Template

from relay.supervisor import text
from relay.supervisor.report import results, tasks, wording
from relay.supervisor.report.chart import charts
from relay.supervisor.report.pages import templates
from relay.supervisor.report.view import DiffView, RoundView, RunView
from relay.supervisor.text import clip, one_line, plain

LISTED = 1000
"""The page lists this many of the latest rounds, and as many earlier champions."""
REFRESH_SECONDS = 15
CAPTURE_BYTES = 3 * 1024 * 1024
CAPTURES_PER_ROUND = 6
_TEXT_BYTES = 2000
_IMAGES = {"png": "png", "jpg": "jpeg", "jpeg": "jpeg", "gif": "gif", "webp": "webp", "svg": "svg+xml"}


class Concern(NamedTuple):
    """Something that needs the user."""

    tone: str
    label: str
    text: str
    round: str | None = None
    command: str = ""


def render_progress(run: RunView, rounds: Sequence[RoundView], diffs: Mapping[str, DiffView] | None = None) -> str:
    champions = [entry for entry in rounds[:-LISTED] if wording.is_champion(entry)]
    listed = [*champions[-LISTED:], *rounds[-LISTED:]][::-1]
    reigning = next(filter(wording.is_champion, listed), None)
    album = CaptureGallery()
    shown = {
        id(entry): [album.embed(path) for path in entry.captures[:CAPTURES_PER_ROUND]]
        for entry in sorted(listed, key=lambda entry: entry is not reigning)
    }
    script = (Path(__file__).with_name("templates") / "progress.js").read_text()
    winners = [entry for entry in rounds if entry.promoted]
    suite = results.trends((one.commit, one.results) for one in winners)
    return _template().render(
        script=script,
        script_digest=b64encode(sha256(script.encode()).digest()).decode(),
        concerns=_concerns(run),
        diffs=diffs or {},
        run=run,
        rounds=[(entry, shown[id(entry)]) for entry in listed],
        reigning=reigning,
        left_out=len(rounds) - len(listed),
        wins=sum(entry.is_held for entry in rounds),
        headline=_headline(run, rounds, reigning, suite),
        charts=charts(run, rounds),
        trends=[*suite, *results.trends((one.commit, one.constraints) for one in winners)],
        refresh=REFRESH_SECONDS if wording.is_live(run) else None,
    )


def _concerns(run: RunView) -> list[Concern]:
    """What stops work comes first, then what bears on merging, then the rest."""
    found = []
    for task in run.tasks.having("parked") if run.tasks else ():
        label, question = f"task {task.id}", task.remark.removeprefix(tasks.ASKS)
        label = f"Parked, {label}" if question == task.remark else f"Question, {label}"
        found.append(Concern("lost", label, question, None, f'relay tasks retry {shlex.quote(task.id)} --note ""'))
    for label, said in run.remarks:
        about = re.search(r", round (\d+)", label)
        found.append(Concern("start" if label.startswith("Follow-up") else "lost", label, said, about and about[1]))
    for warning in reversed(run.warnings):
        about = re.match(r"round (\d+): ", warning)
        label = f"Warning, round {about[1]}" if about else "Warning"
        found.append(Concern("conflict", label, warning[about.end() if about else 0 :], about and about[1]))
    return found


def _headline(
    run: RunView, rounds: Sequence[RoundView], reigning: RoundView | None, suite: Sequence[results.Trend]
) -> tuple[str, str, str] | None:
    """How far the champion has come: a name, a figure and a remark."""
    if run.tasks:
        return "Tasks done", f"{run.tasks.counts['done']} of {run.tasks.total}", tasks.estimate(run.tasks)
    if not reigning:
        return None
    first = rounds[0]
    if run.has_scores and run.champion and (now := run.champion.score) is not None:
        remark = f"{run.better} is better"
        # An amendment may have changed the metric, and with it the meaning of earlier scores.
        base = max((at for at, entry in enumerate(rounds) if entry.kind in ("start", "amend")), default=0)
        if (before := rounds[base].score) is not None and before != now:
            gains = [entry.gain for entry in rounds[base + 1 :] if entry.promoted]
            remark = _change(run, before, now, gains, suite[-1] if suite and reigning.results else None)
        return "Score", wording.score(now), remark
    if reigning.total:
        remark = f"from {first.passed or 0} of {first.total}" if first.total and first is not reigning else ""
        return "Passing", f"{reigning.passed or 0} of {reigning.total}", remark
    return None


def _change(run: RunView, before: float, now: float, gains: Sequence[float | None], mean: results.Trend | None) -> str:
    """Noisy scores from different hours cannot be compared, so the figure is the table's, or else the verdicts'."""
    start, paired = f"from {wording.score(before)}", [gain for gain in gains if gain is not None]
    if mean and mean.overall.change is None:
        return start
    if mean and mean.overall.interval:
        return f"{mean.overall.change:+.1%} pair by pair"
    if mean:
        return f"from {wording.score(mean.values[0])} ({mean.overall.change:+.1%})"
    if not paired:
        return f"{start} ({(now - before) / abs(before):+.1%})" if before else start
    if len(paired) < len(gains) or min(before, now) <= 0:
        return start
    sign = -1 if run.better == "lower" else 1
    return f"{prod(1 + sign * gain for gain in paired) - 1:+.1%} pair by pair"


def _template() -> Template:
    return templates("relay.supervisor.report").get_template(
        "progress.html", globals={"wording": wording, "text": text, "results": results}
    )


@dataclass(frozen=True)
class Capture:
    """With neither an image nor text, it is only named."""

    name: str
    image: str = ""
    text: str = ""


class CaptureGallery:
    """Embeds captures within a budget, first come, first served. A candidate's own code wrote them."""

    def __init__(self) -> None:
        self._room = CAPTURE_BYTES

    def embed(self, path: Path) -> Capture:
        name, kind = one_line(path.name, 80), _IMAGES.get(path.suffix[1:].lower())
        try:
            # A link could pull any of the user's files into a page that gets shared.
            found = path.lstat()
            size = found.st_size if kind else min(found.st_size, _TEXT_BYTES + 1)
            if not stat.S_ISREG(found.st_mode) or size > self._room:
                return Capture(name)
            with path.open("rb") as file:
                data = file.read(size)
        except OSError:
            return Capture(name)
        self._room -= size
        if kind:
            return Capture(name, image=f"data:image/{kind};base64,{b64encode(data).decode()}")
        if b"\0" in data:
            return Capture(name)
        return Capture(name, text=clip(plain(data.decode(errors="replace")), _TEXT_BYTES))
