"""Measuring a champion. Once a run has begun, only a promotion or an amendment replaces what the record holds."""

from relay.supervisor.config.models import Config
from relay.supervisor.evaluate.evaluator import Evaluator
from relay.supervisor.evaluate.results import BestValue, CheckResult, Measurement
from relay.supervisor.evaluate.workspace import SetupFailed
from relay.supervisor.gates import checks
from relay.supervisor.ratchet.judge.evaluators import workspace_for
from relay.supervisor.ratchet.judge.measure import constraints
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
        if mode.metric(config):
            found.score = Sampler.of_metric(workspace, commit, config.judge).first_score(commit)
        for one in config.judge.constraints:
            found.constraints[one.name] = constraints.first(
                constraints.sampler_for(workspace, one, commit, config.judge)
            )
    except SetupFailed as failure:
        return Measurement(setup=failure.result)
    return found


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
    update = {
        "checks": [_best(*pair) for pair in zip(old.checks, new.checks, strict=True)],
        "sealed": [_best(*pair) for pair in zip(old.sealed, new.sealed, strict=True)],
        "score": new.score if not had_score or (has_new_inputs and has_score) else old.score,
        "constraints": {
            name: _kept(old.constraints.get(name, best), best, has_new_inputs) for name, best in new.constraints.items()
        },
    }
    return old.model_copy(update=update)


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
