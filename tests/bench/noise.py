"""How often the metric mode's verdict is wrong, and what it costs, on simulated machines. The seeds are fixed."""

import random
from statistics import fmean

from tests.machines import drifting, precise, shared, stalling, steady, trials

TRIALS = 2000
# The noise, the true gain, the seconds that a run takes, and the limits: percent of wrong verdicts, and runs per round.
ROWS = [
    ("5% noise", steady, 0, 1, 3, 28),
    ("5% noise", steady, 0.05, 1, 15, None),
    ("5% noise", steady, 0.10, 1, 1, None),
    ("5% noise", steady, -0.05, 1, 0.1, 10),
    ("5% noise and stalls", stalling, 0, 1, 3, None),
    ("5% noise and stalls", stalling, 0.10, 1, 20, None),
    ("5% noise and drift", drifting, 0, 1, 3, None),
    ("5% noise and drift", drifting, 0.10, 1, 5, None),
    ("5% noise beside builders", shared, 0, 1, 3, None),
    ("5% noise beside builders", shared, 0.30, 1, 10, None),
    ("1% noise, five minutes a run", precise, 0, 300, 3, None),
    ("1% noise, five minutes a run", precise, 0.10, 300, 5, 6),
]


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
        yield f"{row}: runs per round", fmean(runs), most_runs or 60
    yield "all rows: percent of intervals that miss the true gain", 100 * fmean(misses), 7.5
