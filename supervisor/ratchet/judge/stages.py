"""From a submitted round to its verdict: merge, gates, measure, review, verdict.

Several slots run the first four at once, each on top of the round ahead of it in the merge queue. The gates start at
once; the rest waits for what it needs to know of that round. A loss passes through the stages that follow it. Only
`verdict.record` is serial.
"""

import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from relay.supervisor.backoff import Backoff
from relay.supervisor.budget.log import SessionLine
from relay.supervisor.errors import Exit, Stop
from relay.supervisor.evaluate import units
from relay.supervisor.evaluate.evaluator import Evaluator
from relay.supervisor.evaluate.results import Measurement
from relay.supervisor.evaluate.workspace import SetupOutage, Workspace
from relay.supervisor.gates import checks, run_gates
from relay.supervisor.gates.base import Candidate, GateResults
from relay.supervisor.process.sharing import USE_THE_SLOT, Unwanted
from relay.supervisor.ratchet.judge import champion, merging, verdict
from relay.supervisor.ratchet.judge.evaluators import evaluator_for, workspace_for
from relay.supervisor.ratchet.judge.judging import GatedRound, JudgedRound, Judging, MeasuredRound, MergedRound
from relay.supervisor.ratchet.judge.measure.stage import measure
from relay.supervisor.ratchet.judge.modes import mode_of
from relay.supervisor.ratchet.judge.queueing import QueuedRound
from relay.supervisor.ratchet.judge.review import panel, reviewer
from relay.supervisor.ratchet.judge.review.stage import review
from relay.supervisor.ratchet.record.lines import Champion, Submission, TaskOutcome, Verdict
from relay.supervisor.ratchet.record.sessions import REVIEWER
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.session.engine import Engine
from relay.supervisor.session.retries import Hold
from relay.supervisor.session.spec import Outcome
from relay.supervisor.text import duration

T = TypeVar("T")
_LONGEST_PAUSE = 600
_DISTURBED = f"a command failed beside other slots, and passed when it ran alone. {USE_THE_SLOT}"
_WAITING = "Round {} failed in a way that a builder may have caused. It is tried again when those at work have ended."


def judge(judging: Judging, queued: QueuedRound) -> Verdict | None:
    """The verdict, once it is in the record. None if the round lost its place in the queue, and must join again."""
    recorded = None
    try:
        with suppress(Unwanted):
            judged = _assess(judging, queued)
            queued.wait_for_turn(judged.verdict)
            with judging.state.ledger.champion_lock:
                queued.require_place()
                recorded = verdict.record(judging, judged, queued.merged)
    finally:
        queued.leave(recorded)
    return recorded


def _assess(judging: Judging, queued: QueuedRound) -> JudgedRound:
    state, engine = judging.state, judging.engine
    submitted, base = state.history.waiting[queued.number], queued.base()
    if submitted.unfinished:
        kept = Verdict.unjudged(submitted, base, "its builder left it unfinished, and the work is kept")
        return JudgedRound(kept.model_copy(update={"task": TaskOutcome(carry_on=True)}), Measurement(), False)
    moved, joined_paths = merging.onto(base, state.paths.git, submitted, judging.ticked_trees)
    if isinstance(moved, Verdict):
        return JudgedRound(moved, Measurement(), False)
    queued.is_merged_as(moved)
    evaluator = evaluator_for(state.paths, state.config, engine.runner, engine, moved.commit)
    stages = _Stages(judging, queued, evaluator, moved, base)
    judged = _through_outages(judging, stages.run)
    # Relay's own merge may be to blame. A round has that excuse once, or a hopeless task would never be parked.
    if joined_paths and stages.is_broken and not submitted.resolves:
        loss = judged.verdict.model_copy(update={"commit": submitted.commit, "passed": None, "total": None})
        return replace(judged, verdict=merging.as_conflict(loss, joined_paths))
    return judged


class _Stages:
    """Those after the merge, for one round on one base."""

    def __init__(
        self, judging: Judging, queued: QueuedRound, evaluator: Evaluator, submission: Submission, base: Champion
    ) -> None:
        self.is_broken = False
        """It lost because a command failed, and not on its merits."""
        self._judging, self._queued, self._evaluator = judging, queued, evaluator
        self._submission, self._base, self._ahead = submission, base, queued.ahead()
        self._state, self._share = judging.state, judging.engine.runner.share
        # The rounds ahead could be waiting for the very machine that this one would hold while it waits for them.
        self._keeps_machine = not (evaluator.is_remote and self._ahead)

    def run(self) -> JudgedRound:
        return self._evaluator.on_one_machine(self._run) if self._keeps_machine else self._run()

    def _run(self) -> JudgedRound:
        state, queued = self._state, self._queued
        commit = (state.history.champion if self._ahead else self._base).commit
        workspace = workspace_for(state.paths, state.config, self._evaluator, commit)
        before = champion.measurement(state.paths, state.config, self._evaluator, commit)
        if before.setup:
            raise SetupOutage(before.setup)
        gated = self._gate(workspace, MergedRound(self._submission, self._base, before, self._ahead))
        if not gated.results.loss:
            queued.has_passed_gates(gated.results.measurement)
        measured = self._measure(workspace, gated)
        if (decision := measured.decision) and not decision.promoted:
            self.is_broken = workspace.has_run_commands and not decision.comparison
        else:
            queued.base_after_measuring()  # No session is paid for on top of a round that a command could yet stop.
            queued.has_passed_measuring(measured.measurement)
            queued.leave_if_stale(is_proven=bool(decision))
        reviewed = self._on_a_machine(workspace, partial(review, self._judging, workspace, measured))
        return verdict.draft(workspace, reviewed)

    def _gate(self, workspace: Workspace, merged: MergedRound) -> GatedRound:
        """Until the round ahead has its own measurement, the champion's stands in."""
        candidate = candidate_for(self._state, workspace, merged)
        self._share.failures.clear()
        results = self._on_a_machine(workspace, partial(run_gates, candidate))
        if (before := self._queued.base_after_gates()) and before != merged.before:
            merged, candidate = replace(merged, before=before), replace(candidate, before=before)
            if results.loss:
                results = self._on_a_machine(workspace, partial(run_gates, candidate))
            else:
                results.loss = self._on_a_machine(workspace, partial(checks.weigh_again, candidate, results))
        on_base = replace(candidate, commit=candidate.base, counts_passes=False, passes={})
        results = self._beyond_doubt(
            workspace,
            results,
            again=lambda: run_gates(replace(candidate, passes={})),
            has_lost=lambda found: bool(found.loss),
            base_fails_too=lambda: bool(checks.weigh_again(on_base, GateResults())),
        )
        return GatedRound(merged, results)

    def _measure(self, workspace: Workspace, gated: GatedRound) -> MeasuredRound:
        config = self._state.config
        has_scores = not gated.results.loss and bool(mode_of(config).metric(config) or config.judge.constraints)
        if has_scores and (before := self._queued.base_after_measuring()):
            gated = replace(gated, merged=replace(gated.merged, before=before))
        work = partial(measure, self._state, workspace, gated)
        self._share.failures.clear()
        is_alone = has_scores and not workspace.is_remote and _is_timed(gated.merged.before)
        with self._share.alone() if is_alone else nullcontext():
            measured = self._on_a_machine(workspace, work)
        return self._beyond_doubt(
            workspace, measured, again=work, has_lost=lambda found: bool(found.decision and not found.decision.promoted)
        )

    def _beyond_doubt(
        self,
        workspace: Workspace,
        found: T,
        again: Callable[[], T],
        has_lost: Callable[[T], bool],
        base_fails_too: Callable[[], bool] = lambda: False,
    ) -> T:
        """A loss that another slot may have caused, by holding a port, a file or the cores, is tried again alone.

        Everything else then waits, so it takes a reason: commands that have never passed side by side, a timeout,
        output that says something was taken, or a base that fails now too.
        """
        share = self._share

        def alone() -> T:
            workspace.begin_again("one")
            workspace.begin_again("two")
            share.failures.clear()
            with share.alone():
                second = again()
            if not has_lost(second):
                workspace.warnings.append(_DISTURBED)
            return second

        if has_lost(found):
            self._queued.step_aside()
        if has_lost(found) and (suspects := [one for one in share.failures if one.may_be_judging]):
            found = alone()
            if not has_lost(found):
                share.machine.loners.update(one.command for one in suspects if not one.timed_out)
        suspects = [one for one in share.failures if one.had_builders]
        if has_lost(found) and suspects and (any(one.names_a_holder for one in suspects) or base_fails_too()):
            self._judging.engine.runner.watcher.say(_WAITING.format(self._submission.round))
            with share.without_builders():
                return alone()
        return found

    def _on_a_machine(self, workspace: Workspace, work: Callable[[], T]) -> T:
        def afresh() -> T:
            workspace.forget_clones()
            return work()

        self._queued.require_place()
        return work() if self._keeps_machine else self._evaluator.on_one_machine(afresh)


def _is_timed(measurement: Measurement) -> bool:
    """Whether other work on the machine could change one of its scores."""
    scores = [measurement.score, *(best.score for best in measurement.constraints.values())]
    return any(not score.is_exact or units.involves_time(score.unit or "") for score in scores if score)


def candidate_for(state: RunState, workspace: Workspace, merged: MergedRound) -> Candidate:
    mode = mode_of(state.config, merged.submission.rework)
    return Candidate(
        state.paths.git,
        state.config,
        workspace,
        merged.submission.commit,
        merged.base.commit,
        merged.before,
        task_list=state.tasks.name if state.tasks else None,
        counts_passes=mode.counts_passes,
        allows_missing_tests=mode.reviews_missing_tests,
        original=state.history.original,
    )


def _through_outages(judging: Judging, work: Callable[[], JudgedRound]) -> JudgedRound:
    """When setup stops working on the champion no round is to blame, so judging waits for it."""
    timing = judging.state.config.session

    def wait(seconds: float, outage: SetupOutage) -> None:
        judging.engine.wait(Hold(f"setup to work again on the champion ({outage})", time.monotonic() + seconds))

    try:
        return Backoff(timing.backoff_seconds, _LONGEST_PAUSE, timing.outage_seconds).retry(work, SetupOutage, wait)
    except SetupOutage as outage:
        problem = f"setup has failed on the champion too for {duration(timing.outage_seconds or 0)} ({outage})"
        raise Stop(f"{problem}. Mend that, then run again", Exit.HARNESS) from None


def conclude(engine: Engine, outcome: Outcome) -> SessionLine:
    """Write the line of a judge's or a reviewer's session."""
    return (reviewer.conclude if outcome.ticket.role == REVIEWER else panel.conclude)(engine, outcome)
