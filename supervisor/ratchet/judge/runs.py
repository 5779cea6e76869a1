"""The runs of a metric in one contest: what they scored, in one unit, and which is due next. Pure."""

import random
from collections.abc import Sequence
from statistics import median

from relay.supervisor.evaluate import units
from relay.supervisor.evaluate.results import Score
from relay.supervisor.ratchet.judge.evidence import NeedScore, Sample, Side, seed_for

FIRST_RUNS = 5
_FIRST_RUNS_WHEN_SLOW = 3
_SLOW_SECONDS = 60
_SAMPLES_KEPT = 10
_ALONE = 10_000
"""Runs outside a pair are numbered from here, so that their seeds are no pair's."""


class Runs:
    def __init__(self, samples: Sequence[Sample], commit: str, unit: str | None = None) -> None:
        """Seeds and order follow from `commit`. Without a `unit`, the champion's first score sets it."""
        self._commit = commit
        if unit is None:
            champions_first = sorted(samples, key=lambda sample: sample.side != "champion")
            unit = _first_unit([sample.score for sample in champions_first])
        self.unit = unit
        self.seconds = sum(sample.score.seconds for sample in samples)
        self._scores = {(sample.side, sample.seed): in_unit(sample.score, unit) for sample in samples}

    def failure(self, side: Side) -> Score | None:
        return next((one for (of, _), one in self._scores.items() if of == side and one.value is None), None)

    def alone(self, side: Side) -> list[Score]:
        return self._series(side, _ALONE)

    def paired(self, side: Side) -> list[Score]:
        return self._series(side, 0)

    def next_alone(self, side: Side) -> NeedScore:
        return NeedScore(side, seed_for(self._commit, _ALONE + len(self.alone(side))))

    def next_paired(self, side: Side) -> NeedScore:
        return NeedScore(side, seed_for(self._commit, len(self.paired(side))))

    def rest_of_pair(self) -> NeedScore | None:
        old, new = len(self.paired("champion")), len(self.paired("challenger"))
        return None if old == new else self.next_paired("champion" if old < new else "challenger")

    def next_pair(self) -> NeedScore:
        """A coin says who goes first. The second pair reverses the first, so that every contest has both orders."""
        number = len(self.paired("champion"))
        toss = random.Random(f"{self._commit} {max(number, 1)}").random() < 0.5
        return self.next_paired("champion" if toss != (number == 0) else "challenger")

    def _series(self, side: Side, first: int) -> list[Score]:
        found: list[Score] = []
        while score := self._scores.get((side, seed_for(self._commit, first + len(found)))):
            found.append(score)
        return found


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


def first_impression(scores: Sequence[Score]) -> Score | None:
    """A score from a few runs, which also show whether the metric is exact. None asks for another."""
    if scores and scores[0].value is None:
        return scores[0]
    is_slow = sum(score.seconds for score in scores) > _SLOW_SECONDS
    if len(scores) < (_FIRST_RUNS_WHEN_SLOW if is_slow else FIRST_RUNS):
        return None
    return summary(scores, is_exact=len({(score.value, score.unit) for score in scores}) == 1)


def median_of_all(scores: Sequence[Score]) -> Score:
    """One repeat without a score spoils the lot."""
    unit = _first_unit(scores)
    spoiled = next((one for one in (in_unit(score, unit) for score in scores) if one.value is None), None)
    return spoiled or summary(scores)


def _first_unit(scores: Sequence[Score]) -> str:
    return next((score.unit or "" for score in scores if score.value is not None), "")
