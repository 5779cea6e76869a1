from pathlib import Path

import pytest

from relay.supervisor.config.models import HarnessConfig, SessionConfig
from relay.supervisor.harness.base import Failure, Progress
from relay.supervisor.session.retries import Now, Retries
from relay.supervisor.session.spec import Outcome, Ticket

CLAUDE = HarnessConfig()
NOW = Now(wall=1000, awake=0)


def outcome(settings=CLAUDE, **progress):
    names = {"role": "builder", "harness": "claude", "model": None, "session_id": "", "cwd": Path(), "scratch": Path()}
    ticket = Ticket(session=1, started=0, deadline=1, prompt_bytes=0, context={}, **names)
    return Outcome(ticket, settings, Progress(**progress), 0, None)


@pytest.fixture
def retries():
    return Retries(SessionConfig())


def test_a_reset_counts_wall_time_so_a_sleeping_laptop_waits_no_longer(retries):
    retries.note(outcome(failure=Failure("rate_limit", resets_at=5000)), False, NOW)
    assert retries.choose(CLAUDE, Now(wall=4999, awake=10**6)) != CLAUDE
    assert retries.choose(CLAUDE, Now(wall=5000, awake=1)) == CLAUDE


def test_a_backoff_doubles_to_a_bound_and_ignores_a_stepped_clock(retries):
    waits = []
    for _ in range(10):
        assert retries.note(outcome(failure=Failure("transient")), False, NOW) is None
        waits.append(retries.choose(CLAUDE, Now(wall=-(10**6), awake=0)).left(NOW))
    assert waits == [2, 4, 8, 16, 32, 64, 128, 256, 300, 300]


def test_a_reset_in_the_past_backs_off_instead_of_spinning(retries):
    retries.note(outcome(failure=Failure("rate_limit", resets_at=999)), False, NOW)
    assert retries.choose(CLAUDE, NOW).left(NOW) == 2


def test_paid_overage_is_waited_out_unless_the_user_opted_in(retries):
    willing, overage = HarnessConfig(allow_overage=True), Failure("rate_limit", resets_at=5000)
    retries.note(outcome(willing, overage=overage), True, NOW)
    assert retries.choose(willing, NOW) == willing

    retries.note(outcome(overage=overage), True, NOW)
    assert retries.choose(CLAUDE, NOW).until == 5000


def test_denied_commands_strike_only_without_a_round_and_the_stop_lists_them(retries):
    assert [retries.note(outcome(denied=["make"]), True, NOW) for _ in range(3)] == [None] * 3
    *_, stop = [retries.note(outcome(denied=[command]), False, NOW) for command in ("npm test", "make", "make")]
    assert stop.code == 6 and "npm test; make." in stop.reason
