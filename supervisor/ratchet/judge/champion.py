"""Measuring a champion. Once a run has begun, only a promotion or an amendment replaces what the record holds."""

from relay.supervisor.config.models import Config
from relay.supervisor.evaluate.evaluator import Evaluator
from relay.supervisor.evaluate.results import BestValue, CheckResult, ComparedResult, Measurement, Score
from relay.supervisor.evaluate.workspace import SetupFailed
from relay.supervisor.gates import checks
from relay.supervisor.ratchet.judge.evaluators import workspace_for
from relay.supervisor.ratchet.judge.measure import constraints, suite
from relay.supervisor.ratchet.judge.measure.sampler import Sampler
from relay.supervisor.ratchet.judge.modes import mode_of
from relay.supervisor.ratchet.record.measurements import Measurements
from relay.supervisor.ratchet.record.paths import RunPaths


def measurement(paths: RunPaths, config: Config, evaluator: Evaluator, commit: str) -> Measurement:
    """The record's. The commit is measured only if there is none, or if `setup` or a carried file has changed."""
    store = Measurements(paths, config)
    recorded = store.read(commit)
    if recorded and not store.has_new_inputs(recorded) and not recorded.measurement.setup:
        return recorded.measurement
    found = measure(paths, config, evaluator, commit)
    return take(paths, config, commit, found)


def measure(paths: RunPaths, config: Config, evaluator: Evaluator, commit: str) -> Measurement:
    """Afresh. Nothing is recorded."""
    return evaluator.on_one_machine(lambda: _measure(paths, config, evaluator, commit))


def _measure(paths: RunPaths, config: Config, evaluator: Evaluator, commit: str) -> Measurement:
    workspace, mode = workspace_for(paths, config, evaluator), mode_of(config)
    try:
        found = checks.measure_base(workspace, commit)
        sampler = Sampler.of_metric(workspace, commit, config.judge)
        if mode.metric(config):
            found.score = sampler.first_score(commit)
            found.suite = suite.first(sampler, found.score) if found.score.value is not None else {}
        found.constraints = constraints.first(workspace, sampler)
    except SetupFailed as failure:
        return Measurement(setup=failure.result)
    return found


def changes(config: Config, base: str, before: Measurement, after: Measurement) -> dict[str, list[ComparedResult]]:
    """The `results` and `constraints` of the ledger's line for a champion that was measured by itself."""
    return {
        "results": suite.table_apart(base, before.score or Score(), after.score or Score(), config.judge.better),
        "constraints": constraints.table_apart(config.judge, base, before.constraints, after.constraints),
    }


def take(paths: RunPaths, config: Config, commit: str, found: Measurement) -> Measurement:
    """Bring a fresh measurement into the record, and return what rounds are now judged against."""
    store = Measurements(paths, config)
    recorded = store.read(commit) if paths.has_run else None
    if found.setup:
        return recorded.measurement if recorded else found
    if recorded and not recorded.measurement.setup:
        found = raised(recorded.measurement, found, has_new_inputs=store.has_new_inputs(recorded))
    if found != Measurement():
        store.write(commit, found)
    return found


def raised(old: Measurement, new: Measurement, *, has_new_inputs: bool) -> Measurement:
    """What passed in either. A score stands, unless there was none or new inputs may have changed its meaning."""
    had_score = old.score is not None and old.score.value is not None
    has_score = new.score is not None and new.score.value is not None
    is_scored_anew = not had_score or (has_new_inputs and has_score)
    update = {
        "checks": [_best(*pair) for pair in zip(old.checks, new.checks, strict=True)],
        "sealed": [_best(*pair) for pair in zip(old.sealed, new.sealed, strict=True)],
        "score": new.score if is_scored_anew else old.score,
        "suite": _all_kept(old.suite, new.suite, has_new_inputs) if is_scored_anew else old.suite,
        "constraints": _all_kept(old.constraints, new.constraints, has_new_inputs),
    }
    return old.model_copy(update=update)


def _all_kept(old: dict[str, BestValue], new: dict[str, BestValue], has_new_inputs: bool) -> dict[str, BestValue]:
    return {name: _kept(old.get(name, best), best, has_new_inputs) for name, best in new.items()}


def _kept(old: BestValue, new: BestValue, has_new_inputs: bool) -> BestValue:
    if old.score.value is None:
        return new
    # A value that is not exact is measured afresh in each round, and so with the new inputs.
    return (
        BestValue(commit=old.commit, score=old.score.model_copy(update={"is_exact": False})) if has_new_inputs else old
    )


def _best(old: CheckResult, new: CheckResult) -> CheckResult:
    if old.result == "pass":
        return old
    new = new.after(old)
    passing = {name: result for name, result in old.tests.items() if result == "pass"}
    return new.model_copy(update={"tests": new.tests | passing, "flaky": [*dict.fromkeys([*new.flaky, *old.flaky])]})
