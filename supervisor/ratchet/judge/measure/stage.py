"""Run the commands that the judge mode asks for, and then the constraints."""

from dataclasses import replace

from relay.supervisor.evaluate.workspace import SetupFailed, Workspace
from relay.supervisor.gates.base import Loss
from relay.supervisor.ratchet.judge.evidence import Decision, Evidence, NeedContest, NeedVerify
from relay.supervisor.ratchet.judge.judging import GatedRound, MeasuredRound, MergedRound
from relay.supervisor.ratchet.judge.measure import constraints
from relay.supervisor.ratchet.judge.measure.contest import Contest
from relay.supervisor.ratchet.judge.measure.sampler import Sampler
from relay.supervisor.ratchet.judge.measure.verifying import task_evidence, verify
from relay.supervisor.ratchet.judge.modes import mode_of
from relay.supervisor.ratchet.state import RunState


def measure(state: RunState, workspace: Workspace, gated: GatedRound) -> MeasuredRound:
    merged, results = gated.merged, gated.results
    evidence = Evidence(state.config, merged.submission, merged.before, results.measurement)
    if results.loss:
        return MeasuredRound(merged, evidence, Decision.of(results.loss))
    if state.tasks:
        task = task_evidence(state.paths.git, state.tasks, merged.submission, merged.base.commit, results.missing_tests)
        evidence = replace(evidence, task=task)
    try:
        measured = _for_the_mode(workspace, merged, evidence)
        return _within_constraints(workspace, measured) if _may_be_built_on(measured.decision) else measured
    except SetupFailed as failure:
        return MeasuredRound(merged, evidence, Decision.of(Loss.of_setup(failure.result)))


def _for_the_mode(workspace: Workspace, merged: MergedRound, evidence: Evidence) -> MeasuredRound:
    judge, commit, base = evidence.config.judge, merged.submission.commit, merged.base.commit
    sampler = Sampler.of_metric(workspace, commit, judge)
    while True:
        match step := mode_of(evidence.config).step(evidence):
            case NeedContest():
                contest = Contest(judge, sampler, base, merged.base_score, workspace.is_remote)
                evidence = replace(evidence, contest=contest.decide())
            case NeedVerify(command):
                assert evidence.task
                runs = {**evidence.task.runs, command: verify(workspace, step, commit, base)}
                evidence = replace(evidence, task=replace(evidence.task, runs=runs))
            case _:
                return MeasuredRound(merged, evidence, step if isinstance(step, Decision) else None, sampler.samples)


def _may_be_built_on(decision: Decision | None) -> bool:
    if not decision or decision.promoted:
        return True
    return bool((decision.comparison and decision.comparison.too_close) or (decision.task and decision.task.carry_on))


def _within_constraints(workspace: Workspace, measured: MeasuredRound) -> MeasuredRound:
    """Up to the first loss. What holds goes into the challenger's measurement."""
    evidence, held = measured.evidence, {}
    judge = evidence.config.judge
    for one in judge.constraints:
        sampler = constraints.sampler_for(workspace, one, evidence.submission.commit, judge)
        test = constraints.ConstraintTest(one, judge, evidence.champion.constraints[one.name], sampler)
        if isinstance(found := test.hold(trusts_the_record=not workspace.is_remote), Decision):
            return replace(measured, decision=measured.decision.overruled(found) if measured.decision else found)
        held[one.name] = found
    challenger = evidence.challenger.model_copy(update={"constraints": held})
    return replace(measured, evidence=replace(evidence, challenger=challenger))
