"""Round 0 against the final champion, on fresh runs. Winning rounds are picked from many, so their gains flatter."""

from contextlib import suppress
from functools import partial

from relay.supervisor.evaluate import suites
from relay.supervisor.evaluate.evaluator import Evaluator
from relay.supervisor.evaluate.workspace import SetupFailed, Workspace
from relay.supervisor.ratchet.judge.measure import noise, statistics
from relay.supervisor.ratchet.judge.measure.contest import compared
from relay.supervisor.ratchet.judge.measure.sampler import NoScore, Sampler, required, values
from relay.supervisor.ratchet.judge.modes import mode_of
from relay.supervisor.ratchet.record.lines import Comparison
from relay.supervisor.ratchet.record.measurements import Measurements
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.store import files
from relay.supervisor.store.model import Model

PAIRS = 10
_SECONDS_PAST_THE_CAP = 60


class _StoredComparison(Model):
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
        if (stored := _StoredComparison.model_validate_json(path.read_bytes())).of == key:
            return [_sentence(stored.comparison)]

    seconds = _seconds_allowed(state)
    if seconds < min(4 * score.seconds, config.judge.max_seconds):
        return []
    sampler = Sampler.of_metric(Workspace(evaluator, config), champion, config.judge).reading(
        partial(suites.restricted, score.results), max_repeats=min(PAIRS, config.judge.most_pairs), max_seconds=seconds
    )
    try:
        for pairs in sampler.pairs(start, score.unit):
            required(pairs.old[-1])
    except NoScore as failure:
        return [f"Round 0 and the champion could not be compared afresh: the metric {failure.score.problem}."]
    except SetupFailed as error:
        return [f"Round 0 and the champion could not be compared afresh: setup {error.result.ending}."]
    comparison = compared(statistics.PairedValues(values(pairs.old), values(pairs.new)), config.judge, pairs.unit or "")
    files.replace(path, _StoredComparison(of=key, comparison=comparison).model_dump_json(), durable=False)
    return [_sentence(comparison)]


def _seconds_allowed(state: RunState) -> float:
    hours, most = state.account.caps.hours, state.config.judge.max_seconds
    if not hours:
        return most
    return min(most, max(_SECONDS_PAST_THE_CAP, hours * 3600 - state.account.spent.seconds))


def _sentence(found: Comparison) -> str:
    new, old = noise.medians(found)
    return f"On fresh runs the champion scores {new} and round 0 scores {old}: {noise.gain(found)}."
