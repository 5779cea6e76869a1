"""Whether a difference between noisy scores is real. Pure functions; docs/reference/noise.md has the method.

The two runs of a pair come in an order that a coin chooses. If the commits are alike, each pair is then as likely to
favour one side as the other, whatever else the machine is doing. The signed-rank test assumes nothing more.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, combinations, combinations_with_replacement, zip_longest
from math import exp, inf, isclose, log, sqrt
from statistics import NormalDist, fmean, median
from typing import Literal

from relay.supervisor.config.models import USUAL_PAIRS

Better = Literal["lower", "higher"]
Outcome = Literal["better", "short", "close", "equal", "worse"]
"""`short` is a gain below the margin, and `close` is too close to tell."""
Holding = Literal["held", "unsettled", "failed"]

FEWEST_PAIRS = 3
"""Nothing is settled on fewer that are no ties, unless time has run out."""

# The boundaries, chosen by simulation. `python -m tests.bench noise` shows what a change to them does.
_EARLY_CHANCE, _LAST_CHANCE = 0.00025, 0.002
_HOPELESS_AT_START, _HOPELESS_AT_END = -0.67, 2.25
_GAP_IN_NOISES = {2: 3.0, 3: 2.0}
_FAR_BEHIND_IN_NOISES = 2.5
_PAIRS_TO_RULE_OUT = 10
_PROGRESS_TO_LEAVE_UNSETTLED = 0.6
_NO_CLOSE_LOSS = 0.25
_STALL_IN_DEVIATIONS = 5

_FEWEST_TO_RANK = 6
_ENOUGH_TO_RANK_AMONG_MANY = 20
_MOST_TO_COUNT = 40
_STUDENT_95 = {2: 12.71, 3: 4.30, 4: 3.18, 5: 2.78}
_NORMAL_95 = 1.96
_TYPICAL_DISTANCE = 0.954
"""The median distance between two normal samples, in standard deviations."""


@dataclass(frozen=True)
class PairedValues:
    champion: Sequence[float]
    challenger: Sequence[float]
    """Paired with the champion's by position."""
    earlier: Sequence[float] = ()
    """The champion's, from before this contest. They tell the known noise."""


@dataclass(frozen=True)
class Estimate:
    """The challenger's gain with its 95% interval, as shares of the champion's score. Below zero is a loss."""

    gain: float
    low: float
    high: float


def weigh(paired: PairedValues, better: Better, margin: float, most_pairs: int, *, is_last: bool) -> Outcome | None:
    """Whether the challenger is better by the margin. None asks for another pair."""
    merits = _Merits(paired, better)
    if len(merits.untied) < FEWEST_PAIRS and not is_last:
        return None
    if not merits.untied:
        return "equal"
    found, stalls = merits.estimate(), _Stalls(merits.untied)
    ranked, ranks_ahead = _signed_ranks(stalls.others)
    # Stalls that fall on the challenger may be its own doing, or bad luck. They hold up a win, and more pairs tell.
    evidence = _signed_ranks(merits.untied) if stalls.are_the_challengers else (ranked, ranks_ahead)
    is_real = _chance_of(*evidence) <= _allowed_chance(len(merits.leads), most_pairs, is_last)
    if (is_real or (found.low > 0 and merits.are_far_apart())) and reaches(found.gain, margin):
        return "better"

    progress = _progress(ranked, most_pairs)
    hopeless = _HOPELESS_AT_START + (_HOPELESS_AT_END - _HOPELESS_AT_START) * progress
    is_hopeless = _z_score(ranked, ranks_ahead) * sqrt(progress) <= hopeless
    # Among the first few pairs, two stalls are enough to put the whole interval below zero.
    is_ruled_out = not reaches(found.high, margin) and (
        found.low > 0 or ranked >= _PAIRS_TO_RULE_OUT or merits.is_all_behind(0)
    )
    if not (is_last or is_hopeless or is_ruled_out):
        return None
    if found.high < 0 or found.gain <= -_NO_CLOSE_LOSS or merits.is_far_behind():
        return "worse"
    if found.low <= -_NO_CLOSE_LOSS and not is_last:
        return None  # It will not win, but nobody should be told to build on what may be a large loss.
    return "short" if found.low > 0 and not reaches(found.gain, margin) else "close"


def hold(
    paired: PairedValues, better: Better, tolerance: float, most_pairs: int, *, is_last: bool, among: int = 0
) -> Holding | None:
    """Whether the challenger is at most `tolerance` worse. None asks for another pair.

    A constraint fails if it is shown to be worse, and seems so by more than the tolerance. One result `among` a suite's
    must be shown to be worse by that much, and each has only its share of the chance of a wrong refusal.
    """
    merits = _Merits(paired, better)
    if len(merits.untied) < FEWEST_PAIRS and not is_last:
        return None
    found = merits.estimate()
    if found.low >= -tolerance:
        return "held"
    if found.gain < -tolerance:
        allowance = merits.lead_of(-tolerance) if among else 0.0
        stalls = _Stalls(merits.untied, median(merits.leads))
        losses = [allowance - lead for lead in (merits.untied if stalls.are_the_challengers else stalls.others)]
        allowed = 2 * _allowed_chance(len(merits.leads), most_pairs, is_last) / max(among, 1)
        if _chance_of(*_signed_ranks(losses)) <= allowed:
            return "failed"
        # A few pairs prove nothing by their ranks. With no time for more, a loss far beyond the noise must do.
        is_all_behind = found.high < 0 and merits.is_all_behind(allowance)
        if is_last and (
            is_all_behind or (len(losses) < _ENOUGH_TO_RANK_AMONG_MANY and _student_chance(losses) <= allowed)
        ):
            return "failed"
    elif _progress(len(merits.leads), most_pairs) >= _PROGRESS_TO_LEAVE_UNSETTLED:
        return "unsettled"  # It still seems to hold, so the pairs that are left would hardly show that it fails.
    return "unsettled" if is_last else None


def _progress(pairs: int, most_pairs: int) -> float:
    """A low limit cuts the usual contest short, and does not hurry it."""
    return pairs / max(most_pairs, USUAL_PAIRS)


def _allowed_chance(pairs: int, most_pairs: int, is_last: bool) -> float:
    """A longer contest has more looks at the result, so each early one is allowed less."""
    early = _EARLY_CHANCE * sqrt(_progress(USUAL_PAIRS, most_pairs))
    return _LAST_CHANCE if is_last else max(early, _LAST_CHANCE * _progress(pairs, most_pairs) ** 3)


def estimate(paired: PairedValues, better: Better) -> Estimate:
    """Needs two pairs or more."""
    return _Merits(paired, better).estimate()


def reaches(gain: float, margin: float) -> bool:
    return gain > 0 and (gain >= margin or isclose(gain, margin))


def noise(values: Sequence[float]) -> float:
    """The standard deviation of one run, as a share of the score, with stalls left out. Zero if all are equal."""
    return _spread(values) / _size(values)


def noise_within_pairs(paired: PairedValues) -> float | None:
    """As `noise`, without what the two runs of a pair share, such as their seed. None for too few pairs."""
    leads = _Merits(paired, "higher").leads
    return _spread(leads) / sqrt(2) if len(leads) >= _FEWEST_TO_RANK else None


def smallest_gain(noise: float, pairs: int) -> float:
    """About the least gain that this many pairs keep four times in five."""
    if pairs < 9:  # Too few for ranks to prove anything, so the two sides must lie far apart.
        return noise * (_GAP_IN_NOISES.get(pairs, 1.0) + 4)
    return noise * sqrt(2 / pairs) * (3.7 + 11 / pairs)


def chance_of_lucky_median(noise: float, repeats: int, margin: float) -> float:
    """How often an unchanged commit wins when medians of so many runs are compared and nothing else is asked."""
    if not noise:
        return 0.0
    error_of_median = noise / sqrt(repeats) * (1.25 if repeats > 2 else 1)
    return NormalDist(0, error_of_median * sqrt(2)).cdf(-margin)


class _Merits:
    """Scores on a scale where more is better. Positive ones go by their logarithm, since load multiplies a time."""

    def __init__(self, paired: PairedValues, better: Better) -> None:
        sides = (paired.champion, paired.challenger, paired.earlier)
        self._sign = 1 if better == "higher" else -1
        self._is_logarithmic = all(min(side) > 0 for side in sides if side)
        size = 1 if self._is_logarithmic else _size(paired.champion)
        self.champion, self.challenger, self.earlier = (
            [self._sign * (log(value) if self._is_logarithmic else value / size) for value in side] for side in sides
        )
        self.leads = [new - old for old, new in zip(self.champion, self.challenger, strict=True)]
        self.untied = [lead for lead in self.leads if lead]

    def estimate(self) -> Estimate:
        """The Hodges-Lehmann estimate, which a few stalls do not move, and the signed-rank test's own interval.

        Ties would pin both to zero. So they are taken over the other pairs, and scaled by those pairs' share.
        """
        leads = sorted(self.untied if len(self.untied) > 1 else self.leads)
        count = len(leads)
        means = sorted([(one + other) / 2 for one, other in combinations_with_replacement(leads, 2)])
        if count >= _FEWEST_TO_RANK and len(self.untied) > 1:
            middle, outside = median(means), _outside_interval(count)
            low, high = means[outside], means[-1 - outside]
        else:
            middle = median(leads)
            reach = _STUDENT_95[min(count, 5)] * _deviation(leads) / sqrt(count)
            if self.earlier:
                reach = min(reach, _STUDENT_95[5] * self._noise() * sqrt(2 / count))
            low, high = min(means[0], middle - reach), max(means[-1], middle + reach)
        return Estimate(*(self._share(lead * count / len(self.leads)) for lead in (middle, low, high)))

    def lead_of(self, share: float) -> float:
        """The lead that is a gain of this share."""
        return self._sign * log(max(1 + self._sign * share, 1e-9)) if self._is_logarithmic else share

    def is_all_behind(self, allowance: float) -> bool:
        """The challenger's best run is well short of the champion's worst, by more than this lead of zero or less."""
        gap = min(self.champion) - max(self.challenger) + allowance
        return gap > 0 and gap >= _GAP_IN_NOISES.get(len(self.leads), 1.0) * self._noise()

    def are_far_apart(self) -> bool:
        """The challenger's worst run is well beyond the champion's best, even its best from before this contest.

        A stall only makes a run worse, so it cannot open that gap. Nor can a load that began after the earlier runs.
        """
        if len(self.earlier) < 2 or len(self.leads) < 2:
            return False
        gap = min(self.challenger) - max(*self.champion, *self.earlier)
        return gap > 0 and gap >= _GAP_IN_NOISES.get(len(self.leads), 1.0) * self._noise()

    def is_far_behind(self) -> bool:
        """A hopeless contest ends too soon for a narrow interval, but a loss of this size is not a close one."""
        return median(self.leads) < -_FAR_BEHIND_IN_NOISES * self._noise()

    def _noise(self) -> float:
        return max(_spread(self.earlier), _spread(self.champion, self.challenger))

    def _share(self, lead: float) -> float:
        if not self._is_logarithmic:
            return lead
        return self._sign * (exp(min(self._sign * lead, 700)) - 1)


def _size(values: Sequence[float]) -> float:
    """What shares are shares of. Around zero the scores' own size stands in."""
    return abs(median(values)) or fmean(map(abs, values)) or 1.0


def _spread(*groups: Sequence[float]) -> float:
    """A standard deviation from the distances within each group. The mean serves where most scores are equal."""
    distances = [abs(one - other) for group in groups for one, other in combinations(group, 2)]
    return (median(distances) or fmean(distances)) / _TYPICAL_DISTANCE if distances else 0.0


def _deviation(values: Sequence[float]) -> float:
    """statistics.stdev is exact, and a hundred times slower."""
    mean = fmean(values)
    return sqrt(sum((value - mean) ** 2 for value in values) / (len(values) - 1))


class _Stalls:
    """Sets apart the pairs in which one side stalled. They would take the highest ranks, and say least.

    Only a pair's size tells a stall, and not which side it favours, so the others are still as fair as coins.
    """

    def __init__(self, leads: Sequence[float], typical: float = 0) -> None:
        limit = _outlying([abs(lead - typical) for lead in leads]) if len(leads) >= _FEWEST_TO_RANK else inf
        self.others = [lead for lead in leads if abs(lead - typical) <= limit]
        challengers = len([lead for lead in leads if typical - lead > limit])
        champions = len(leads) - len(self.others) - challengers
        self.are_the_challengers = challengers > 3 * champions + 1


def _outlying(sizes: Sequence[float]) -> float:
    """Where outliers begin. The median stands in for the deviation where most sizes are equal."""
    usual = median(sizes)
    return usual + _STALL_IN_DEVIATIONS * (median([abs(size - usual) for size in sizes]) or usual)


def _signed_ranks(leads: Sequence[float]) -> tuple[int, float]:
    """How many pairs are no tie, and the sum of the ranks of those that the challenger leads. Equals share a rank."""
    sizes = sorted(map(abs, filter(None, leads)))
    return len(sizes), sum(bisect_left(sizes, lead) + bisect_right(sizes, lead) + 1 for lead in leads if lead > 0) / 2


def _rank_sums(count: int) -> NormalDist:
    return NormalDist(count * (count + 1) / 4, sqrt(count * (count + 1) * (2 * count + 1) / 24))


def _z_score(count: int, rank_sum: float) -> float:
    return _rank_sums(count).zscore(rank_sum) if count else 0.0


def _chance_of(count: int, rank_sum: float) -> float:
    """That coin flips give this sum of ranks or more."""
    if count > _MOST_TO_COUNT:
        return 1 - _rank_sums(count).cdf(rank_sum)
    return _chances_up_to(count)[count * (count + 1) // 2 - int(rank_sum)]


def _student_chance(values: Sequence[float]) -> float:
    """That their mean lies this far above zero by chance, with Wallace's approximation of the t distribution."""
    freedom = len(values) - 1
    if freedom < 2 or fmean(values) <= 0 or not _deviation(values):
        return 1.0
    t = fmean(values) / _deviation(values) * sqrt(len(values))
    return NormalDist().cdf(-sqrt((freedom - 0.5) * log(1 + t * t / freedom)))


@cache
def _outside_interval(count: int) -> int:
    """How many of the sorted means of two pairs lie beyond each end of the 95% interval."""
    if count > _MOST_TO_COUNT:
        sums = _rank_sums(count)
        return int(sums.mean - _NORMAL_95 * sums.stdev)
    return next(total for total, chance in enumerate(_chances_up_to(count)) if chance > 0.025) - 1


@cache
def _chances_up_to(count: int) -> list[float]:
    """For each sum of ranks, the chance that coin flips give no more. The distribution is symmetric."""
    ways = [1]
    for rank in range(1, count + 1):
        ways = [without + with_it for without, with_it in zip_longest(ways, [0] * rank + ways, fillvalue=0)]
    return [total / 2**count for total in accumulate(ways)]
