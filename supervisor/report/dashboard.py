"""The live view: a few lines that stay under whatever the run prints."""

from typing import Any

from rich.console import Console
from rich.live import Live
from rich.text import Text

from relay.supervisor import text
from relay.supervisor.process.watcher import Activity
from relay.supervisor.report import tasks, wording
from relay.supervisor.report.view import RoundView, RunView

_VERDICTS = 3
_OTHER_LINES = 13
_TONES = {"promoted": "green", "lost": "yellow"}


class Dashboard:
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
            label += f", {wording.cost(activity.tokens, activity.usd)}"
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
