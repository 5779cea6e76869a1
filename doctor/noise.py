"""What the champion's first runs say of the metric's noise."""

from relay.doctor.base import Finding, passed, warned
from relay.supervisor.config.models import Judge
from relay.supervisor.evaluate.results import Score
from relay.supervisor.ratchet.judge import noise, statistics

_TOLERABLE_LUCK = 0.05
_USEFUL_GAIN = 0.25


def assess(judge: Judge, score: Score) -> Finding:
    scores = f"The champion scores {score.value:.10g} {score.unit or ''}".rstrip()
    spread = noise.of(score)
    if not spread:
        return passed(f"{scores}, the same in {len(score.samples)} runs." if score.samples[1:] else f"{scores}.")
    detail = f"{scores}, with a spread of about {noise.percent(spread)} in {len(score.samples)} runs."
    if judge.repeats:
        luck = statistics.chance_of_lucky_median(spread, judge.repeats, judge.margin)
        detail += (
            f" With judge.repeats at {judge.repeats}, a round that changes nothing wins about {luck:.0%} of the time."
        )
        if luck > _TOLERABLE_LUCK:
            return warned(
                f"{detail} That is too few repeats.",
                'Remove "repeats" from relay.json, so that Relay measures until the result is clear.',
            )
        return passed(detail)
    least, pairs = noise.smallest_gain(judge, score), noise.most_pairs(judge, score)
    detail += f" The smallest gain that {pairs} pairs can tell apart is about {noise.percent(least)}."
    if least > _USEFUL_GAIN:
        return warned(detail, "Make the metric steadier, or raise judge.max_repeats and judge.max_seconds.")
    return passed(detail)
