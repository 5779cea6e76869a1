"""Keeps STATUS.md, the pages and the terminal in step with the run. Only the main thread calls it."""

import time
from contextlib import suppress
from dataclasses import replace

from relay.supervisor.budget.log import SessionLine
from relay.supervisor.config.load import Overrides
from relay.supervisor.errors import RelayError
from relay.supervisor.process.watcher import Activity, Watcher
from relay.supervisor.ratchet.builder import handover
from relay.supervisor.ratchet.judge.ungated import Shortfall
from relay.supervisor.ratchet.record.lines import Overruling, Submission, Verdict
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.ratchet.status import views
from relay.supervisor.ratchet.status.diffs import Diffs
from relay.supervisor.ratchet.status.slots import SlotStatus, SlotTable
from relay.supervisor.report.progress import render_progress
from relay.supervisor.report.status import render_status
from relay.supervisor.report.terminal import Terminal
from relay.supervisor.report.view import State
from relay.supervisor.report.workbench import render_workbench
from relay.supervisor.store.secrets import write_page
from relay.supervisor.text import dollars, duration, one_line, tokens
from relay.supervisor.workflow.driver import Announcer

# The pages grow with the run. Drawing them while the next session runs, and for at most this share of the time,
# keeps a round's cost flat.
_PAGE_TIME_SHARE = 0.02
_SLOT_SECONDS = 0.9


class Reporter(Announcer):
    def __init__(self, state: RunState, terminal: Terminal, overrides: Overrides, *, lists_slots: bool) -> None:
        super().__init__(views.workflow(state.paths), terminal)
        choices = {"harness": overrides.harness, "model": overrides.model, "parallel": overrides.parallel}
        rounds = {"rounds": cap} if (cap := overrides.caps.get("rounds")) else {}
        self.status = self.status.model_copy(update={**choices, "caps": rounds})
        self.state = state
        self._faults: list[str] = []
        """Those that were last found. They are shown once the run has stopped."""
        self._goal = views.goal(state.paths)
        self.slots = SlotTable(self.say)
        self._lists_slots = lists_slots
        """Several slots are shown as a table. What a lone one does is shown as what the run does."""
        self._published: SlotStatus | None = None
        self._next_slots_at = 0.0
        self._is_behind = False
        self._pages_are_stale = False
        self._next_pages_at = 0.0
        self._diffs = Diffs(state.paths.git)
        self.shortfall = Shortfall()

    def start(self) -> None:
        SlotStatus.forget(self.state.paths.engine)
        self.update_status()

    def watcher_for(self, slot: int) -> Watcher:
        return self.slots.watcher(slot) if self._lists_slots else self

    def note_faults(self, faults: list[str]) -> None:
        self._faults = faults

    def began(self, activity: Activity) -> None:
        if self._is_behind or (self.state.tasks and activity.kind == "session"):
            self.refresh()
        if activity.kind == "session":
            self.say(f"Started {activity.label}, with a deadline of {duration(activity.deadline or 0)}.")
        super().began(activity)

    def tick(self, activity: Activity) -> None:
        self._draw_pages_when_due()
        super().tick(activity)

    def publish_slots(self, *, is_judging_behind: bool) -> None:
        """With a table of slots, this stands in for `tick`. However many there are, it costs one refresh a second."""
        self.slots.note_queue(is_judging_behind=is_judging_behind)
        if not self._lists_slots or time.monotonic() < self._next_slots_at:
            return
        self._next_slots_at = time.monotonic() + _SLOT_SECONDS
        if self.status.state == "waiting":
            self.update_status(state="running", reason="", waiting_until=None)
        with suppress(OSError):
            if (status := self.slots.status) != self._published:
                self._published = status
                status.save(self.state.paths.engine)
                self.refresh()
            else:
                self.terminal.show(views.run_view(self.state, self.status, self._goal, status))
        self._draw_pages_when_due()

    def _draw_pages_when_due(self) -> None:
        if self._pages_are_stale and time.monotonic() >= self._next_pages_at:
            with suppress(OSError):  # A page is no reason to end a live session. The stop draws it again.
                self.draw_pages()

    def session_ended(self, line: SessionLine) -> None:
        cost = "" if line.cost_usd is None else f", {dollars(line.cost_usd)}"
        basis = " (estimated)" if line.spend_basis == "estimated" else ""
        spent = f"{duration(line.wall_ms / 1000)}, {tokens(line.tokens.total)} tokens{basis}{cost}"
        self.say(f"Session {line.session}: {line.ending} ({spent}).")
        for warning in line.warnings:
            self.say(f"Warning: {warning}.")
        if self.state.history.waiting:
            self._is_behind = True  # Its verdict follows at once, or else a command or a judge begins.
        else:
            self.refresh()

    def round_judged(self, submission: Submission, verdict: Verdict) -> None:
        summary = one_line(submission.summary, 80)
        task = f", for the task {submission.task.id}," if submission.task else ""
        outcome = "is promoted" if verdict.promoted else verdict.outcome
        self.say(f'Round {verdict.round}{task} {outcome} ("{summary}"): {verdict.reason}.')
        for warning in verdict.warnings:
            self.say(f"Warning: {warning}.")
        self.refresh()

    def detected(self, sentences: list[str]) -> None:
        for sentence in sentences:
            self.say(sentence)
        self.read_shortfall()
        for warning in self.shortfall.warnings:
            self.warn(warning)
        self.refresh()

    def overruled(self, line: Overruling) -> None:
        self.say(line.sentence)
        if line.detail:
            self.say(line.detail[-1500:].rstrip())
        if not line.refusal:
            score = "" if line.score is None else f", score {line.score:.10g}"
            checks = f", {line.passed} of {line.total} checks pass" if line.total else ""
            self.say(f"The champion is commit {line.commit[:12]}{score}{checks}.")
        for warning in line.warnings:
            self.say(f"Warning: {warning}.")
        self.refresh()

    def update_status(self, **changes: object) -> None:
        super().update_status(**changes)
        self.refresh()

    def close(self, ending: State, reason: str) -> None:
        ending = ending if self.state.history.start else "not_started"
        self.update_status(state=ending, reason=reason, waiting_until=None, faults=self._faults)
        try:
            self.draw_pages()
        except ValueError:
            # A damaged ledger may not be drawable, and the pages of before the fault are still true.
            if not self._faults:
                raise

    def refresh(self) -> None:
        state, paths, self._is_behind = self.state, self.state.paths, False
        view = views.run_view(state, self.status, self._goal, self._published and self.slots.status)
        self.terminal.show(view)
        if state.history.start:
            if self.shortfall.commit != state.history.champion.commit:
                self.read_shortfall()
            # These hold all night, so later warnings must not push them out.
            lasting = self.shortfall.warnings
            warnings = [*(warning for warning in view.warnings if warning not in lasting), *lasting]
            write_page(paths.status, render_status(replace(view, warnings=warnings)))
            if not state.history.waiting or view.slots or view.state != "running":
                with state.lock:
                    text = handover.render(state.history, state.sessions, self.shortfall.failing)
                write_page(paths.handover, text)
            self._pages_are_stale = True

    def read_shortfall(self) -> None:
        with suppress(RelayError, OSError):  # After a fault, the sealed checks or the commit may not be readable.
            self.shortfall = Shortfall.of(self.state)

    def draw_pages(self) -> None:
        paths, began = self.state.paths, time.monotonic()
        if not self._pages_are_stale:
            return
        self._pages_are_stale = False
        view, rounds = views.run_view(self.state, self.status, self._goal), views.round_views(self.state)
        write_page(paths.workbench, render_workbench(view, rounds))
        write_page(paths.progress, render_progress(view, rounds, self._diffs.of(rounds)))
        self._next_pages_at = began + (time.monotonic() - began) / _PAGE_TIME_SHARE
