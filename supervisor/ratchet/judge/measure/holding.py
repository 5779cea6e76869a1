"""Whether one number holds: a constraint, or one of a suite's results. Pure, apart from the sampler.

A round is held against the best champion so far and not against the last, so small losses cannot add up.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isclose
from statistics import median

from relay.supervisor.evaluate.results import BestValue, ComparedResult, Score
from relay.supervisor.ratchet.judge.measure import noise, statistics
from relay.supervisor.ratchet.judge.measure.sampler import NoScore, Sampler, in_unit, required, summary, values

FIRST_RUNS_OF_A_CONSTRAINT = 3
_PAIRS_TO_BE_EXACT_AFTER_ALL = 20


@dataclass(frozen=True)
class Held:
    compared: ComparedResult
    best: BestValue
    """What the next round is held against if this one wins."""
    problem: str = ""
    """Why it failed, or what is unsettled. It follows the number's name."""
    output: str = ""


@dataclass(frozen=True)
class HoldingTest:
    name: str
    better: statistics.Better
    tolerance: float
    best: BestValue
    sampler: Sampler
    """It reads this number."""
    must_improve: bool = False
    among: int = 0
    """How many results its suite has. Zero for a constraint."""
    is_elsewhere: bool = False
    """Values come from another machine than the record's may have."""

    def run(self) -> Held:
        recorded = self.best.score.value
        if recorded is None:
            first = self.sampler.first_score(self.sampler.commit, FIRST_RUNS_OF_A_CONSTRAINT)
            row = ComparedResult(
                name=self.name, against=self.best.commit, before=None, after=first.value, unit=first.unit or ""
            )
            return Held(row, BestValue(commit=self.sampler.commit, score=first))
        try:
            if self.sampler.judge.repeats:
                return self._by_repeats(recorded)
            is_exact = self.best.score.is_exact and not self.is_elsewhere
            return (self._against_the_record(recorded) if is_exact else None) or self._in_pairs(recorded)
        except NoScore as error:
            row = self._compared([recorded], [], "failed")
            return Held(row, self.best, f"gave no value: it {error.score.problem}", error.score.output)

    def _by_repeats(self, recorded: float) -> Held:
        if self.sampler.judge.repeats == 1 and not self.is_elsewhere:
            return self._exactly(recorded, self._value(1))
        *_, pairs = self.sampler.pairs(self.best.commit, self._unit)
        return self._exactly(median(values(pairs.old) or [recorded]), median(values(pairs.new)))

    def _against_the_record(self, old: float) -> Held | None:
        """None when only fresh runs of both can tell. A constraint's few first runs may have agreed by chance."""
        new = self._value(1)
        if new != old and ((self._is_too_far(old, new) and not self.among) or self._value(2) != new):
            return None
        return self._exactly(old, new)

    def _in_pairs(self, recorded: float) -> Held:
        for pairs in self.sampler.pairs(self.best.commit, self._unit):
            old, new = values(pairs.old), values(pairs.new)
            if len(old) < len(new):  # The earlier champion no longer gives a value, so the record is all that is left.
                return self._exactly(recorded, new[-1], may_become_best=False)
            # Values that are known to vary can agree a few times by chance.
            may_vary = len(set(self.best.score.samples)) > 1
            enough = _PAIRS_TO_BE_EXACT_AFTER_ALL if may_vary else FIRST_RUNS_OF_A_CONSTRAINT
            if len(old) >= enough and len(set(old)) == len(set(new)) == 1:
                return self._exactly(old[0], new[0])
            if outcome := self._weigh(statistics.PairedValues(old, new, self.best.score.samples), pairs.is_last):
                break
        assert outcome
        row = self._compared(old, new, outcome)
        found = statistics.estimate(statistics.PairedValues(old, new), self.better)
        # Where most of the interval is a gain. Luck alone then seldom lets a slightly worse commit become the best.
        is_best = outcome == "held" and (self.must_improve or found.gain > max(0, -found.low))
        best = BestValue(commit=self.sampler.commit, score=summary(pairs.new)) if is_best else self.best
        return Held(row, best, "" if outcome == "held" else self._problem(row, noise.in_words(found, len(old))))

    def _weigh(self, paired: statistics.PairedValues, is_last: bool) -> statistics.Holding | None:
        most = self.sampler.judge.most_pairs
        if not self.must_improve:
            return statistics.hold(paired, self.better, self.tolerance, most, is_last=is_last, among=self.among)
        outcome = statistics.weigh(paired, self.better, 0, most, is_last=is_last)
        return None if outcome is None else "held" if outcome == "better" else "failed"

    def _exactly(self, old: float, new: float, *, may_become_best: bool = True) -> Held:
        loss = self._worse_by(old, new)
        if self._is_too_far(old, new) or (self.must_improve and loss >= 0):
            row, how = self._compared([old], [new], "failed"), f"{loss / abs(old):.2%} worse" if old else "worse"
            return Held(row, self.best, self._problem(row, how if loss else "no better"))
        score = Score(value=new, unit=self.best.score.unit, is_exact=True)
        best = BestValue(commit=self.sampler.commit, score=score) if loss < 0 and may_become_best else self.best
        return Held(self._compared([old], [new], "held"), best)

    def _problem(self, row: ComparedResult, how: str) -> str:
        after, before = (
            noise.with_unit(float(f"{value:.6g}") if row.pairs else value or 0, row.unit)
            for value in (row.after, row.before)
        )
        both = f"is {after} against {before}, the best of any champion: {how}"
        if self.must_improve:
            return f"{both}, and it must get better too"
        how_far = "past" if row.outcome == "failed" else "which may be past"
        return f"{both}, {how_far} the tolerance of {self.tolerance:.2%}"

    def _compared(self, old: Sequence[float], new: Sequence[float], outcome: statistics.Holding) -> ComparedResult:
        row = compared_result(self.name, self.best.commit, old, new, self._unit, self.better)
        return row.model_copy(update={"outcome": outcome})

    @property
    def _unit(self) -> str:
        return self.best.score.unit or ""

    def _value(self, run: int) -> float:
        """The challenger's, in the record's unit."""
        return required(in_unit(self.sampler.alone(self.sampler.commit, run)[-1], self._unit))

    def _worse_by(self, old: float, new: float) -> float:
        return new - old if self.better == "lower" else old - new

    def _is_too_far(self, old: float, new: float) -> bool:
        loss, allowed = self._worse_by(old, new), self.tolerance * abs(old)
        return loss > allowed and not isclose(loss, allowed)


def compared_result(
    name: str, against: str, old: Sequence[float], new: Sequence[float], unit: str, better: statistics.Better
) -> ComparedResult:
    """Several values are paired by position."""
    before, after = median(old), median(new) if new else None
    row = ComparedResult(name=name, against=against, before=before, after=after, unit=unit, better=better)
    if len(set(old)) > 1 or len(set(new)) > 1:
        found = statistics.estimate(statistics.PairedValues(old, new), "higher")
        row.change, row.interval, row.pairs = found.gain, (found.low, found.high), len(old)
    elif after is not None and (before or not after):
        row.change = (after - before) / abs(before or 1)
    return row


def compared_apart(name: str, against: str, old: Score, new: Score, better: statistics.Better) -> ComparedResult:
    """Of values from different times, which give a change only if both are exact."""
    unit = new.unit or ""
    before, after = in_unit(old, unit).value, new.value
    if before is not None and after is not None and old.is_exact and new.is_exact:
        return compared_result(name, against, [before], [after], unit, better)
    return ComparedResult(name=name, against=against, before=before, after=after, unit=unit, better=better)
