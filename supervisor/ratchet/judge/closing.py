"""Round 0 against the final champion, on fresh runs. Winning rounds are picked from many, so their gains flatter."""

from contextlib import suppress

from relay.supervisor.evaluate.evaluator import Evaluator
from relay.supervisor.evaluate.workspace import SetupFailed, Workspace
from relay.supervisor.ratchet.judge import noise, statistics
from relay.supervisor.ratchet.judge.evidence import Sample
from relay.supervisor.ratchet.judge.modes import mode_of
from relay.supervisor.ratchet.judge.modes.metric import compared
from relay.supervisor.ratchet.judge.runs import Runs, values
from relay.supervisor.ratchet.record.lines import Comparison
from relay.supervisor.ratchet.record.measurements import Measurements
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.store import files
from relay.supervisor.store.model import Model

PAIRS = 10
_SECONDS_PAST_THE_CAP = 60


class _Stored(Model):
    of: list[str]
    """The two commits, and when the bar was set."""
    comparison: Comparison


def against_round_0(state: RunState, evaluator: Evaluator) -> list[str]:
    """For the closing summary. An exact score needs no second look, and a stated `repeats` allows no further runs."""
    paths, config, history = state.paths, state.config, state.history
    if not (history.start and history.bar and mode_of(config).metric(config)) or config.judge.repeats:
        return []
    start, champion = history.start.commit, history.champion.commit
    recorded = Measurements(paths, config).read(champion)
    score = recorded.measurement.score if recorded else None
    if start == champion or not score or score.value is None or score.is_exact:
        return []
    path, key = paths.engine.private / "closing-comparison.json", [start, champion, history.bar.at]
    with suppress(OSError, ValueError):
        if (stored := _Stored.model_validate_json(path.read_bytes())).of == key:
            return [_sentence(stored.comparison)]

    seconds = _seconds_allowed(state)
    if seconds < min(4 * score.seconds, config.judge.max_seconds):
        return []
    runner, judge = Workspace(evaluator, config), config.judge
    samples: list[Sample] = []
    while True:
        runs = Runs(samples, start, score.unit)
        if failure := runs.failure("champion") or runs.failure("challenger"):
            return [f"Round 0 and the champion could not be compared afresh: the metric {failure.problem}."]
        need, pairs = runs.rest_of_pair(), len(samples) // 2
        if not need and (pairs >= min(PAIRS, judge.max_repeats) or (pairs > 1 and runs.seconds >= seconds)):
            break
        need = need or runs.next_pair()
        try:
            found = (
                runner.score(start, "two", need.seed)
                if need.side == "champion"
                else runner.score(champion, "one", need.seed)
            )
        except SetupFailed as error:
            return [f"Round 0 and the champion could not be compared afresh: setup {error.result.ending}."]
        samples.append(Sample(need.side, need.seed, found))
    paired = statistics.Samples(values(runs.paired("champion")), values(runs.paired("challenger")))
    comparison = compared(paired, judge, runs.unit)
    files.replace(path, _Stored(of=key, comparison=comparison).model_dump_json(), durable=False)
    return [_sentence(comparison)]


def _seconds_allowed(state: RunState) -> float:
    hours, most = state.account.caps.hours, state.config.judge.max_seconds
    if not hours:
        return most
    return min(most, max(_SECONDS_PAST_THE_CAP, hours * 3600 - state.account.spent.seconds))


def _sentence(found: Comparison) -> str:
    new, old = noise.medians(found)
    return f"On fresh runs the champion scores {new} and round 0 scores {old}: {noise.gain(found)}."
