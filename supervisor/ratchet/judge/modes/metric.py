"""A round wins when its score beats the champion's by the margin, and by more than noise can explain."""

import re

from relay.supervisor.config.models import Config, Judge
from relay.supervisor.evaluate.results import Measurement
from relay.supervisor.ratchet.judge.evidence import Decision, Evidence, Need, NeedContest
from relay.supervisor.ratchet.judge.measure import noise
from relay.supervisor.ratchet.judge.modes.base import Mode


class MetricMode(Mode):
    def step(self, evidence: Evidence) -> Decision | Need:
        return evidence.contest or NeedContest()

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


def reaches_target(judge: Judge, score: float | None) -> bool:
    if judge.target is None or score is None:
        return False
    return score <= judge.target if judge.better == "lower" else score >= judge.target
