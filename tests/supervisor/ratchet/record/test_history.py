import pytest

from relay.supervisor.ratchet.record.history import RECENT_ROUNDS, History


def commit(number):
    return f"{number:040x}"


def baseline(kind="start", number=0, **fields):
    line = {"kind": kind, "at": "t", "run": "r", "round": number, "commit": commit(number), "tree": commit(900)}
    return line | {"frozen": {}, "summary": "s", **fields}


def submission(number, **fields):
    line = {"kind": "round", "at": "t", "round": number, "session": number, "summary": "s"}
    return line | {"commit": commit(number), "tree": commit(900 + number), **fields}


def verdict(number, promoted, against=0, **fields):
    line = {"kind": "verdict", "at": "t", "round": number, "commit": commit(number), "against": commit(against)}
    return line | {"promoted": promoted, "reason": "r", **fields}


def folded(*lines):
    history = History()
    for line in lines:
        history.take(line)
    return history


def test_only_a_promotion_changes_the_champion_and_ends_a_streak():
    history = folded(baseline(score=9), submission(1), verdict(1, False, score=10, gap="slow"))
    assert (history.champion.round, history.champion.score, history.rounds_without_promotion) == (0, 9, 1)
    assert (history.last_loss.round, history.gap) == (1, "slow")

    for line in (submission(2), verdict(2, True, score=5)):
        history.take(line)
    assert history.champion.identity == {"round": 2, "commit": commit(2), "tree": commit(902)}
    assert (history.champion.score, history.rounds, history.rounds_without_promotion, history.gap) == (5, 2, 0, "")


def test_an_amendment_moves_the_bar_and_keeps_the_start():
    history = folded(baseline(), submission(1), verdict(1, False), baseline("amend", 1, frozen={"checks": "new"}))
    assert (history.start.kind, history.bar.frozen, history.champion.commit) == ("start", {"checks": "new"}, commit(1))
    assert (history.rounds, history.rounds_without_promotion) == (1, 0)


@pytest.mark.parametrize(
    "lines",
    [
        [submission(1)],
        [baseline(), baseline()],
        [baseline(), submission(2)],
        [baseline(), verdict(1, True)],
        [baseline(), submission(1), verdict(1, True, commit=commit(7))],
        [baseline(), submission(1), verdict(1, False), verdict(1, True)],
    ],
)
def test_a_line_that_cannot_come_next_is_refused(lines):
    history = folded(*lines[:-1])
    with pytest.raises(ValueError, match="out of order"):
        history.take(lines[-1])


def test_it_does_not_grow_with_the_run():
    rounds = [line for number in range(1, 101) for line in (submission(number), verdict(number, True, number - 1))]
    history = folded(baseline(), *rounds)
    assert (history.rounds, len(history.recent), len(history.champions)) == (100, RECENT_ROUNDS, 20)


def test_outputs_are_compared_with_round_0_until_the_user_brings_in_a_commit():
    history = folded(baseline(), submission(1), verdict(1, True), baseline("amend", 1, frozen={"checks": "new"}))
    assert history.original == commit(0)
    history.take(baseline("amend", 1, commit=commit(7)))
    assert history.original == commit(7)
