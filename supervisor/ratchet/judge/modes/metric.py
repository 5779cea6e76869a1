"""A round wins when its score beats the champion's by the margin."""

from collections.abc import Sequence
from dataclasses import replace
from math import isclose
from statistics import median

from relay.supervisor.config.models import Config, Judge
from relay.supervisor.evaluate.results import Measurement, Score
from relay.supervisor.ratchet.judge.evidence import Decision, Evidence, Need, NeedScore, seed_for
from relay.supervisor.ratchet.judge.modes.base import Mode


class MetricMode(Mode):
    def step(self, evidence: Evidence) -> Decision | Need:
        judge = evidence.config.judge
        old, new = evidence.scores("champion"), evidence.scores("challenger")
        if len(new) < judge.repeats and all(score.value is not None for score in new):
            is_champions_turn = (judge.repeats > 1 or evidence.is_elsewhere) and len(old) == len(new)
            seed = seed_for(evidence.submission.commit, len(new))
            return NeedScore("champion" if is_champions_turn else "challenger", seed)
        fresh, score = _median(old).value if old else None, _median(new)
        decision = compare(judge, evidence.champion_score if fresh is None else fresh, score)
        return replace(decision, score=score, champion_score=fresh)

    def tell_builder(self, config: Config, champion: Measurement | None) -> str:
        judge = config.judge
        margin = f"{judge.margin * 100:g}%"
        return f"It wins if `{judge.command}` gives a {judge.better} score than the champion's, by at least {margin}."

    def tell_user(self, config: Config) -> list[str]:
        lines = [f"metric, {config.judge.better} is better: {config.judge.command}"]
        if not config.protect:
            lines.append('List the metric\'s own files under "protect", so that no round can win by editing them.')
        return lines

    def metric(self, config: Config) -> str | None:
        return config.judge.command

    def first_score(self, config: Config, scores: Sequence[Score]) -> Score | None:
        return _median(scores) if len(scores) == config.judge.repeats else None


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


def _median(scores: Sequence[Score]) -> Score:
    """One repeat without a score spoils the lot."""
    values = [score.value for score in scores if score.value is not None]
    spoiled = next((score for score in scores if score.value is None), None)
    return spoiled or Score(value=median(values), exit_code=0)


def reaches_target(judge: Judge, score: float | None) -> bool:
    if judge.target is None or score is None:
        return False
    return score <= judge.target if judge.better == "lower" else score >= judge.target
