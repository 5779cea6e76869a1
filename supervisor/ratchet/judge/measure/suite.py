"""A suite's results, one by one. All of them share the runs that the score has had. Pure, apart from the sampler."""

from collections.abc import Iterator, Mapping
from functools import partial

from relay.supervisor.evaluate import suites
from relay.supervisor.evaluate.results import GEOMETRIC_MEAN, BestValue, ComparedResult, Score
from relay.supervisor.ratchet.judge.measure.holding import Held, HoldingTest, compared_apart, compared_result
from relay.supervisor.ratchet.judge.measure.sampler import Sampler
from relay.supervisor.ratchet.judge.measure.statistics import Better


def first(sampler: Sampler, score: Score) -> dict[str, BestValue]:
    """For the first champion that has a score."""
    readings = {name: sampler.reading(partial(suites.one_result, name)) for name in score.results}
    return {name: BestValue(commit=one.commit, score=one.first_score(one.commit)) for name, one in readings.items()}


def hold_each(sampler: Sampler, bests: Mapping[str, BestValue], *, is_elsewhere: bool = False) -> Iterator[Held]:
    """Up to the first that fails. The champions that they are held against share judge.max_seconds."""
    judge = sampler.judge
    for name, best in bests.items():
        seconds = judge.max_seconds / len({one.commit for one in bests.values()})
        reading = sampler.reading(partial(suites.one_result, name), max_seconds=seconds)
        yield (
            held := HoldingTest(
                name, judge.better, judge.tolerance, best, reading, among=len(bests), is_elsewhere=is_elsewhere
            ).run()
        )
        if held.compared.outcome == "failed":
            return


def table(sampler: Sampler, base: str, before: Score, after: Score) -> list[ComparedResult]:
    """Each result against the base's, and last the score. It runs nothing."""
    if not (before.results and after.results) or before.unit != after.unit:
        return []
    made = sampler.reading(partial(suites.restricted, before.results)).pairs_made(base)
    pairs = [(old, new) for old, new in made if old.value and new.value] or [(before, after)]
    columns = [(name, [(old.results[name], new.results[name]) for old, new in pairs]) for name in before.results]
    if len(columns) > 1:
        columns.append((GEOMETRIC_MEAN, [(old.value or 0, new.value or 0) for old, new in pairs]))
    unit, better = before.unit or "", sampler.judge.better
    return [
        compared_result(name, base, [old for old, _ in both], [new for _, new in both], unit, better)
        for name, both in columns
    ]


def table_apart(base: str, before: Score, after: Score, better: Better) -> list[ComparedResult]:
    """The same rows for a commit that was measured by itself, as a drop or a rework is."""

    def part(score: Score, name: str) -> Score:
        return score.model_copy(update={"value": score.results.get(name)})

    rows = [compared_apart(name, base, part(before, name), part(after, name), better) for name in after.results]
    if len(rows) > 1 and before.results.keys() == after.results.keys():
        rows.append(compared_apart(GEOMETRIC_MEAN, base, before, after, better))
    return rows
