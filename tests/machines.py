"""The real metric mode on simulated machines. A machine yields what each run multiplies a time by."""

import math
from itertools import count

from relay.supervisor.config.models import Config, Judge
from relay.supervisor.evaluate.results import Measurement, Score
from relay.supervisor.ratchet.judge.evidence import Decision, Evidence, Sample
from relay.supervisor.ratchet.judge.modes import mode_of
from relay.supervisor.ratchet.record.lines import Submission


def steady(chance, noise=0.05):
    while True:
        yield chance.gauss(1, noise)


def stalling(chance):
    for factor in steady(chance):
        yield factor * 2 if chance.random() < 0.1 else factor


def drifting(chance):
    """By 30% and back in 120 runs, which is twice the longest contest."""
    phase = chance.uniform(0, math.tau)
    for run, factor in zip(count(), steady(chance)):
        yield factor * (1.15 + 0.15 * math.sin(phase + run * math.tau / 120))


def shared(chance):
    """Builders beside it halve its speed, in bursts of four runs on average."""
    is_busy = chance.random() < 0.5
    for factor in steady(chance):
        is_busy = is_busy != (chance.random() < 0.25)
        yield factor * 2 if is_busy else factor


def precise(chance):
    return steady(chance, 0.01)


def configured(**judge):
    return Config(version=1, judge=Judge(command="bench", **judge))


def first_score(config, run):
    scores = []
    while not (score := mode_of(config).first_score(config, scores)):
        scores.append(run("champion"))
    return score


def judge_round(config, recorded, run, commit="a" * 40, **facts):
    """`run(side)` gives one Score. Returns the decision and the samples that it asked for."""
    submission = Submission(kind="round", at="", round=1, session=1, commit=commit, tree=commit, summary="")
    evidence = Evidence(config, submission, Measurement(score=recorded), Measurement(), recorded.value, **facts)
    while not isinstance(step := mode_of(config).step(evidence), Decision):
        evidence.samples.append(Sample(step.side, step.seed, run(step.side)))
    return step, evidence.samples


def trials(machine, gain, number, chance, seconds=1, **judge):
    """Rounds that cut a time by `gain`, each on a new machine and with the champion's first runs before it."""
    config = configured(**judge)
    for _ in range(number):
        factors = machine(chance)

        def run(side, factors=factors):
            return Score(value=next(factors) * (1 - gain if side == "challenger" else 1), unit="", seconds=seconds)

        yield judge_round(config, first_score(config, run), run, f"{chance.getrandbits(160):040x}")
