"""One constraint over many rounds, with generated values."""

from random import Random

import pytest

from relay.supervisor.config.models import Judge
from relay.supervisor.evaluate.results import BestValue, Score
from relay.supervisor.ratchet.judge.measure import statistics
from relay.supervisor.ratchet.judge.measure.holding import HoldingTest
from relay.supervisor.ratchet.judge.measure.sampler import Sampler
from tests import machines


def rounds(values, noise=0, seed=0, seconds=0, better="lower", tolerance=0, **settings):
    """The first value is round 0's. Returns whether each later one held, and the runs that were made."""
    random, runs = Random(seed), []
    commits = {f"{random.getrandbits(160):040x}": value for value in values}

    def run(commit, seed):
        runs.append((commit, seed))
        value = commits[commit]
        return Score(value=value and value * random.gauss(1, noise), unit="", seconds=seconds)

    first, *later = commits
    best, held = BestValue(commit=first, score=Sampler(run, first, Judge()).first_score(first, 3)), []
    runs.clear()
    for commit in later:
        found = HoldingTest("n", better, tolerance, best, Sampler(run, commit, Judge()), **settings).run()
        held.append(found.compared.outcome != "failed")
        best = found.best if held[-1] else best
    return held, runs


@pytest.mark.parametrize(
    ("values", "settings", "held"),
    [
        ([100, 102, 102.1], {"tolerance": 0.02}, [True, False]),
        ([100, 101.5, 103], {"tolerance": 0.02}, [True, False]),
        ([100, 80, 81, 90], {"tolerance": 0.02}, [True, True, False]),
        ([0.9, 0.89, 0.87, 0.95, 0.9], {"tolerance": 0.02, "better": "higher"}, [True, False, True, False]),
        ([0, 0, 1, -1], {}, [True, False, True]),
        ([None, None, 5, 6, None], {}, [True, True, False, False]),
    ],
)
def test_an_exact_value_is_held_against_the_best_champions(values, settings, held):
    assert rounds(values, **settings)[0] == held


def test_an_unchanged_exact_value_costs_one_run():
    assert len(rounds([100, 100])[1]) == 1


def test_both_sides_of_a_pair_get_one_seed_and_each_pair_another():
    seeds = [seed for _, seed in rounds([100, 150], noise=0.05)[1]]
    assert seeds[::2] == seeds[1::2] and len(set(seeds)) == len(seeds) // 2 > 2


def share_lost(values, **settings):
    return sum(not all(rounds(values, 0.05, seed, tolerance=0.02, **settings)[0]) for seed in range(100)) / 100


def test_noise_alone_rarely_loses_and_a_real_loss_does():
    assert share_lost([100, 100]) <= 0.04
    assert share_lost([100, 112]) >= 0.97


def test_a_noisy_value_cannot_creep():
    assert share_lost([100 * 1.015**number for number in range(9)]) >= 0.97


def test_a_slow_constraint_still_catches_a_large_loss():
    assert share_lost([100, 200], seconds=400) >= 0.95


def test_a_value_that_must_improve_has_to_be_shown_better():
    assert rounds([10, 10, 9, 9, 9.5, 8], must_improve=True)[0] == [False, True, False, False, True]
    assert share_lost([100, 100], must_improve=True) >= 0.97 and share_lost([100, 90], must_improve=True) <= 0.03


@pytest.mark.parametrize(
    ("machine", "seconds", "loss"), [(machines.steady, 1, 1.2), (machines.stalling, 1, 1.2), (machines.steady, 300, 2)]
)
def test_one_regression_among_twenty_noisy_results_is_caught_and_noise_is_not(machine, seconds, loss):
    def refused(factors):
        return ["failed" in found for found, _ in machines.suite_trials(machine, factors, 10, Random(1), seconds)]

    assert all(refused([0.8] * 5 + [loss] + [1] * 14)) and not any(refused([0.8] * 5 + [1.04] + [1] * 14))


def test_results_share_their_runs():
    [(outcomes, samples)] = machines.suite_trials(machines.precise, [1] * 20, 1, Random(1))
    assert set(outcomes) == {"held"} and len(samples) <= 12


def test_with_time_for_ten_pairs_one_stall_of_the_champions_hides_no_regression():
    paired = statistics.PairedValues([100, 103, 98, 210, 97, 101, 99, 104, 96, 100], [150 + 3 * n for n in range(10)])
    assert statistics.hold(paired, "lower", 0.05, 50, is_last=True, among=20) == "failed"


@pytest.mark.parametrize(("loss", "outcome"), [(1.049, "unsettled"), (1.051, None)])
def test_late_pairs_go_only_to_a_value_that_seems_to_fail(loss, outcome):
    paired = statistics.PairedValues([100] * 48, [100 * loss * 1.02 ** (n - 23.5) for n in range(48)])
    assert statistics.hold(paired, "lower", 0.05, 80, is_last=False) == outcome
