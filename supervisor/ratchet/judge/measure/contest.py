"""The metric on a challenger and its base, until it is clear which is better. Pure, apart from the sampler."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import isclose
from statistics import median

from relay.supervisor.config.models import Judge
from relay.supervisor.evaluate import suites
from relay.supervisor.evaluate.results import Score
from relay.supervisor.ratchet.judge.evidence import Decision
from relay.supervisor.ratchet.judge.measure import noise, statistics
from relay.supervisor.ratchet.judge.measure.sampler import (
    FIRST_RUNS,
    NoScore,
    Sampler,
    in_unit,
    median_of_all,
    required,
    summary,
    values,
)
from relay.supervisor.ratchet.record.lines import Comparison, Gain


@dataclass(frozen=True)
class Contest:
    judge: Judge
    sampler: Sampler
    """The challenger's."""
    base: str
    recorded: Score
    """The base's. It has no value if the base had none."""
    is_elsewhere: bool = False
    """Scores come from another machine than the record's may have, so the base's must be taken again."""

    @cached_property
    def _scores(self) -> Sampler:
        """A suite's score is that of the results which the base has."""
        return self.sampler.reading(partial(suites.restricted, self.recorded.results))

    def decide(self) -> Decision:
        try:
            decision = self._by_repeats() if self.judge.repeats else self._by_evidence()
        except NoScore as failure:
            return replace(compare(self.judge, None, failure.score), score=failure.score)
        failed = [one.score for one in self.sampler.samples if one.commit == self.base and one.score.value is None]
        if failed and self.recorded.value is not None:
            warning = f"on the champion the metric {failed[0].problem}, so its recorded score stood in"
            return replace(decision, warnings=(warning,))
        return decision

    def _by_repeats(self) -> Decision:
        """The user has stated how often to measure: exactly so often, in alternation, and the medians decide."""
        sampler, unit = self._scores, self.recorded.unit
        if self.judge.repeats != 1 or self.is_elsewhere:
            *_, pairs = sampler.pairs(self.base, unit)
            old, new = pairs.old, pairs.new
        else:
            [first] = sampler.alone(sampler.commit, 1)
            lacks_unit = self.recorded.value is not None and unit is None
            old = sampler.alone(self.base, 1) if lacks_unit and first.unit else []
            new = self._challengers(1, old[0].unit if old else unit)
        fresh, score = median_of_all(old).value if old else None, summary(new)
        decision = compare(self.judge, self.recorded.value if fresh is None else fresh, score)
        comparison = Comparison(champion=values(old), challenger=values(new), unit=score.unit or "")
        return replace(decision, score=score, champion_score=fresh, comparison=comparison)

    def _by_evidence(self) -> Decision:
        if self.recorded.value is None:  # Until the challenger has a score, the base's does not matter.
            self._challengers(1, None)
        known = self._known_score()
        if known.value is None:
            first = self._scores.first_score(self.sampler.commit)
            self._challengers(sum(one.commit == self.sampler.commit for one in self.sampler.samples), first.unit)
            return replace(compare(self.judge, None, first), score=first)
        if not known.is_exact:
            return self._in_pairs(known)
        new = self._challengers(1, known.unit)
        if compare(self.judge, known.value, new[0]).promoted:
            new = self._challengers(2, known.unit)
        if len(set(values(new))) > 1:
            return self._in_pairs(known, values(new))
        score, old = summary(new, is_exact=True), [one.score for one in self.sampler.samples if one.commit == self.base]
        comparison = Comparison(champion=values(old), challenger=values(new), unit=score.unit or "")
        decision = compare(self.judge, known.value, score)
        return replace(decision, score=score, champion_score=known.value, comparison=comparison)

    def _challengers(self, runs: int, unit: str | None) -> list[Score]:
        """Its first runs outside a pair. Raises NoScore."""
        scores = [one if unit is None else in_unit(one, unit) for one in self._scores.alone(self.sampler.commit, runs)]
        for score in scores:
            required(score)
        return scores

    def _known_score(self) -> Score:
        """The base's, with the samples that tell its noise."""
        recorded = self.recorded
        if len(recorded.samples) > 1:
            may_differ_here = recorded.is_exact and self.is_elsewhere
            if not may_differ_here or self._scores.alone(self.base, 1)[0].value == recorded.value:
                return recorded
        found = self._scores.first_score(self.base)
        if found.value is None and recorded.value is not None:
            return Score(value=recorded.value, unit=recorded.unit, samples=[recorded.value], is_exact=True)
        return found

    def _in_pairs(self, known: Score, alone: Sequence[float] = ()) -> Decision:
        judge, earlier = self.judge, known.samples
        stand_in = min(earlier) if judge.better == "lower" else max(earlier)  # A failed run must not help.
        for pairs in self._scores.pairs(self.base, known.unit):
            old, new = [stand_in if score.value is None else score.value for score in pairs.old], values(pairs.new)
            paired = statistics.PairedValues(old, new, earlier)
            if outcome := statistics.weigh(paired, judge.better, judge.margin, judge.most_pairs, is_last=pairs.is_last):
                break
        assert outcome
        comparison = compared(paired, judge, pairs.unit or "")
        comparison.too_close = outcome == "close"
        score = summary(pairs.new, is_exact=len(new) >= FIRST_RUNS and len({*new, *alone}) == 1)
        score.pair_noise = statistics.noise_within_pairs(paired)
        reason = _reason(outcome, comparison, judge.margin)
        return Decision(outcome == "better", reason, score=score, champion_score=median(old), comparison=comparison)


def compared(samples: statistics.PairedValues, judge: Judge, unit: str) -> Comparison:
    found = statistics.estimate(samples, judge.better)
    gain = Gain(share=found.gain, low=found.low, high=found.high)
    return Comparison(champion=[*samples.champion], challenger=[*samples.challenger], unit=unit, gain=gain)


def _reason(outcome: statistics.Outcome, found: Comparison, margin: float) -> str:
    new, old = noise.medians(found)
    scores, gain = f"it scores {new} against the champion's {old}", noise.gain(found)
    match outcome:
        case "equal":
            return f"{scores}: no better"
        case "close":
            return f"too close to tell: {scores}, {gain}"
        case "short":
            return f"{scores}: {gain}, short of the margin of {margin:.2%}"
        case "better" | "worse":
            return f"{scores}: {gain}"


def compare(judge: Judge, old: float | None, new: Score) -> Decision:
    if new.value is None:
        return Decision(False, f"no score: the metric {new.problem}", new.output)
    if old is None:
        return Decision(True, f"it scores {noise.with_unit(new.value, new.unit)}, and the champion has no score")
    gain = old - new.value if judge.better == "lower" else new.value - old
    needed = judge.margin * abs(old)
    scores = f"it scores {noise.with_unit(new.value, new.unit)} against the champion's {noise.with_unit(old, new.unit)}"
    share = f"{abs(gain / old):.2%} " if old else ""
    if gain <= 0:
        return Decision(False, f"{scores}: {share}worse" if gain else f"{scores}: no better")
    if gain < needed and not isclose(gain, needed):
        return Decision(False, f"{scores}: {share}better, short of the margin of {judge.margin:.2%}")
    return Decision(True, f"{scores}: {share}better")
