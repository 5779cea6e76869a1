"""What a run prints: a live view on a terminal, and plain lines anywhere else."""

import os
import select
import sys
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self, TextIO

from rich.console import Console
from rich.live import Live
from rich.text import Text

from relay.supervisor import text
from relay.supervisor.process.watcher import Activity, Watcher
from relay.supervisor.report import tasks, wording
from relay.supervisor.report.view import RoundView, RunView
from relay.supervisor.text import plain

_SHORTEST_REDRAW = 0.25
_VERDICTS = 3
_OTHER_LINES = 13
_TONES = {"promoted": "green", "lost": "yellow"}


class Terminal(Watcher):
    """Nothing that happens to the output can harm the run."""

    def __init__(self, stream: TextIO | None = None) -> None:
        self._output = _Output(stream or sys.stdout)
        self._dashboard: _Dashboard | None = None
        self._run: RunView | None = None
        self._activity: Activity | None = None
        self._drawn_at = 0.0

    def __enter__(self) -> Self:
        if self._output.isatty() and os.environ.get("TERM") not in ("dumb", "unknown"):
            self._dashboard = _Dashboard(self._output)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._dashboard:
            self._dashboard.close()
        self._dashboard = None

    def say(self, text: str) -> None:
        if self._dashboard:
            self._dashboard.print(plain(text))
        else:
            self._output.write(plain(text) + "\n")

    def show(self, run: RunView) -> None:
        """The run's facts changed. They include whatever has ended, so only a wait is still going on."""
        self._run = run
        self._draw(self._activity if run.state == "waiting" else None)

    def began(self, activity: Activity) -> None:
        self._draw(activity)

    def tick(self, activity: Activity) -> None:
        if self._dashboard and time.monotonic() - self._drawn_at >= _SHORTEST_REDRAW:
            activity = replace(activity, elapsed=_coarse(activity.elapsed))
            if activity != self._activity:
                self._draw(activity)

    def _draw(self, activity: Activity | None) -> None:
        self._activity = activity
        # A write to a terminal held by Ctrl+S would block, and nobody would enforce the deadline or the caps.
        if self._dashboard and self._output.is_ready():
            self._dashboard.draw(self._run, activity)
            self._drawn_at = time.monotonic()


def _coarse(seconds: float) -> float:
    """The clock slows as time passes, so that a silent session costs one redraw a minute."""
    step = 1 if seconds < 5 else 5 if seconds < 20 else 20 if seconds < 60 else 60
    return seconds // step * step


class _Output:
    """A stream whose writes are flushed at once and never fail."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream
        self.encoding = getattr(stream, "encoding", None) or "utf-8"

    def write(self, text: str) -> int:
        if stream := self._stream:
            try:
                stream.write(text.encode(self.encoding, "replace").decode(self.encoding))
                stream.flush()
            except (BlockingIOError, ValueError):
                pass
            except OSError:
                # What stays in its buffer would fail again as Python exits, and change the exit code.
                with suppress(OSError, ValueError), open(os.devnull, "wb") as nowhere:
                    os.dup2(nowhere.fileno(), stream.fileno())
        return len(text)

    def flush(self) -> None:
        """Every write did."""

    def isatty(self) -> bool:
        with suppress(OSError, ValueError):
            return bool(self._stream and self._stream.isatty())
        return False

    def is_ready(self) -> bool:
        with suppress(OSError, ValueError):
            return bool(self._stream and select.select([], [self._stream], [], 0)[1])
        return False


class _Dashboard:
    """The live view: a few lines that stay under whatever the run prints."""

    def __init__(self, output: Any) -> None:
        self._console = Console(file=output, force_terminal=True, markup=False, emoji=False, highlight=False)
        self._live = Live(
            console=self._console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            vertical_overflow="crop",
        )
        self._shown = Text()
        self._live.start()
        # A supervisor that is killed could not bring the cursor back.
        self._console.show_cursor()

    def close(self) -> None:
        self._live.stop()

    def print(self, line: str) -> None:
        self._console.print(Text(line), soft_wrap=True)

    def draw(self, run: RunView | None, activity: Activity | None) -> None:
        lines = [Text()]
        if run:
            lines.append(_heading(run))
        if run and run.slots:
            lines += _slots(run, self._console.height - _OTHER_LINES)
        elif activity:
            lines += self._doing(activity, has_meters=run is not None)
        if run and run.tasks:
            lines += [
                Text.assemble(_name("Task"), f"{task.id}: {task.title}") for task in run.tasks.having("running")[:1]
            ]
            share = run.tasks.counts["done"] / max(1, run.tasks.total)
            lines.append(self._gauge("Tasks", share, tasks.counts(run.tasks)))
            if estimate := tasks.estimate(run.tasks):
                lines.append(self._gauge("Estimate", None, estimate))
        if run:
            lines += [self._gauge(meter.name, meter.share, meter.reading) for meter in _meters(run, activity)]
            lines += [_verdict(entry) for entry in run.last_rounds if entry.kind == "round"][-_VERDICTS:]
            when = "these rounds" if run.slots else "this round"
            lines.append(Text(f"Ctrl+C pauses. `relay stop` ends the run after {when}.", "dim"))
        view = Text("\n", no_wrap=True, overflow="ellipsis").join(lines)
        if view != self._shown:
            self._shown = view
            self._live.update(view, refresh=True)

    def _doing(self, activity: Activity, *, has_meters: bool) -> list[Text]:
        label, clock = text.one_line(activity.label), text.duration(activity.elapsed)
        if activity.kind == "wait":
            label = f"waiting for {label}" + (f", until {text.local_time(activity.until)}" if activity.until else "")
        if activity.tokens and not has_meters:
            label += f", {text.cost(activity.tokens, activity.usd)}"
        now = Text.assemble(_name("Now"), (label, "cyan"), f"  {text.one_line(activity.action)}")
        if not activity.deadline:
            return [now, self._gauge("Elapsed", None, clock)]
        reading = f"{clock} of {text.duration(activity.deadline)}"
        name = "Wait" if activity.kind == "wait" else "Deadline"
        return [now, self._gauge(name, min(1, activity.elapsed / activity.deadline), reading)]

    def _gauge(self, name: str, share: float | None, reading: str) -> Text:
        width = max(5, min(24, self._console.width - 45))
        if share is None:
            return Text.assemble(_name(name), " " * (width + 2), reading)
        full, empty = "#." if self._console.options.ascii_only else "━─"
        filled = round(share * width)
        used = full * filled, "yellow" if share >= 0.8 else "blue"
        return Text.assemble(_name(name), used, (empty * (width - filled), "dim"), "  ", reading)


def _name(name: str) -> tuple[str, str]:
    return f"{name:<11}", "dim"


def _slots(run: RunView, room: int) -> list[Text]:
    shown, lines = run.slots[: max(2, room)], []
    for slot in shown:
        number, round_number, who, elapsed, spent, doing = map(text.one_line, wording.slot_row(slot, run.at))
        facts = ", ".join(filter(None, [f"round {round_number}", who, elapsed, spent]))
        lines.append(Text.assemble(_name(f"Slot {number}"), (facts, "cyan"), f"  {doing}"))
    if hidden := len(run.slots) - len(shown):
        lines.append(Text.assemble(_name(""), f"and {hidden} more, which `relay status` lists"))
    if run.is_judging_behind:
        lines.append(Text.assemble(_name(""), (wording.JUDGING_IS_BEHIND, "yellow")))
    return lines


def _heading(run: RunView) -> Text:
    is_judging = any(entry.kind == "round" and entry.promoted is None for entry in run.last_rounds[-1:])
    number = run.rounds + (wording.is_live(run) and not is_judging) if run.champion else 0
    return Text.assemble((f"{f'Round {number}':<11}", "bold"), f"champion: {text.one_line(wording.champion(run))}")


def _meters(run: RunView, activity: Activity | None) -> list[wording.Meter]:
    """The last meter counts rounds since a win, which the verdicts show."""
    return [meter for meter in wording.meters(run, activity)[:-1] if meter.cap or meter.used != "unknown"]


def _verdict(entry: RoundView) -> Text:
    outcome = wording.outcome(entry)
    remark = text.one_line(entry.reason or entry.summary)
    return Text.assemble(_name(wording.title(entry)), (f"{outcome:<10}", _TONES.get(outcome, "")), remark)
