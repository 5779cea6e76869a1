"""What the champion's first runs say of the metric's noise."""

from contextlib import suppress

from relay.doctor.base import Context, Finding, passed, warned
from relay.supervisor.config.models import Judge
from relay.supervisor.evaluate.evaluator import Evaluator
from relay.supervisor.evaluate.results import Score
from relay.supervisor.evaluate.workspace import SetupFailed, Workspace
from relay.supervisor.ratchet.judge.measure import noise, statistics
from relay.supervisor.ratchet.judge.measure.sampler import FIRST_RUNS, Sampler
from relay.supervisor.text import counted

_TOLERABLE_LUCK = 0.05
_USEFUL_GAIN = 0.25


def assess(context: Context, evaluator: Evaluator, score: Score) -> Finding:
    """A stated `repeats` may be too few to show a spread. `relay run` keeps to it, but the doctor measures on."""
    judge = context.config.judge
    if judge.repeats and judge.repeats < FIRST_RUNS and not context.is_preflight:
        until_clear = judge.model_copy(update={"repeats": None})
        sampler = Sampler.of_metric(Workspace(evaluator, context.config), context.champion, until_clear)
        with suppress(SetupFailed):
            longer = sampler.first_score(context.champion)
            score = score if longer.value is None else longer
    return _finding(judge, score)


def _finding(judge: Judge, score: Score) -> Finding:
    scores = f"The champion scores {score.value:.10g} {score.unit or ''}".rstrip()
    if score.results:
        scores += f" (the geometric mean of {counted(len(score.results), 'result')})"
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
