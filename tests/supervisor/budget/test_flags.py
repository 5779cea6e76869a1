import pytest

from relay.supervisor.budget.flags import CapFlags
from relay.supervisor.config.models import Caps
from relay.supervisor.errors import RelayError
from relay.supervisor.store.engine_paths import EnginePaths
from relay.supervisor.workflow.state import SupervisorStatus

GIVEN = CapFlags().updated(CapFlags(caps={"usd": 2, "hours": 1}), Caps(usd=50))


@pytest.mark.parametrize(
    ("in_file", "today", "lasting"),
    [
        (Caps(usd=50), {}, {"usd": 2, "hours": 1}),
        (Caps(usd=50, hours=None, rounds=3), {}, {"usd": 2, "hours": 1}),
        (None, {}, {"usd": 2, "hours": 1}),
        (Caps(usd=50), {"usd": 3}, {"usd": 3, "hours": 1}),
        (Caps(usd=60), {}, {"hours": 1}),
        (Caps(), {}, {"hours": 1}),
        (Caps(usd=60), {"usd": None}, {"usd": None, "hours": 1}),
    ],
)
def test_the_cap_that_was_set_last_wins(in_file, today, lasting):
    assert GIVEN.updated(CapFlags(caps=today), in_file).caps == lasting


def test_a_relay_json_that_was_gone_for_one_start_is_no_edit():
    assert GIVEN.updated(CapFlags(), None).updated(CapFlags(), Caps(usd=50)).caps == GIVEN.caps


def test_a_teams_flags_as_the_first_release_stored_them_hold_until_the_next_edit():
    flags = CapFlags.model_validate_json('{"caps":{"usd":2},"max_verdicts":null}').updated(CapFlags(), Caps(usd=50))
    assert flags.caps == {"usd": 2}
    assert flags.updated(CapFlags(), Caps(usd=9)).caps == {}


def test_a_cap_that_an_edit_lowered_during_the_run_is_not_put_down_to_its_flag():
    assert GIVEN.describe(Caps(usd=1, hours=1), with_rounds=False) == (
        "200M tokens (default), $1.00 (relay.json), 1 h 00 min (--max-hours)"
    )


def test_an_onlooker_sees_a_raised_cap_only_once_the_supervisor_has_stopped():
    edited = Caps(usd=9, hours=1)
    for state, shown in (("running", Caps(usd=2, hours=1)), ("stopped", edited)):
        assert SupervisorStatus(state=state, caps_at_start=Caps(usd=2)).caps_in_force(edited) == shown


def test_damaged_flags_are_not_taken_for_none(tmp_path):
    (tmp_path / "caps.json").write_text('{"caps": {"usd": ')
    with pytest.raises(RelayError, match=r"caps\.json is damaged"):
        CapFlags.read(EnginePaths(tmp_path, tmp_path, tmp_path))
