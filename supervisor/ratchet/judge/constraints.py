"""Further numbers that may not get worse.

A round is held against the best champion so far and not against the last, so small losses cannot add up.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import isclose
from random import Random
from statistics import median

from relay.supervisor.config.models import Constraint, Judge
from relay.supervisor.evaluate import units
from relay.supervisor.evaluate.results import Best, Score
from relay.supervisor.evaluate.workspace import SetupFailed, Workspace
from relay.supervisor.ratchet.judge import statistics
from relay.supervisor.ratchet.judge.evidence import Decision, Evidence, seed_for
from relay.supervisor.text import one_line

RunOne = Callable[[str, int], Score]
"""From a commit and a seed."""
_FIRST_RUNS = 3


def hold_all(evidence: Evidence, runner: Workspace) -> Decision | None:
    """The first loss. What holds goes into the challenger's measurement."""
    judge, challenger = evidence.config.judge, evidence.submission.commit

    def run(constraint: Constraint, commit: str, seed: int) -> Score:
        if commit == challenger:
            return runner.constraint(constraint, "one", commit, seed)
        try:
            return runner.constraint(constraint, "two", commit, seed)
        except SetupFailed as failure:  # On an earlier champion, which is not this round's doing.
            return Score(problem=f"could not run: setup {failure.result.ending}")

    for one in judge.constraints:
        contest = Contest(one, judge, evidence.champion.constraints[one.name], challenger, partial(run, one))
        if isinstance(found := contest.hold(trusts_the_record=not evidence.is_elsewhere), Decision):
            return found
        evidence.challenger.constraints[one.name] = found
    return None


def first(commit: str, run: RunOne) -> Best:
    """For a champion that no contest made."""
    scores = [run(commit, seed_for(commit, number)) for number in range(_FIRST_RUNS)]
    scored = [score for score in scores if score.value is not None]
    if not scored:
        return Best(commit=commit, score=scores[-1])
    is_exact = len(scored) > 1 and len({(score.value, score.unit) for score in scored}) == 1
    return Best(commit=commit, score=scored[-1].model_copy(update={"is_exact": is_exact}))


@dataclass(frozen=True)
class Contest:
    """One constraint in one round. It knows the machine only through `run`."""

    constraint: Constraint
    judge: Judge
    best: Best
    commit: str
    run: RunOne

    def hold(self, *, trusts_the_record: bool) -> Best | Decision:
        """What the next round is held against if this one wins, or else the loss."""
        if (recorded := self.best.score.value) is None:
            return first(self.commit, self.run)
        try:
            is_exact = self.best.score.is_exact and trusts_the_record
            return (self._against_the_record(recorded) if is_exact else None) or self._afresh(recorded)
        except _NoValue as error:
            return self._loss(f"gave no value: it {error.score.problem}", error.score.output)

    def _afresh(self, recorded: float) -> Best | Decision:
        try:
            return self._in_pairs()
        except _NoValue as error:
            if error.commit == self.commit:
                raise
        # The earlier champion no longer gives a value, so the record is all that is left.
        return self._exactly(recorded, self._value(self.commit, 0)[0], is_exact=False)

    def _against_the_record(self, old: float) -> Best | Decision | None:
        """None when only fresh runs of both can tell."""
        new = self._value(self.commit, 0)[0]
        if new == old:
            return self.best
        if self._is_too_far(old, new) or self._value(self.commit, 1)[0] != new:
            return None
        return self._exactly(old, new)

    def _in_pairs(self) -> Best | Decision:
        old: list[float] = []
        new: list[float] = []
        seconds, coin = 0.0, Random(self.commit)
        while True:
            pair = len(old)
            for commit, values in coin.sample([(self.best.commit, old), (self.commit, new)], 2):
                value, took = self._value(commit, pair)
                values.append(value)
                seconds += took
            if len(old) < 2:
                continue
            if len(old) >= _FIRST_RUNS and len(set(old)) == len(set(new)) == 1:
                return self._exactly(old[0], new[0])
            if outcome := self._weigh(old, new, out_of_time=seconds >= self.judge.max_seconds):
                break
        if outcome == "better":
            return self._too_far(median(old), median(new))
        return self._as_best(median(new), is_exact=False) if outcome == "worse" else self.best

    def _weigh(self, old: list[float], new: list[float], *, out_of_time: bool) -> statistics.Outcome | None:
        """With the sides swapped: "better" says that the earlier champion leads by more than the tolerance."""
        tolerance, better = self.constraint.tolerance, self.constraint.better
        margin = tolerance / max(1 + tolerance if better == "lower" else 1 - tolerance, 1e-9)
        # A few pairs prove nothing by their ranks. With no time for more, a gap far beyond the noise must do.
        is_last = out_of_time or len(old) >= self.judge.max_repeats
        samples = statistics.Samples(champion=new, challenger=old, earlier=new if is_last else ())
        return statistics.weigh(samples, better, margin, self.judge.max_repeats, out_of_time=out_of_time)

    def _value(self, commit: str, pair: int) -> tuple[float, float]:
        """In the record's unit, with the seconds that it took. A failure is tried once more."""
        seed = seed_for(self.commit, pair)
        score = self.run(commit, seed)
        if score.value is None:
            score = self.run(commit, seed)
        if score.value is None:
            raise _NoValue(commit, score)
        try:
            return units.convert(score.value, score.unit or "", self.best.score.unit or ""), score.seconds
        except ValueError as error:
            raise _NoValue(commit, Score(problem=str(error))) from None

    def _exactly(self, old: float, new: float, *, is_exact: bool = True) -> Best | Decision:
        if self._is_too_far(old, new):
            return self._too_far(old, new)
        return self._as_best(new, is_exact=True) if is_exact and self._worse_by(old, new) < 0 else self.best

    def _worse_by(self, old: float, new: float) -> float:
        return new - old if self.constraint.better == "lower" else old - new

    def _is_too_far(self, old: float, new: float) -> bool:
        loss, allowed = self._worse_by(old, new), self.constraint.tolerance * abs(old)
        return loss > allowed and not isclose(loss, allowed)

    def _as_best(self, value: float, *, is_exact: bool) -> Best:
        return Best(commit=self.commit, score=Score(value=value, unit=self.best.score.unit, is_exact=is_exact))

    def _too_far(self, old: float, new: float) -> Decision:
        share = f"{self._worse_by(old, new) / abs(old):.2%} worse" if old else "worse"
        limit = f"past the tolerance of {self.constraint.tolerance:.2%}"
        return self._loss(f"is {new:.10g} against {old:.10g}, the best of any champion: {share}, {limit}")

    def _loss(self, what: str, output: str = "") -> Decision:
        if self.constraint.hidden:
            return Decision(False, "it fails a hidden constraint")
        return Decision(False, f"it fails a constraint: {one_line(self.constraint.name, 60)} {what}", output)


class _NoValue(Exception):
    def __init__(self, commit: str, score: Score) -> None:
        self.commit = commit
        self.score = score
