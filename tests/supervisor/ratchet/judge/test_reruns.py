"""Which finished tasks a round verifies again."""

from relay.supervisor.ratchet.judge.measure.verifying import MOST_RERUN, to_rerun

DONE = [f"commit {number}" for number in range(200)]


def test_a_short_list_is_rerun_whole():
    assert to_rerun(DONE[:MOST_RERUN], [], 7) == DONE[:MOST_RERUN]


def test_a_long_one_reruns_the_latest_and_those_that_share_files():
    chosen = to_rerun(DONE, ["no task's", DONE[90], *DONE[:40]], 30)
    assert len(chosen) == MOST_RERUN and {DONE[90], DONE[0], DONE[-1]} <= set(chosen) <= set(DONE)


def test_the_rotation_reaches_every_task_even_when_many_share_files():
    assert {commit for turn in range(50) for commit in to_rerun(DONE, DONE[100:140], turn)} == set(DONE)


def test_a_long_queue_leaves_room_only_for_those_that_share_files():
    assert to_rerun(DONE, DONE[5:7], 1, ahead=30) == DONE[5:7]
