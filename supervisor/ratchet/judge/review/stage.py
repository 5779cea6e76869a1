"""Hear the sessions that the judge mode asks for. What was said before a pause or a crash counts."""

from dataclasses import replace
from functools import partial

from relay.supervisor.evaluate.workspace import SetupFailed, Workspace
from relay.supervisor.gates.base import Loss
from relay.supervisor.ratchet.judge.evidence import Decision, Evidence, Need, NeedCapture, NeedReview, NeedVote
from relay.supervisor.ratchet.judge.judging import Judging, MeasuredRound, MergedRound, ReviewedRound
from relay.supervisor.ratchet.judge.modes import mode_of
from relay.supervisor.ratchet.judge.review import differences, reviewer
from relay.supervisor.ratchet.judge.review.panel import Panel
from relay.supervisor.ratchet.judge.review.wins import review_win
from relay.supervisor.ratchet.record.wins import outcomes
from relay.supervisor.text import one_line, some

_MOST_DOUBTS = 200


def review(judging: Judging, workspace: Workspace, measured: MeasuredRound) -> ReviewedRound:
    merged, evidence = measured.merged, measured.evidence
    if measured.decision and measured.decision.promoted and evidence.config.judge.wins_on_numbers:
        return review_win(judging, measured, measured.decision)
    if measured.decision:
        return ReviewedRound(merged, evidence, measured.decision)
    try:
        while not isinstance(step := mode_of(evidence.config, merged.submission.rework).step(evidence), Decision):
            evidence = _meet(step, judging, workspace, evidence, merged)
    except SetupFailed as failure:
        step = Decision.of(Loss.of_setup(failure.result))
    if evidence.votes:
        changed = reviewer.changed_lines(judging.state.paths.git, merged.base.commit, merged.submission.commit)
        evidence = replace(evidence, warnings=[*evidence.warnings, *differences.telltales(changed)])
    return ReviewedRound(merged, evidence, step)


def _meet(need: Need, judging: Judging, workspace: Workspace, evidence: Evidence, merged: MergedRound) -> Evidence:
    state, challenger, base = judging.state, evidence.submission, merged.base.commit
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
            assert evidence.task
            task, doubts = evidence.task.given, [one_line(doubt) for doubt in evidence.task.doubts[:_MOST_DOUBTS]]
            doubts += [f"and {len(rest)} more"] if (rest := evidence.task.doubts[_MOST_DOUBTS:]) else []
            ask = partial(reviewer.ask, judging, merged, results=results, doubts=doubts)
            if request := challenger.rework:
                earlier = outcomes(state.paths).wins[request.round]
                paths = some(state.paths.git.changed_paths(f"{earlier.verdict.commit}^", earlier.verdict.commit), 30)
                answer = ask(
                    "rework_reviewer.md", request=request, earlier=earlier.submission, paths=paths or "nothing"
                )
            else:
                assert state.tasks
                answer = ask("reviewer.md", task=task, note=state.tasks.note(task.key))
            return replace(evidence, review=answer)
    raise AssertionError(f"{need} is for the measure stage")
