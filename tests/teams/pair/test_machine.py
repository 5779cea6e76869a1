from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay.supervisor.errors import RelayError
from relay.teams.pair.events import slug
from relay.teams.pair.machine import FRESH, Move, PairState, advance

WAYS = {
    "idle": [],
    "planning": ["plan"],
    "waiting_for_engineer": ["plan", "direct"],
    "waiting_for_architect": ["plan", "direct", "report"],
    "completed": ["plan", "direct", "report", "approve"],
}
ALLOWED = {
    "idle": ({"plan"}, "Architect's turn: call plan_task"),
    "planning": ({"direct", "cancel"}, "Architect's turn: call submit_directive"),
    "waiting_for_engineer": ({"report", "cancel"}, "Engineer's turn: call submit_report"),
    "waiting_for_architect": ({"direct", "approve", "cancel"}, "Architect's turn: call submit_directive"),
    "completed": ({"plan"}, "Architect's turn: call plan_task"),
}


def after(*moves):
    state = FRESH
    for move in moves:
        state = advance(state, move, "t1", "Title", 1000)
    return state


@pytest.mark.parametrize("status", WAYS)
def test_each_status_takes_its_own_moves_and_names_the_turn_for_the_rest(status):
    allowed, hint = ALLOWED[status]
    assert after(*WAYS[status]).status == status
    for move in get_args(Move):
        if move in allowed:
            assert after(*WAYS[status], move).status != status
        else:
            with pytest.raises(RelayError, match=f"status is {status}. It is the {hint}"):
                after(*WAYS[status], move)


def test_the_iteration_rises_when_a_report_is_answered_and_restarts_with_a_task():
    moves = ["plan", "direct", "report", "direct", "report", "approve", "plan", "cancel"]
    assert [after(*moves[: count + 1]).iteration for count in range(8)] == [1, 1, 1, 2, 2, 3, 1, 0]


def test_another_task_id_is_refused_with_the_right_one():
    with pytest.raises(RelayError, match=r'"t2" is not the active task.*taskId is "t1"'):
        advance(after("plan"), "direct", "t2", "", 0)


@given(st.lists(st.tuples(st.sampled_from(get_args(Move)), st.integers(0, 10**12))))
def test_states_stay_valid_and_ordered_whatever_the_clock_does(steps):
    state = FRESH
    for move, now in steps:
        try:
            new = advance(state, move, "t1", "Title", now)
        except RelayError:
            continue
        assert new.updated_at > state.updated_at
        state = PairState.model_validate(new.model_dump(by_alias=True))


def test_the_slug_is_the_originals():
    assert slug(" Fix: café_a/b  & c! ") == "-fix-caf_ab-c-"
    assert slug("X" * 300) == "x" * 172


@given(st.text())
def test_no_title_puts_a_path_character_in_a_slug(title):
    assert set(slug(title)) <= set("abcdefghijklmnopqrstuvwxyz0123456789_-")
