"""How often the metric mode's verdict is wrong, and what it costs, on simulated machines. The seeds are fixed."""

import random
from statistics import fmean

from tests.machines import drifting, precise, shared, stalling, steady, suite_trials, trials

TRIALS = 2000
# The noise, the true gain, the seconds that a run takes, and the limits: percent of wrong verdicts, and runs per round.
ROWS = [
    ("5% noise", steady, 0, 1, 1, 45),
    ("5% noise", steady, 0.05, 1, 5, None),
    ("5% noise", steady, 0.10, 1, 1, None),
    ("5% noise", steady, -0.05, 1, 0.1, 16),
    ("5% noise and stalls", stalling, 0, 1, 1, None),
    ("5% noise and stalls", stalling, 0.05, 1, 20, None),
    ("5% noise and stalls", stalling, 0.10, 1, 10, None),
    ("5% noise and drift", drifting, 0, 1, 1, None),
    ("5% noise and drift", drifting, 0.05, 1, 5, None),
    ("5% noise beside builders", shared, 0, 1, 1, None),
    ("5% noise beside builders", shared, 0.30, 1, 5, None),
    ("1% noise, five minutes a run", precise, 0, 300, 1, None),
    ("1% noise, five minutes a run", precise, 0.10, 300, 5, 6),
]
# What a round multiplies each of twenty benchmarks by. A good one may cost one of them a little.
GOOD = [0.8] * 5 + [1.04] + [1] * 14
REGRESSION = [0.8] * 5 + [1.2] + [1] * 14


def measure():
    misses = []
    for name, machine, gain, seconds, most_wrong, most_runs in ROWS:
        wrong, runs = [], []
        for decision, samples in trials(machine, gain, TRIALS, random.Random(f"{name} {gain}"), seconds):
            wrong.append(decision.promoted != (gain > 0))
            runs.append(len(samples))
            misses.append(not decision.comparison.gain.low <= gain <= decision.comparison.gain.high)
        row = f"{name}, {f'{abs(gain):.0%} ' + ('gain' if gain > 0 else 'loss') if gain else 'no change'}"
        yield f"{row}: percent {'turned down' if gain > 0 else 'promoted'}", 100 * fmean(wrong), most_wrong
        yield f"{row}: runs per round", fmean(runs), most_runs or 80
    yield "all rows: percent of intervals that miss the true gain", 100 * fmean(misses), 7.5
    for what, factors, most_wrong in (("good round", GOOD, 2), ("20% regression in one", REGRESSION, 5)):
        wrong, runs = [], []
        for outcomes, samples in suite_trials(steady, factors, TRIALS, random.Random(f"5% noise {what}")):
            wrong.append(("failed" in outcomes) == (factors is GOOD))
            runs.append(len(samples))
        row = f"20 benchmarks, 5% noise, {what}"
        yield f"{row}: percent {'refused' if factors is GOOD else 'let through'}", 100 * fmean(wrong), most_wrong
        yield f"{row}: runs per round", fmean(runs), 100
