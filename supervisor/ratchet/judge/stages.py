"""From a submitted round to its verdict: merge, gates, measure, review, verdict.

The first four share nothing between rounds, so several slots can run them at once. A loss passes through those that
follow it. Only `verdict.record` is serial.
"""

import time
from collections.abc import Callable

from relay.supervisor.backoff import Backoff
from relay.supervisor.budget.log import SessionLine
from relay.supervisor.errors import Exit, Stop
from relay.supervisor.evaluate.evaluator import Evaluator
from relay.supervisor.evaluate.results import Measurement
from relay.supervisor.evaluate.workspace import SetupOutage, Workspace
from relay.supervisor.gates import run_gates
from relay.supervisor.gates.base import Candidate
from relay.supervisor.ratchet.judge import champion, merging, verdict
from relay.supervisor.ratchet.judge.evaluators import evaluator_for, workspace_for
from relay.supervisor.ratchet.judge.judging import GatedRound, JudgedRound, Judging, MergedRound
from relay.supervisor.ratchet.judge.measure.stage import measure
from relay.supervisor.ratchet.judge.modes import mode_of
from relay.supervisor.ratchet.judge.review import panel, reviewer
from relay.supervisor.ratchet.judge.review.stage import review
from relay.supervisor.ratchet.record.lines import Champion, Submission, Verdict
from relay.supervisor.ratchet.record.sessions import REVIEWER
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.session.engine import Engine
from relay.supervisor.session.retries import Hold
from relay.supervisor.session.spec import Outcome
from relay.supervisor.text import duration

_LONGEST_PAUSE = 600


def assess(judging: Judging, submission: Submission, base: Champion) -> JudgedRound:
    state, engine = judging.state, judging.engine
    moved = merging.onto(base, state.paths.git, state.ledger, submission, judging.ticked_trees)
    if isinstance(moved, Verdict):
        return JudgedRound(moved, Measurement(), False)
    evaluator = evaluator_for(state.paths, state.config, engine.runner, engine, moved.commit)
    return _through_outages(
        judging, lambda: evaluator.on_one_machine(lambda: _after_merging(judging, evaluator, moved, base))
    )


def _after_merging(judging: Judging, evaluator: Evaluator, submission: Submission, base: Champion) -> JudgedRound:
    state = judging.state
    workspace = workspace_for(state.paths, state.config, evaluator, base.commit)
    before = champion.measurement(state.paths, state.config, evaluator, base.commit)
    if before.setup:
        raise SetupOutage(before.setup)
    gated = gate(state, workspace, MergedRound(submission, base, before))
    measured = measure(state, workspace, gated)
    reviewed = review(judging, workspace, measured)
    return verdict.draft(workspace, reviewed)


def gate(state: RunState, workspace: Workspace, merged: MergedRound) -> GatedRound:
    mode = mode_of(state.config)
    candidate = Candidate(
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
    return GatedRound(merged, run_gates(candidate))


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
