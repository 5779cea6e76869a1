"""A round wins when its score beats the champion's by the margin, and by more than noise can explain."""

from collections.abc import Iterator

from relay.supervisor.config.models import Config, Judge
from relay.supervisor.evaluate.results import Measurement, Score
from relay.supervisor.evaluate.suites import ON_STDOUT
from relay.supervisor.ratchet.judge.evidence import Decision, Evidence, Need, NeedContest
from relay.supervisor.ratchet.judge.measure import noise
from relay.supervisor.ratchet.judge.modes.base import Mode
from relay.supervisor.text import counted, one_line

_RESULTS_TOLD = 25


class MetricMode(Mode):
    def step(self, evidence: Evidence) -> Decision | Need:
        return evidence.contest or NeedContest()

    def tell_builder(self, config: Config, champion: Measurement | None) -> str:
        judge, score = config.judge, champion.score if champion else None
        margin = f"{judge.margin * 100:g}%"
        rule = f"It wins if `{judge.command}` gives a {judge.better} score than the champion's, by at least {margin}."
        return " ".join([rule, *_what_counts(judge, score), *_what_can_be_detected(judge, score)]) + _results(score)

    def tell_user(self, config: Config) -> list[str]:
        lines = [f"metric, {config.judge.better} is better: {config.judge.command}"]
        if config.judge.results:
            lines.append(
                f"The score is its results' geometric mean. None may get more than {config.judge.tolerance:.0%} worse."
            )
        return lines

    def metric(self, config: Config) -> str | None:
        return config.judge.command


def _what_counts(judge: Judge, score: Score | None) -> Iterator[str]:
    if judge.results:
        place = "prints" if judge.results == ON_STDOUT else f"writes to {judge.results}"
        yield (
            f"The score is the geometric mean of the results that it {place}. The round loses if one of them is gone, "
            f"or is more than {judge.tolerance * 100:g}% worse than under its best champion. New ones do not count."
        )
    elif judge.pattern:
        yield f"The score is the number that the regular expression `{judge.pattern}` finds last in its output."
    else:
        yield "The score is the last line of its output."
    if score and score.value is not None:
        yield f"The champion scores {_amount(score.value, score)}."


def _results(score: Score | None) -> str:
    if not (score and score.results):
        return ""
    lines = [f"{one_line(name, 80)}: {_amount(value, score)}" for name, value in score.results.items()]
    more = [f"and {len(lines) - _RESULTS_TOLD} more"] if lines[_RESULTS_TOLD:] else []
    return "\n  - ".join([" The champion's results are:", *lines[:_RESULTS_TOLD], *more])


def _amount(value: float, score: Score) -> str:
    return noise.with_unit(value if score.is_exact else float(f"{value:.4g}"), score.unit)


def _what_can_be_detected(judge: Judge, score: Score | None) -> Iterator[str]:
    if score and score.is_exact:
        yield "The score is exact: every run of one commit gives the same."
    elif score and noise.of(score):
        if judge.repeats:
            yield f"The score is noisy, and Relay compares the median of {counted(judge.repeats, 'run')}."
        else:
            least = noise.percent(max(judge.margin, noise.smallest_gain(judge, score)))
            yield (
                f"The score is noisy, so Relay measures both sides many times. It can detect a gain of about {least} "
                "or more; a smaller one is often too close to tell, which does not win."
            )
        yield (
            "Measure more than once, on both versions in turn. Relay sets RELAY_SEED to another integer for each pair "
            "of runs, so if the benchmark reads it, vary it too, and give both versions the same one."
        )
    yield "Gains that are each too small to win add up, if you resume the round that lost."


def reaches_target(judge: Judge, score: float | None) -> bool:
    if judge.target is None or score is None:
        return False
    return score <= judge.target if judge.better == "lower" else score >= judge.target
