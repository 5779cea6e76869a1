"""Further numbers that may not get worse. Those with one command share its runs, with the metric too."""

from collections.abc import Iterator, Mapping
from functools import partial

from relay.supervisor.config.models import Constraint, Judge
from relay.supervisor.evaluate.results import BestValue, ComparedResult, Score
from relay.supervisor.evaluate.workspace import Workspace
from relay.supervisor.ratchet.judge.measure.holding import FIRST_RUNS_OF_A_CONSTRAINT, Held, HoldingTest, compared_apart
from relay.supervisor.ratchet.judge.measure.sampler import Sampler


def first(workspace: Workspace, metric: Sampler) -> dict[str, BestValue]:
    """For a champion that no contest made."""
    return {
        one.name: BestValue(commit=metric.commit, score=sampler.first_score(metric.commit, FIRST_RUNS_OF_A_CONSTRAINT))
        for one, sampler in _samplers(workspace, metric)
    }


def hold_each(
    workspace: Workspace, metric: Sampler, bests: Mapping[str, BestValue], *, may_win: bool
) -> Iterator[tuple[Constraint, Held]]:
    """A round that cannot win, and is only to be built on, need not improve any."""
    for one, sampler in _samplers(workspace, metric):
        test = HoldingTest(
            one.name,
            one.better,
            one.tolerance,
            bests[one.name],
            sampler,
            one.improve and may_win,
            is_elsewhere=workspace.is_remote,
        )
        yield one, test.run()


def table_apart(
    judge: Judge, base: str, bests: Mapping[str, BestValue], found: Mapping[str, BestValue]
) -> list[ComparedResult]:
    """The visible ones of a champion that no contest made, each against the best before it."""
    rows = []
    for one in judge.constraints:
        if one.name in found and not one.hidden:
            best = bests.get(one.name, BestValue(commit=base, score=Score()))
            rows.append(compared_apart(one.name, best.commit, best.score, found[one.name].score, one.better))
    return rows


def _samplers(workspace: Workspace, metric: Sampler) -> Iterator[tuple[Constraint, Sampler]]:
    judge = metric.judge
    by_command = {(judge.command, False): metric}
    for one in judge.constraints:
        shared = by_command.setdefault(
            (one.command, one.hidden), Sampler.of_metric(workspace, metric.commit, judge, one)
        )
        yield one, shared.reading(partial(_value, one.name), tries_twice=True, repeats=None)


def _value(name: str, run: Score) -> Score:
    """A command that could not be run has none, and says why itself."""
    return run.constraints.get(name, run)
