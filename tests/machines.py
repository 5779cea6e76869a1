"""The real metric mode on simulated machines. A machine yields what each run multiplies a time by."""

import math
from itertools import count

from relay.supervisor.config.models import Config, Judge
from relay.supervisor.evaluate import suites
from relay.supervisor.evaluate.results import Score
from relay.supervisor.ratchet.judge.measure import suite
from relay.supervisor.ratchet.judge.measure.contest import Contest
from relay.supervisor.ratchet.judge.measure.sampler import Sampler

CHAMPION = "c" * 40


def steady(chance, noise=0.05):
    while True:
        yield chance.gauss(1, noise)


def stalling(chance):
    for factor in steady(chance):
        yield factor * 2 if chance.random() < 0.1 else factor


def drifting(chance):
    """By 30% and back in 120 runs."""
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
    return Sampler(lambda *_: run("champion"), CHAMPION, config.judge).first_score(CHAMPION)


def judge_round(config, recorded, run, commit="a" * 40, **facts):
    """`run(side)` gives one Score. Returns the decision and the samples that it asked for."""
    sampler = Sampler(lambda one, _: run(side_of(one)), commit, config.judge)
    return Contest(config.judge, sampler, CHAMPION, recorded, **facts).decide(), sampler.samples


def side_of(commit):
    return "champion" if commit == CHAMPION else "challenger"


def trials(machine, gain, number, chance, seconds=1, **judge):
    """Rounds that cut a time by `gain`, each on a new machine and with the champion's first runs before it."""
    config = configured(**judge)
    for _ in range(number):
        factors = machine(chance)

        def run(side, factors=factors):
            return Score(value=next(factors) * (1 - gain if side == "challenger" else 1), unit="", seconds=seconds)

        yield judge_round(config, first_score(config, run), run, f"{chance.getrandbits(160):040x}")


def suite_trials(machine, factors, number, chance, seconds=1):
    """Rounds that multiply each benchmark's time by its factor. Yields the outcomes, and the runs that were made."""
    judge = Judge(command="bench", results="-")
    for _ in range(number):
        machines = [machine(chance) for _ in factors]

        def run(commit, _, machines=machines):
            times = [next(one) * (1 if commit == CHAMPION else by) for one, by in zip(machines, factors, strict=True)]
            results = {f"benchmark {number}": time for number, time in enumerate(times)}
            return Score(value=suites.mean(times), unit="", results=results, seconds=seconds)

        first = Sampler(run, CHAMPION, judge)
        bests = suite.first(first, first.first_score(CHAMPION))
        sampler = Sampler(run, f"{chance.getrandbits(160):040x}", judge)
        yield [held.compared.outcome for held in suite.hold_each(sampler, bests)], sampler.samples
