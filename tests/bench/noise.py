"""How often the metric mode's verdict is wrong, and what it costs, on simulated machines. The seeds are fixed."""

import random
from concurrent.futures import ProcessPoolExecutor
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
    ("5% noise and stalls", stalling, 0.05, 1, 5, None),
    ("5% noise and stalls", stalling, 0.10, 1, 5, None),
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
SUITE_ROWS = [("good round", GOOD, True, 2), ("20% regression in one", REGRESSION, False, 5)]


def measure():
    """Each row has its own seed, so the figures are the same on any number of cores."""
    with ProcessPoolExecutor() as pool:
        suites = [pool.submit(suite_row, *row) for row in SUITE_ROWS]  # The longest start first.
        misses = []
        for row in [pool.submit(metric_row, *row) for row in ROWS]:
            figures, missed = row.result()
            misses.append(missed)
            yield from figures
        yield "all rows: percent of intervals that miss the true gain", 100 * fmean(misses), 7.5
        for row in suites:
            yield from row.result()


def metric_row(name, machine, gain, seconds, most_wrong, most_runs):
    """Its figures, and the share of its intervals that miss the true gain."""
    wrong, runs, misses = [], [], []
    for decision, samples in trials(machine, gain, TRIALS, random.Random(f"{name} {gain}"), seconds):
        wrong.append(decision.promoted != (gain > 0))
        runs.append(len(samples))
        misses.append(not decision.comparison.gain.low <= gain <= decision.comparison.gain.high)
    row = f"{name}, {f'{abs(gain):.0%} ' + ('gain' if gain > 0 else 'loss') if gain else 'no change'}"
    return [
        (f"{row}: percent {'turned down' if gain > 0 else 'promoted'}", 100 * fmean(wrong), most_wrong),
        (f"{row}: runs per round", fmean(runs), most_runs or 80),
    ], fmean(misses)


def suite_row(what, factors, is_good, most_wrong):
    wrong, runs = [], []
    for outcomes, samples in suite_trials(steady, factors, TRIALS, random.Random(f"5% noise {what}")):
        wrong.append(("failed" in outcomes) == is_good)
        runs.append(len(samples))
    row = f"20 benchmarks, 5% noise, {what}"
    return [
        (f"{row}: percent {'refused' if is_good else 'let through'}", 100 * fmean(wrong), most_wrong),
        (f"{row}: runs per round", fmean(runs), 100),
    ]
