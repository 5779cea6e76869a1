"""Hear the sessions that the judge mode asks for. What was said before a pause or a crash counts."""

from dataclasses import replace

from relay.supervisor.evaluate.workspace import SetupFailed, Workspace
from relay.supervisor.gates.base import Loss
from relay.supervisor.ratchet.judge.evidence import Decision, Evidence, Need, NeedCapture, NeedReview, NeedVote
from relay.supervisor.ratchet.judge.judging import Judging, MeasuredRound, ReviewedRound
from relay.supervisor.ratchet.judge.modes import mode_of
from relay.supervisor.ratchet.judge.review.panel import Panel
from relay.supervisor.ratchet.judge.review.reviewer import Reviewer


def review(judging: Judging, workspace: Workspace, measured: MeasuredRound) -> ReviewedRound:
    merged, evidence = measured.merged, measured.evidence
    if measured.decision:
        return ReviewedRound(merged, evidence, measured.decision)
    try:
        while not isinstance(step := mode_of(evidence.config).step(evidence), Decision):
            evidence = _meet(step, judging, workspace, evidence, merged.base.commit)
    except SetupFailed as failure:
        step = Decision.of(Loss.of_setup(failure.result))
    return ReviewedRound(merged, evidence, step)


def _meet(need: Need, judging: Judging, workspace: Workspace, evidence: Evidence, base: str) -> Evidence:
    state, challenger = judging.state, evidence.submission
    panel = Panel(state, judging.engine, judging.beside)
    match need:
        case NeedCapture(side):
            failed = panel.capture(workspace, base if side == "champion" else challenger.commit)
            return replace(evidence, failed_captures={**evidence.failed_captures, side: failed})
        case NeedVote():
            while len(votes := panel.votes(challenger, base)) <= len(evidence.votes):
                judging.recheck()
                judging.heard(panel.hear_next(challenger, base, evidence.champion, evidence.challenger))
            return replace(evidence, votes=list(votes))
        case NeedReview(results):
            assert evidence.task and state.tasks
            reviewer = Reviewer(state, judging.engine, state.tasks)
            while not (answer := reviewer.review(challenger, base)):
                judging.recheck()
                judging.heard(reviewer.hear(challenger, base, results, evidence.task.doubts))
            return replace(evidence, task=replace(evidence.task, review=answer))
    raise AssertionError(f"{need} is for the measure stage")
