"""A round wins when its score beats the champion's by the margin, and by more than noise can explain."""

import re
from collections.abc import Sequence
from dataclasses import replace
from math import isclose
from statistics import median

from relay.supervisor.config.models import Config, Judge
from relay.supervisor.evaluate.results import Measurement, Score
from relay.supervisor.ratchet.judge import noise, statistics
from relay.supervisor.ratchet.judge.evidence import Decision, Evidence, Need
from relay.supervisor.ratchet.judge.modes.base import Mode
from relay.supervisor.ratchet.judge.runs import FIRST_RUNS, Runs, first_impression, median_of_all, summary, values
from relay.supervisor.ratchet.record.lines import Comparison, Gain


class MetricMode(Mode):
    def step(self, evidence: Evidence) -> Decision | Need:
        judge, recorded = evidence.config.judge, evidence.champion.score
        runs = Runs(evidence.samples, evidence.submission.commit, recorded.unit if recorded else None)
        if failure := runs.failure("challenger"):
            return replace(compare(judge, None, failure), score=failure)
        step = _by_repeats(evidence, runs, judge.repeats) if judge.repeats else _by_evidence(evidence, runs)
        if isinstance(step, Decision) and evidence.champion_score is not None and (failure := runs.failure("champion")):
            warning = f"on the champion the metric {failure.problem}, so its recorded score stood in"
            return replace(step, warnings=(warning,))
        return step

    def tell_builder(self, config: Config, champion: Measurement | None) -> str:
        judge, score = config.judge, champion.score if champion else None
        margin = f"{judge.margin * 100:g}%"
        rule = f"It wins if `{judge.command}` gives a {judge.better} score than the champion's, by at least {margin}."
        rule += " Gains that are each too small to win add up, if you resume the round that lost."
        if score and score.is_exact:
            return f"{rule} The score is exact: every run of one commit gives the same."
        if not (score and noise.of(score)):
            return rule
        spread = f"The score is noisy: runs of one commit differ by about {noise.percent(noise.of(score))}."
        if judge.repeats:
            return f"{rule} {spread} Measure more than once before you believe a small gain."
        return (
            f"{rule} {spread} Relay measures both sides many times, and a gain below about "
            f"{noise.percent(noise.smallest_gain(judge, score))} is often too close to tell, which does not win. "
            "Measure more than once, and put small gains together in one round."
        )

    def tell_user(self, config: Config) -> list[str]:
        lines = [f"metric, {config.judge.better} is better: {config.judge.command}"]
        if "-m venv .venv" in (config.setup or "") and re.match(r"py(thon3?|test) ", config.judge.command or ""):
            lines.append("If it imports the project, put .venv/bin/ before it, so that it uses what setup installs.")
        if not config.protect:
            lines.append('List the metric\'s own files under "protect", so that no round can win by editing them.')
        if re.match(r"python[\d.]* ", config.judge.command or "") and re.search(r"\.venv|uv sync", config.setup or ""):
            lines.append("That Python lacks what setup installs; for that, start judge.command with .venv/bin/python.")
        return lines

    def metric(self, config: Config) -> str | None:
        return config.judge.command

    def first_score(self, config: Config, scores: Sequence[Score]) -> Score | None:
        if repeats := config.judge.repeats:
            return median_of_all(scores) if len(scores) == repeats else None
        return first_impression(scores)


def _by_repeats(evidence: Evidence, runs: Runs, repeats: int) -> Decision | Need:
    """The user has stated how often to measure: exactly so often, in alternation, and the medians decide."""
    old, new, recorded = runs.paired("champion"), runs.paired("challenger"), evidence.champion.score
    if len(new) < repeats:
        is_champions_turn = (repeats > 1 or evidence.is_elsewhere) and len(old) == len(new)
        return runs.next_paired("champion" if is_champions_turn else "challenger")
    lacks_unit = evidence.champion_score is not None and (recorded is None or recorded.unit is None)
    if lacks_unit and runs.unit and not old:
        return runs.next_paired("champion")
    fresh = median_of_all(old).value if old else None
    decision = compare(evidence.config.judge, evidence.champion_score if fresh is None else fresh, summary(new))
    comparison = Comparison(champion=values(old), challenger=values(new), unit=runs.unit)
    return replace(decision, score=summary(new), champion_score=fresh, comparison=comparison)


def _by_evidence(evidence: Evidence, runs: Runs) -> Decision | Need:
    judge, alone = evidence.config.judge, runs.alone("challenger")
    if evidence.champion_score is None and not alone:  # Until it has a score, the champion's does not matter.
        return runs.next_alone("challenger")
    known = _known_score(evidence, runs)
    if known is None:
        return runs.next_alone("champion")
    if known.value is None:
        first = first_impression(alone)
        return replace(compare(judge, None, first), score=first) if first else runs.next_alone("challenger")
    if not known.is_exact or len(set(values(alone))) > 1:
        return _in_pairs(judge, runs, known.samples)
    if not alone or (len(alone) == 1 and compare(judge, known.value, alone[0]).promoted):
        return runs.next_alone("challenger")
    score = summary(alone, is_exact=True)
    comparison = Comparison(champion=values(runs.alone("champion")), challenger=values(alone), unit=runs.unit)
    return replace(compare(judge, known.value, score), score=score, champion_score=known.value, comparison=comparison)


def _known_score(evidence: Evidence, runs: Runs) -> Score | None:
    """The champion's, with the samples that tell its noise. None asks for another run of it."""
    recorded, fresh = evidence.champion.score, runs.alone("champion")
    if recorded and len(recorded.samples) > 1:
        may_differ_here = recorded.is_exact and evidence.is_elsewhere
        if not may_differ_here or (fresh and fresh[0].value == recorded.value):
            return recorded
    found = first_impression(fresh)
    if found and found.value is None and evidence.champion_score is not None:
        return Score(value=evidence.champion_score, samples=[evidence.champion_score], is_exact=True)
    return found


def _in_pairs(judge: Judge, runs: Runs, earlier: Sequence[float]) -> Decision | Need:
    if need := runs.rest_of_pair():
        return need
    scores = runs.paired("challenger")
    stand_in = min(earlier) if judge.better == "lower" else max(earlier)  # A failed run must not help the challenger.
    old = [stand_in if score.value is None else score.value for score in runs.paired("champion")]
    new = values(scores)
    samples, out_of_time = statistics.Samples(old, new, earlier), runs.seconds >= judge.max_seconds and len(new) > 1
    outcome = statistics.weigh(samples, judge.better, judge.margin, judge.max_repeats, out_of_time=out_of_time)
    if outcome is None:
        return runs.next_pair()
    comparison = compared(samples, judge, runs.unit)
    comparison.too_close = outcome == "close"
    score = summary(scores, is_exact=len(new) >= FIRST_RUNS and len({*new, *values(runs.alone("challenger"))}) == 1)
    reason = _reason(outcome, comparison, judge.margin)
    return Decision(outcome == "better", reason, score=score, champion_score=median(old), comparison=comparison)


def compared(samples: statistics.Samples, judge: Judge, unit: str) -> Comparison:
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
        return Decision(True, f"it scores {new.value:.10g}, and the champion has no score")
    gain = old - new.value if judge.better == "lower" else new.value - old
    needed = judge.margin * abs(old)
    scores = f"it scores {new.value:.10g} against the champion's {old:.10g}"
    share = f"{abs(gain / old):.2%} " if old else ""
    if gain <= 0:
        return Decision(False, f"{scores}: {share}worse" if gain else f"{scores}: no better")
    if gain < needed and not isclose(gain, needed):
        return Decision(False, f"{scores}: {share}better, short of the margin of {judge.margin:.2%}")
    return Decision(True, f"{scores}: {share}better")


def reaches_target(judge: Judge, score: float | None) -> bool:
    if judge.target is None or score is None:
        return False
    return score <= judge.target if judge.better == "lower" else score >= judge.target
