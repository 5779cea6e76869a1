"""Running a command that gives a number: how often, in what order and with which seeds. Every such run starts here."""

import random
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count, takewhile
from statistics import median
from typing import Self

from relay.supervisor.config.models import Constraint, Judge
from relay.supervisor.evaluate import units
from relay.supervisor.evaluate.results import Score
from relay.supervisor.evaluate.workspace import SetupFailed, Workspace

FIRST_RUNS = 5
_FIRST_RUNS_WHEN_SLOW = 3
_SLOW_SECONDS = 60
_SAMPLES_KEPT = 10
_ALONE = 10_000
"""Runs outside a pair are numbered from here, so that their seeds are no pair's."""


@dataclass(frozen=True)
class Sample:
    """One run. Its score holds the end of its output and its wall time."""

    commit: str
    seed: int
    score: Score


@dataclass
class Pairs:
    """Scores in one unit, paired by position. Only those of the old commit can lack a value."""

    unit: str | None
    old: list[Score] = field(default_factory=list)
    new: list[Score] = field(default_factory=list)
    is_last: bool = False


class NoScore(Exception):
    def __init__(self, score: Score) -> None:
        self.score = score


class Sampler:
    """Of one command, for one commit and those that it is compared with. It knows the machine only through `run`.

    No run is made twice. So all the numbers that one command prints share its runs, each through its own `reading`.
    """

    def __init__(self, run: Callable[[str, int], Score], commit: str, judge: Judge) -> None:
        """`run` takes a commit and a seed. Of `judge`, only `repeats`, `max_repeats` and `max_seconds` count."""
        self.commit = commit
        self.judge = judge
        self.samples: list[Sample] = []
        self._run = run
        self._read: Callable[[Score], Score] = lambda score: score
        self._tries_twice = False
        self._made: dict[tuple[str, int, str], Score] = {}
        """By commit, number, and the old commit of the pair that it belongs to."""

    @classmethod
    def of_metric(cls, workspace: Workspace, commit: str, judge: Judge, constraint: Constraint | None = None) -> Self:
        """With a `constraint`, of that one's command."""

        def run(one: str, seed: int) -> Score:
            try:
                return workspace.score(one, "one" if one == commit else "two", seed, constraint)
            except SetupFailed as failure:
                if one == commit:
                    raise
                return Score(problem=f"could not run: setup {failure.result.ending}")  # That is not this round's doing.

        return cls(run, commit, judge)

    def reading(self, read: Callable[[Score], Score], *, tries_twice: bool = False, **limits: object) -> Self:
        """Another number of the same runs. `limits` replace those of the judge."""
        other = copy(self)
        other._read, other._tries_twice, other.judge = read, tries_twice, self.judge.model_copy(update=limits)
        return other

    def alone(self, commit: str, runs: int) -> list[Score]:
        """Its first runs outside any pair."""
        return [self._take(commit, _ALONE + number) for number in range(runs)]

    def pairs_made(self, old: str) -> list[tuple[Score, Score]]:
        """It runs nothing."""
        keys = (((old, number, old), (self.commit, number, old)) for number in count())
        made = takewhile(lambda pair: all(key in self._made for key in pair), keys)
        return [(self._read(self._made[one]), self._read(self._made[other])) for one, other in made]

    def first_score(self, commit: str, runs: int = FIRST_RUNS) -> Score:
        """From a few runs, which also show whether the number is exact."""
        if self.judge.repeats:
            return median_of_all(self.alone(commit, self.judge.repeats))
        scores = self.alone(commit, 1)
        if scores[0].value is None:
            return scores[0]
        while len(scores) < (_FIRST_RUNS_WHEN_SLOW if sum(one.seconds for one in scores) > _SLOW_SECONDS else runs):
            scores = self.alone(commit, len(scores) + 1)
        if len({frozenset(score.results) for score in scores if score.value is not None}) > 1:
            return Score(problem="names other results from run to run", output=scores[-1].output)
        return summary(scores, is_exact=len({(score.value, score.unit) for score in scores}) == 1)

    def pairs(self, old: str, unit: str | None) -> Iterator[Pairs]:
        """All pairs so far, after each one, up to the limits. Raises NoScore if the sampler's own commit gives none.

        Without a `unit`, the first score sets it.
        """
        pairs, judge, seconds = Pairs(unit), self.judge, 0.0
        for number in count():
            sides = [(old, pairs.old), (self.commit, pairs.new)]
            for commit, scores in sides if judge.repeats or _old_goes_first(self.commit, number) else reversed(sides):
                score = self._take(commit, number, old)
                seconds += score.seconds
                if pairs.unit is None and score.value is not None:
                    pairs.unit = score.unit or ""
                scores.append(in_unit(score, pairs.unit or ""))
                if scores is pairs.new:
                    required(scores[-1])
            is_late = number > 0 and seconds >= judge.max_seconds
            pairs.is_last = number + 1 >= (judge.repeats or judge.most_pairs) or (is_late and not judge.repeats)
            yield pairs
            if pairs.is_last:
                return

    def _take(self, commit: str, number: int, paired_with: str = "") -> Score:
        key = commit, number, paired_with
        score = self._read(self._made.get(key) or self._make(key))
        return self._read(self._make(key)) if score.value is None and self._tries_twice else score

    def _make(self, key: tuple[str, int, str]) -> Score:
        commit, seed = key[0], seed_for(self.commit, key[1])
        self._made[key] = score = self._run(commit, seed)
        self.samples.append(Sample(commit, seed, score))
        return score


@lru_cache(maxsize=1024)
def _old_goes_first(commit: str, pair: int) -> bool:
    """A coin decides. The second pair reverses the first, so that every comparison has both orders."""
    return (random.Random(f"{commit} {max(pair, 1)}").random() < 0.5) != (pair == 0)


def seed_for(commit: str, number: int) -> int:
    """The same for both sides of a pair, and new for each pair and each round. It fits a signed 32-bit integer."""
    return (int(commit[:8], 16) + number) % 2**31


def required(score: Score) -> float:
    if score.value is None:
        raise NoScore(score)
    return score.value


def in_unit(score: Score, unit: str) -> Score:
    """A score that cannot be given in that unit becomes no score."""
    if score.value is None or (score.unit or "") == unit:
        return score
    try:
        return score.model_copy(update={"value": units.convert(score.value, score.unit or "", unit), "unit": unit})
    except ValueError as error:
        return score.model_copy(update={"value": None, "problem": str(error)})


def values(scores: Sequence[Score]) -> list[float]:
    return [score.value for score in scores if score.value is not None]


def summary(scores: Sequence[Score], *, is_exact: bool = False) -> Score:
    """The median of runs of which the first gave a score, in the unit of that one."""
    unit = _first_unit(scores)
    found = values([in_unit(score, unit) for score in scores])
    seconds = median(score.seconds for score in scores)
    samples = found[-_SAMPLES_KEPT:]
    suites = [score.results for score in scores if score.results]
    results = {name: median(one[name] for one in suites if name in one) for name in (suites[0] if suites else ())}
    return Score(
        value=median(found),
        results=results,
        exit_code=0,
        seconds=seconds,
        unit=unit,
        samples=samples,
        is_exact=is_exact,
        times_printed=max(score.times_printed for score in scores),
    )


def median_of_all(scores: Sequence[Score]) -> Score:
    """One repeat without a score spoils the lot."""
    unit = _first_unit(scores)
    spoiled = next((one for one in (in_unit(score, unit) for score in scores) if one.value is None), None)
    return spoiled or summary(scores)


def _first_unit(scores: Sequence[Score]) -> str:
    return next((score.unit or "" for score in scores if score.value is not None), "")
