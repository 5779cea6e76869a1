"""Run the commands that the judge mode asks for, and then hold a suite's results and the constraints."""

from dataclasses import replace

from relay.supervisor.config.models import Constraint
from relay.supervisor.evaluate.results import BestValue
from relay.supervisor.evaluate.workspace import SetupFailed, Workspace
from relay.supervisor.gates.base import Loss
from relay.supervisor.ratchet.judge.evidence import Decision, Evidence, NeedContest, NeedVerify
from relay.supervisor.ratchet.judge.judging import GatedRound, MeasuredRound, MergedRound
from relay.supervisor.ratchet.judge.measure import constraints, suite
from relay.supervisor.ratchet.judge.measure.contest import Contest
from relay.supervisor.ratchet.judge.measure.holding import Held
from relay.supervisor.ratchet.judge.measure.sampler import Sampler
from relay.supervisor.ratchet.judge.measure.verifying import task_evidence, verify
from relay.supervisor.ratchet.judge.modes import mode_of
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.text import one_line, some


def measure(state: RunState, workspace: Workspace, gated: GatedRound) -> MeasuredRound:
    merged, results = gated.merged, gated.results
    evidence = Evidence(state.config, merged.submission, merged.before, results.measurement)
    if results.loss:
        return MeasuredRound(merged, evidence, Decision.of(results.loss))
    if (rework := merged.submission.rework) and rework.round in state.history.gone:
        return MeasuredRound(merged, evidence, Decision(False, f"the user has dropped round {rework.round} meanwhile"))
    if state.tasks or rework:
        task = task_evidence(state.paths.git, state.tasks, merged, results.missing_tests)
        evidence = replace(evidence, task=task)
    sampler = Sampler.of_metric(workspace, merged.submission.commit, state.config.judge)
    try:
        if rework and mode_of(state.config).metric(state.config):
            evidence = _scored_afresh(sampler, merged, evidence)
        measured = _for_the_mode(workspace, sampler, merged, evidence)
        if (close := measured.decision and measured.decision.comparison) and close.too_close:
            # It cannot win, so what is left to learn is not worth more pairs than it has had.
            sampler = sampler.reading(lambda score: score, max_repeats=len(close.challenger))
        measured = _within_tolerance(sampler, measured, is_elsewhere=workspace.is_remote)
        return replace(_within_constraints(workspace, sampler, measured), samples=sampler.samples)
    except SetupFailed as failure:
        return MeasuredRound(merged, evidence, Decision.of(Loss.of_setup(failure.result)))


def _for_the_mode(workspace: Workspace, sampler: Sampler, merged: MergedRound, evidence: Evidence) -> MeasuredRound:
    judge, commit, base = evidence.config.judge, merged.submission.commit, merged.base.commit
    while True:
        match step := mode_of(evidence.config, merged.submission.rework).step(evidence):
            case NeedContest():
                contest = Contest(judge, sampler, base, merged.base_score, workspace.is_remote)
                evidence = replace(evidence, contest=contest.decide())
            case NeedVerify(command):
                assert evidence.task
                runs = {**evidence.task.runs, command: verify(workspace, step, commit, base)}
                evidence = replace(evidence, task=replace(evidence.task, runs=runs))
            case _:
                return MeasuredRound(merged, evidence, step if isinstance(step, Decision) else None)


def _scored_afresh(sampler: Sampler, merged: MergedRound, evidence: Evidence) -> Evidence:
    """A rework may cost some of the gain, so later rounds are held against its results and not the best so far."""
    score = sampler.first_score(evidence.submission.commit)
    results = suite.first(sampler, score) if score.value is not None else {}
    return replace(
        evidence,
        challenger=evidence.challenger.model_copy(update={"score": score, "suite": results}),
        results=suite.table_apart(merged.base.commit, merged.base_score, score, sampler.judge.better),
    )


def _may_be_built_on(decision: Decision | None) -> bool:
    if not decision or decision.promoted:
        return True
    return bool((decision.comparison and decision.comparison.too_close) or (decision.task and decision.task.carry_on))


def _within_tolerance(sampler: Sampler, measured: MeasuredRound, *, is_elsewhere: bool) -> MeasuredRound:
    """No result of a suite may pay for the others' gains."""
    merged, decision = measured.merged, measured.decision
    if not (decision and (score := decision.score) and score.results and score.value is not None):
        return measured
    if not merged.before.suite:
        return _with_measurement(measured, suite=suite.first(sampler, score)) if decision.promoted else measured
    tested = (
        list(suite.hold_each(sampler, merged.before.suite, is_elsewhere=is_elsewhere))
        if _may_be_built_on(decision)
        else []
    )
    outcomes = {held.compared.name: held.compared.outcome for held in tested}
    table = suite.table(sampler, merged.base.commit, merged.base_score, score)
    evidence = replace(
        measured.evidence, results=[row.model_copy(update={"outcome": outcomes.get(row.name)}) for row in table]
    )
    if tested and tested[-1].compared.outcome == "failed":
        reason = f"one result pays for the others: {one_line(tested[-1].compared.name, 80)} {tested[-1].problem}"
        decision = decision.overruled(Decision(False, reason, tested[-1].output))
    elif decision.promoted and (
        unsettled := [one_line(name, 60) for name in outcomes if outcomes[name] == "unsettled"]
    ):
        warning = f"the runs could not settle whether these results stay within the tolerance: {some(unsettled, 3)}"
        evidence = replace(evidence, warnings=[*evidence.warnings, warning])
    measured = replace(measured, evidence=evidence, decision=decision)
    return _with_measurement(measured, suite={held.compared.name: held.best for held in tested})


def _within_constraints(workspace: Workspace, sampler: Sampler, measured: MeasuredRound) -> MeasuredRound:
    evidence, decision = measured.evidence, measured.decision
    if not _may_be_built_on(decision):
        return measured
    may_win = (not decision or decision.promoted) and not evidence.submission.rework
    tested = list(constraints.hold_each(workspace, sampler, evidence.champion.constraints, may_win=may_win))
    warnings = [
        "the runs could not settle a hidden constraint"
        if one.hidden
        else f"the runs could not settle a constraint: {one_line(one.name, 60)} {held.problem}"
        for one, held in tested
        if may_win and held.compared.outcome == "unsettled"
    ]
    evidence = replace(
        evidence, constraints=[held.compared for _, held in tested], warnings=[*evidence.warnings, *warnings]
    )
    if loss := next((_loss(one, held) for one, held in tested if held.compared.outcome == "failed"), None):
        decision = decision.overruled(loss) if decision else loss
    measured = replace(measured, evidence=evidence, decision=decision)
    return _with_measurement(measured, constraints={one.name: held.best for one, held in tested})


def _loss(constraint: Constraint, held: Held) -> Decision:
    if constraint.hidden:
        return Decision(False, "it fails a hidden constraint" + ", which must get better too" * constraint.improve)
    return Decision(False, f"it fails a constraint: {one_line(constraint.name, 60)} {held.problem}", held.output)


def _with_measurement(measured: MeasuredRound, **bests: dict[str, BestValue]) -> MeasuredRound:
    """What the next round is held against, if this one wins."""
    challenger = measured.evidence.challenger.model_copy(update=bests)
    return replace(measured, evidence=replace(measured.evidence, challenger=challenger))
