"""Further numbers that may not get worse.

A round is held against the best champion so far and not against the last, so small losses cannot add up.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import isclose
from statistics import median

from relay.supervisor.config.models import Constraint, Judge
from relay.supervisor.evaluate.results import BestValue, Score
from relay.supervisor.evaluate.workspace import SetupFailed, Workspace
from relay.supervisor.ratchet.judge.evidence import Decision
from relay.supervisor.ratchet.judge.measure import statistics
from relay.supervisor.ratchet.judge.measure.sampler import NoScore, Sampler, in_unit, required, values
from relay.supervisor.text import one_line

_FIRST_RUNS = 3


def sampler_for(workspace: Workspace, constraint: Constraint, commit: str, judge: Judge) -> Sampler:
    def run(one: str, seed: int) -> Score:
        if one == commit:
            return workspace.constraint(constraint, "one", one, seed)
        try:
            return workspace.constraint(constraint, "two", one, seed)
        except SetupFailed as failure:  # On an earlier champion, which is not this round's doing.
            return Score(problem=f"could not run: setup {failure.result.ending}")

    return Sampler(_with_second_try(run), commit, judge.model_copy(update={"repeats": None}))


def _with_second_try(run: Callable[[str, int], Score]) -> Callable[[str, int], Score]:
    return lambda commit, seed: score if (score := run(commit, seed)).value is not None else run(commit, seed)


def first(sampler: Sampler) -> BestValue:
    """For a champion that no contest made."""
    return BestValue(commit=sampler.commit, score=sampler.first_score(sampler.commit, _FIRST_RUNS))


@dataclass(frozen=True)
class ConstraintTest:
    """One constraint in one round."""

    constraint: Constraint
    judge: Judge
    best: BestValue
    sampler: Sampler

    def hold(self, *, trusts_the_record: bool) -> BestValue | Decision:
        """What the next round is held against if this one wins, or else the loss."""
        if (recorded := self.best.score.value) is None:
            return first(self.sampler)
        try:
            is_exact = self.best.score.is_exact and trusts_the_record
            return (self._against_the_record(recorded) if is_exact else None) or self._in_pairs(recorded)
        except NoScore as error:
            return self._loss(f"gave no value: it {error.score.problem}", error.score.output)

    def _against_the_record(self, old: float) -> BestValue | Decision | None:
        """None when only fresh runs of both can tell."""
        new = self._value(1)
        if new == old:
            return self.best
        if self._is_too_far(old, new) or self._value(2) != new:
            return None
        return self._exactly(old, new)

    def _in_pairs(self, recorded: float) -> BestValue | Decision:
        for pairs in self.sampler.pairs(self.best.commit, self.best.score.unit or ""):
            old, new = values(pairs.old), values(pairs.new)
            if len(old) < len(new):  # The earlier champion no longer gives a value, so the record is all that is left.
                return self._exactly(recorded, new[-1], is_exact=False)
            if len(old) >= _FIRST_RUNS and len(set(old)) == len(set(new)) == 1:
                return self._exactly(old[0], new[0])
            if outcome := self._weigh(old, new, is_last=pairs.is_last):
                break
        if outcome == "better":
            return self._too_far(median(old), median(new))
        return self._as_best(median(new), is_exact=False) if outcome == "worse" else self.best

    def _weigh(self, old: list[float], new: list[float], *, is_last: bool) -> statistics.Outcome | None:
        """With the sides swapped: "better" says that the earlier champion leads by more than the tolerance."""
        tolerance, better = self.constraint.tolerance, self.constraint.better
        margin = tolerance / max(1 + tolerance if better == "lower" else 1 - tolerance, 1e-9)
        # A few pairs prove nothing by their ranks. With no time for more, a gap far beyond the noise must do.
        samples = statistics.PairedValues(champion=new, challenger=old, earlier=new if is_last else ())
        return statistics.weigh(samples, better, margin, self.judge.max_repeats, out_of_time=is_last)

    def _value(self, run: int) -> float:
        """The challenger's, in the record's unit."""
        return required(in_unit(self.sampler.alone(self.sampler.commit, run)[-1], self.best.score.unit or ""))

    def _exactly(self, old: float, new: float, *, is_exact: bool = True) -> BestValue | Decision:
        if self._is_too_far(old, new):
            return self._too_far(old, new)
        return self._as_best(new, is_exact=True) if is_exact and self._worse_by(old, new) < 0 else self.best

    def _worse_by(self, old: float, new: float) -> float:
        return new - old if self.constraint.better == "lower" else old - new

    def _is_too_far(self, old: float, new: float) -> bool:
        loss, allowed = self._worse_by(old, new), self.constraint.tolerance * abs(old)
        return loss > allowed and not isclose(loss, allowed)

    def _as_best(self, value: float, *, is_exact: bool) -> BestValue:
        return BestValue(
            commit=self.sampler.commit, score=Score(value=value, unit=self.best.score.unit, is_exact=is_exact)
        )

    def _too_far(self, old: float, new: float) -> Decision:
        share = f"{self._worse_by(old, new) / abs(old):.2%} worse" if old else "worse"
        limit = f"past the tolerance of {self.constraint.tolerance:.2%}"
        return self._loss(f"is {new:.10g} against {old:.10g}, the best of any champion: {share}, {limit}")

    def _loss(self, what: str, output: str = "") -> Decision:
        if self.constraint.hidden:
            return Decision(False, "it fails a hidden constraint")
        return Decision(False, f"it fails a constraint: {one_line(self.constraint.name, 60)} {what}", output)
