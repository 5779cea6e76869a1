"""Running a command that gives a number: how often, in what order and with which seeds. Every such run starts here."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from statistics import median
from typing import Self

from relay.supervisor.config.models import Judge
from relay.supervisor.evaluate import units
from relay.supervisor.evaluate.results import Score
from relay.supervisor.evaluate.workspace import Workspace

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
    """Of one command, for one commit and those that it is compared with. It knows the machine only through `run`."""

    def __init__(self, run: Callable[[str, int], Score], commit: str, judge: Judge) -> None:
        """`run` takes a commit and a seed. Of `judge`, only `repeats`, `max_repeats` and `max_seconds` count."""
        self.commit = commit
        self.samples: list[Sample] = []
        self._run = run
        self._judge = judge
        self._alone: dict[str, list[Score]] = {}

    @classmethod
    def of_metric(cls, workspace: Workspace, commit: str, judge: Judge) -> Self:
        return cls(lambda one, seed: workspace.score(one, "one" if one == commit else "two", seed), commit, judge)

    def alone(self, commit: str, runs: int) -> list[Score]:
        """Its first runs outside any pair. Those that were made before are not made again."""
        scores = self._alone.setdefault(commit, [])
        while len(scores) < runs:
            scores.append(self._take(commit, _ALONE + len(scores)))
        return scores[:runs]

    def first_score(self, commit: str, runs: int = FIRST_RUNS) -> Score:
        """From a few runs, which also show whether the number is exact."""
        if self._judge.repeats:
            return median_of_all(self.alone(commit, self._judge.repeats))
        scores = self.alone(commit, 1)
        if scores[0].value is None:
            return scores[0]
        while len(scores) < (_FIRST_RUNS_WHEN_SLOW if sum(one.seconds for one in scores) > _SLOW_SECONDS else runs):
            scores = self.alone(commit, len(scores) + 1)
        return summary(scores, is_exact=len({(score.value, score.unit) for score in scores}) == 1)

    def pairs(self, old: str, unit: str | None) -> Iterator[Pairs]:
        """All pairs so far, after each one, up to the limits. Raises NoScore if the sampler's own commit gives none.

        Without a `unit`, the first score sets it.
        """
        pairs, judge = Pairs(unit), self._judge
        for number in count():
            sides = [(old, pairs.old), (self.commit, pairs.new)]
            for commit, scores in sides if self._old_goes_first(number) else reversed(sides):
                score = self._take(commit, number)
                if pairs.unit is None and score.value is not None:
                    pairs.unit = score.unit or ""
                scores.append(in_unit(score, pairs.unit or ""))
                if scores is pairs.new:
                    required(scores[-1])
            is_late = number > 0 and sum(sample.score.seconds for sample in self.samples) >= judge.max_seconds
            pairs.is_last = number + 1 >= (judge.repeats or judge.max_repeats) or (is_late and not judge.repeats)
            yield pairs
            if pairs.is_last:
                return

    def _old_goes_first(self, pair: int) -> bool:
        """A coin decides. The second pair reverses the first, so that every comparison has both orders."""
        toss = random.Random(f"{self.commit} {max(pair, 1)}").random() < 0.5
        return bool(self._judge.repeats) or toss != (pair == 0)

    def _take(self, commit: str, number: int) -> Score:
        seed = seed_for(self.commit, number)
        self.samples.append(Sample(commit, seed, self._run(commit, seed)))
        return self.samples[-1].score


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
    return Score(value=median(found), exit_code=0, seconds=seconds, unit=unit, samples=samples, is_exact=is_exact)


def median_of_all(scores: Sequence[Score]) -> Score:
    """One repeat without a score spoils the lot."""
    unit = _first_unit(scores)
    spoiled = next((one for one in (in_unit(score, unit) for score in scores) if one.value is None), None)
    return spoiled or summary(scores)


def _first_unit(scores: Sequence[Score]) -> str:
    return next((score.unit or "" for score in scores if score.value is not None), "")
