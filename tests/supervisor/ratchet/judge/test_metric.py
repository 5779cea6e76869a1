import random
from itertools import chain, product, repeat

import pytest

from relay.supervisor.evaluate.results import Measurement, Score
from relay.supervisor.ratchet.judge.measure import statistics
from relay.supervisor.ratchet.judge.modes import mode_of
from tests import machines
from tests.machines import configured, first_score, judge_round

NOISY = [100, 103, 98, 101, 97]


def score(given):
    """None is a run that failed, and a string has a unit."""
    if given is None:
        return Score(problem="exited 1")
    value, _, unit = str(given).partition(" ")
    return Score(value=float(value), unit=unit, seconds=1)


def script(champion=(), challenger=()):
    """Each side's last score repeats."""
    sides = {"champion": champion, "challenger": challenger}
    scores = {side: chain(given, repeat(given[-1])) for side, given in sides.items() if given}
    return lambda side: score(next(scores[side]))


def contest(first, champion=(), challenger=(), facts=(), **judge):
    config = configured(**judge)
    recorded = first if isinstance(first, Score) else first_score(config, script(first))
    decision, samples = judge_round(config, recorded, script(champion, challenger), **dict(facts))
    return decision, [machines.side_of(sample.commit) for sample in samples]


def share_won(machine, gain, **judge):
    return sum(one.promoted for one, _ in machines.trials(machine, gain, 150, random.Random(1), **judge)) / 150


@pytest.mark.parametrize(("new", "wins", "runs"), [(11, False, 1), (10, False, 1), (9.95, False, 1), (9, True, 2)])
def test_an_exact_metric_costs_one_run_for_a_loss_and_two_for_a_win(new, wins, runs):
    decision, sides = contest([10], challenger=[new])
    assert (decision.promoted, sides, decision.score.is_exact) == (wins, ["challenger"] * runs, True)


def test_a_win_that_does_not_repeat_is_measured_in_pairs():
    decision, sides = contest([10], champion=[10], challenger=[9, 10])
    assert not decision.promoted and decision.reason.endswith("no better") and "champion" in sides


@pytest.mark.parametrize("machine", [machines.steady, machines.stalling, machines.drifting, machines.shared])
def test_noise_seldom_wins_and_a_real_gain_mostly_does(machine):
    assert share_won(machine, 0) <= 0.04 and share_won(machine, 0.3) >= 0.8


def test_going_second_is_no_gain():
    def favours_the_second(chance):
        return (factor * (0.8 if run % 2 == 0 else 1) for run, factor in enumerate(machines.precise(chance)))

    assert share_won(favours_the_second, 0) <= 0.04


def test_a_champion_that_stalls_in_every_pair_of_a_short_contest_does_not_lose():
    decision, _ = contest(NOISY, champion=[200, 202, 199], challenger=[100, 99, 102], max_repeats=3)
    assert not decision.promoted


def test_both_sides_of_a_pair_share_a_new_seed_and_the_order_varies():
    [(_, samples)] = machines.trials(machines.steady, 0.05, 1, random.Random(2))
    firsts, seconds = samples[::2], samples[1::2]
    assert all(
        one.seed == other.seed and one.commit != other.commit for one, other in zip(firsts, seconds, strict=True)
    )
    assert len({one.seed for one in firsts}) == len(firsts) and firsts[0].commit != firsts[1].commit


@pytest.mark.parametrize(("better", "sign", "shift"), [("lower", 1, 0), ("higher", -1, 0), ("higher", -1, 100)])
def test_a_gain_far_outside_the_noise_takes_three_pairs_and_the_median_is_kept(better, sign, shift):
    old, new = ([sign * value + shift for value in side] for side in (NOISY, [70, 66, 71]))
    decision, sides = contest(old, old, new, better=better)
    assert decision.promoted and len(sides) == 6 and decision.score.value == new[0]
    assert decision.comparison.gain.low > 0 and decision.comparison.challenger == new


@pytest.mark.parametrize(
    ("limit", "pairs"), [({"max_repeats": 4}, 4), ({"max_seconds": 9}, 5), ({"max_seconds": 1}, 2)]
)
def test_at_a_limit_a_likely_gain_is_too_close_to_tell(limit, pairs):
    decision, sides = contest(NOISY, NOISY, [96, 99, 97, 95, 98], **limit)
    assert not decision.promoted and len(sides) == 2 * pairs
    assert decision.reason.startswith("too close to tell") and decision.comparison.too_close


def test_a_clear_loss_is_not_a_close_one_even_with_a_stall():
    decision, sides = contest(NOISY, [100, 205, 99], [130, 128, 133])
    assert "worse" in decision.reason and not decision.comparison.too_close and len(sides) <= 16


def test_a_proven_gain_still_needs_the_margin():
    decision, _ = contest(NOISY, NOISY, [70, 72, 69], margin=0.5)
    assert not decision.promoted and "short of the margin" in decision.reason


@pytest.mark.parametrize("judge", [{}, {"repeats": 1}, {"repeats": 3}])
def test_scores_are_compared_in_the_champions_unit(judge):
    slower, _ = contest(["912.3 ms"], ["912.3 ms"], ["1.104 s"], **judge)
    assert (slower.promoted, slower.score.value) == (False, 1104)
    faster, _ = contest(["1.104 s"], ["1.104 s"], ["912.3 ms"], **judge)
    assert (faster.promoted, faster.score.value, faster.score.unit) == (True, 0.9123, "s")
    other, _ = contest(["9 ms"], ["9 ms"], ["1 MB"], **judge)
    assert not other.promoted and "cannot be compared" in other.reason


@pytest.mark.parametrize("judge", [{}, {"repeats": 1}])
def test_a_score_stored_by_the_first_release_is_measured_again_for_its_unit(judge):
    decision, _ = contest(Score(value=912.3), ["912.3 ms"], ["1.104 s"], **judge)
    assert (decision.promoted, decision.score.value) == (False, 1104)


def test_one_stated_repeat_is_one_run_against_the_recorded_score():
    decision, sides = contest([100, 50], challenger=[98], repeats=1)
    assert decision.promoted and sides == ["challenger"]


def test_a_run_without_a_score_loses_at_once_and_helps_no_challenger():
    decision, sides = contest(NOISY, NOISY, [50, None])
    assert decision.reason == "no score: the metric exited 1" and sides.count("challenger") == 2
    decision, _ = contest(NOISY, [None], NOISY)
    assert not decision.promoted and "recorded score stood in" in decision.warnings[0]


def test_a_champion_without_a_score_gets_another_try():
    assert not contest([None], [10], [20])[0].promoted
    decision, _ = contest([None], [None], NOISY)
    assert decision.promoted and decision.score.samples == NOISY


def test_an_exact_score_is_taken_again_on_another_machine():
    assert not contest([10], [5], [6], facts={"is_elsewhere": True})[0].promoted


def test_the_builder_is_told_what_counts_and_what_can_be_detected():
    config = configured(pattern="took (.*)")
    noisy, exact = (
        mode_of(config).tell_builder(config, Measurement(score=first_score(config, script(runs))))
        for runs in ([f"{value} ms" for value in NOISY], [10])
    )
    assert "can detect a gain of about 1.9%" in noisy and "scores 100 ms" in noisy and "RELAY_SEED" in noisy
    assert "`took (.*)`" in exact and "exact" in exact and "RELAY_SEED" not in exact


def test_ties_are_no_evidence_and_end_nothing():
    rare_failures = [0, 0, 0, 0, 1] * 10
    decision, _ = contest([0, 1, 0, 0, 1], rare_failures, [0])
    assert decision.promoted and decision.comparison.gain.share == pytest.approx(1)


def test_twice_as_slow_is_worse_however_wild_the_noise():
    for decision, _ in machines.trials(
        lambda chance: iter(lambda: chance.uniform(0.6, 1.6), 0), -1, 100, random.Random(1)
    ):
        assert not decision.promoted and not decision.comparison.too_close


def test_a_challenger_that_stalls_often_does_not_win_by_its_other_runs():
    assert not contest(NOISY, NOISY * 16, [96, 250, 93, 97, 92] * 16)[0].promoted


def test_a_gain_outlasts_two_stalls_in_its_first_three_pairs():
    assert contest(NOISY, [100, 103, 98] + [100, 101, 97] * 20, [190, 195, 99] + [95, 93, 94] * 20)[0].promoted


def test_stalls_on_both_sides_hide_no_gain_of_a_seventh():
    old, new = [100, 103, 98, 101, 200] * 16, [85, 170, 86, 84, 88] * 16
    decision, sides = contest([100, 80, 98, 101, 97], old, new)
    assert decision.promoted and len(sides) <= 40


def test_a_run_of_the_challengers_stalls_holds_up_a_win_and_does_not_end_the_contest():
    old = [100, 103, 98, 101] * 5 + [200, 103, 98, 101] * 15
    decision, sides = contest(NOISY, old, [96, 97, 190, 94, 190] * 4 + [96, 97, 95, 94] * 15)
    assert decision.promoted and len(sides) > 40


def test_no_pattern_of_coin_flips_wins_more_often_than_promised():
    sizes, wins = [1 + index / 100 for index in range(1, 11)], 0
    for flips in product((1, -1), repeat=len(sizes)):
        new = [size**flip for size, flip in zip(sizes, flips, strict=True)]
        steps = (statistics.PairedValues([1] * pairs, new[:pairs]) for pairs in range(1, 11))
        outcomes = (statistics.weigh(samples, "lower", 0, 10, is_last=len(samples.champion) == 10) for samples in steps)
        wins += next(filter(None, outcomes)) == "better"
    assert 0 < wins / 2**10 <= 0.01
