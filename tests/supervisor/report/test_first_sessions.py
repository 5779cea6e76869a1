from dataclasses import replace

import pytest

from relay.supervisor.report.first_sessions import FirstSession, render_first_sessions

HEALTHY = FirstSession(1, "own_accord", 40, False, 600, 3600, 5000, None, "reported", "submitted round 1")


def test_healthy_sessions_get_no_advice():
    report = render_first_sessions([HEALTHY, replace(HEALTHY, session=2, gate=None)])
    assert "Nothing to change" in report and "10 min of 1 h 00 min" in report and "5.0 kB" in report


@pytest.mark.parametrize(
    ("sign", "advice"),
    [
        ({"gate": "not_fired"}, "relay doctor"),
        ({"gate": "held"}, "when to stop"),
        ({"gate": "gave_way"}, "could not finish"),
        ({"gate": "not_fired", "hit_max_turns": True}, "harness.max_turns"),
        ({"seconds": 3000}, "session.deadline_seconds"),
        ({"gate": "not_fired", "killed": "idle"}, "session.idle_seconds"),
        ({"prompt_bytes": 90_000}, "out of the brief"),
        ({"spend_basis": "estimated"}, "provider's figures"),
    ],
)
def test_each_sign_names_its_session_and_one_remedy(sign, advice):
    report = render_first_sessions([HEALTHY, replace(HEALTHY, session=2, **sign)])
    assert advice in report and report.count(" in session 2.") == 1


def test_the_hooks_are_not_blamed_for_a_session_that_the_service_ended():
    assert "hooks" not in render_first_sessions([replace(HEALTHY, gate="not_fired", has_failed=True)])
