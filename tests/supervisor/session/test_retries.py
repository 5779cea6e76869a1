from dataclasses import replace
from pathlib import Path

import pytest

from relay.supervisor.config.models import HarnessConfig, SessionConfig
from relay.supervisor.errors import Stop
from relay.supervisor.harness.base import Failure, Progress, Tokens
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


def test_a_keeper_that_dies_in_every_session_ends_the_run(retries):
    *earlier, last = [retries.note(replace(outcome(), killed="keeper_lost"), False, NOW) for _ in range(3)]
    assert earlier == [None, None] and last.code == 5 and "keeper process died" in last.reason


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


GROK = HarnessConfig(name="grok")
BOTH = HarnessConfig(fallback=[GROK])


def later(seconds):
    return Now(NOW.wall + seconds, NOW.awake + seconds)


def ended(settings=CLAUDE, exit_code=1, killed=None, seconds=0, **progress):
    failed = replace(outcome(settings, **progress), exit_code=exit_code, killed=killed, stderr="not found")
    failed.ticket.seconds = seconds
    return failed


@pytest.mark.parametrize("kind", ["rate_limit", "transient", "auth", "credit"])
def test_any_refusal_moves_on_to_the_fallback_and_back_in_time(retries, kind):
    assert retries.note(outcome(retries.choose(BOTH, NOW), failure=Failure(kind)), False, NOW) is None
    assert (retries.choose(BOTH, NOW), retries.choose(BOTH, later(3600))) == (GROK, BOTH)


def test_the_run_stops_only_when_every_harness_needs_the_user_and_gives_each_ones_words(retries):
    retries.note(outcome(retries.choose(BOTH, NOW), failure=Failure("credit", "a spend cap")), False, NOW)
    retries.note(outcome(retries.choose(BOTH, NOW), failure=Failure("rate_limit", "slow down")), False, NOW)
    assert "slow down" in retries.choose(BOTH, NOW).reason

    stop = retries.note(outcome(retries.choose(BOTH, later(9)), failure=Failure("auth", "expired")), False, later(9))
    assert stop.code == 6 and "a spend cap" in stop.reason and "expired" in stop.reason
    with pytest.raises(Stop, match="expired"):
        retries.choose(GROK, later(9))
    assert retries.choose(HarnessConfig(name="codex"), later(9)).name == "codex"


@pytest.mark.parametrize(("states", "stops"), [(None, True), (20, True), (5 * 3600, False)])
def test_a_limit_with_no_stated_end_is_waited_on_for_a_bounded_time(retries, states, stops):
    def refused(now):
        return retries.note(outcome(failure=Failure("rate_limit", "used up", states and now.wall + states)), False, now)

    assert refused(NOW) is None and refused(later(11 * 3600)) is None
    stop = refused(later(12 * 3600))
    assert (stop.code == 6 and "used up" in stop.reason) if stops else stop is None


def test_one_harness_at_work_does_not_reset_anothers_outage(retries):
    retries.note(outcome(failure=Failure("transient")), False, NOW)
    retries.note(outcome(GROK), True, later(3600))
    assert "unreachable" in retries.note(outcome(failure=Failure("transient")), False, later(12 * 3600)).reason


def test_a_lost_node_is_neither_blamed_on_the_harness_nor_handed_to_its_fallback(retries):
    lost = ended(BOTH, exit_code=None, killed="node_lost", failure=Failure("transient"))

    assert retries.note(lost, False, NOW) is None
    assert retries.choose(BOTH, NOW).reason == "the end of an outage of the executor"
    assert retries.choose(BOTH, later(2)) == BOTH
    assert "Check the cluster" in retries.note(lost, False, later(12 * 3600)).reason


def test_overage_with_no_reset_is_not_paid_for_again_at_once(retries):
    retries.note(outcome(overage=Failure("rate_limit")), True, NOW)
    assert retries.choose(CLAUDE, NOW).left(NOW) == 1800


@pytest.mark.parametrize(
    ("how", "is_outage"),
    [
        ({"exit_code": 127}, True),
        ({"seconds": 200, "error": "something new"}, True),
        ({"exit_code": None, "killed": "idle"}, True),
        ({"failure": Failure("auth", may_be_outage=True)}, True),
        ({"failure": Failure("auth")}, False),
        ({"exit_code": 0}, False),
        ({"tokens": Tokens(5)}, False),
        ({"killed": "pause"}, False),
        ({"settings": HarnessConfig(name="command", command=["agent"])}, True),
        ({"settings": HarnessConfig(name="command", command=["agent"]), "seconds": 200}, False),
    ],
)
def test_failing_before_the_model_answers_is_an_outage_once_that_harness_has_worked(retries, how, is_outage):
    failed = ended(**how)
    retries.note(outcome(GROK), True, NOW)
    assert retries.failure_of(failed, False) == failed.progress.failure

    retries.note(outcome(failed.settings), True, NOW)
    failure = retries.failure_of(failed, False)
    assert (failure is not None and failure.kind == "transient") == is_outage


def test_one_bad_moment_in_four_slots_is_one_backoff_and_no_stop(retries):
    retries.builders = 4
    assert [retries.note(ended(exit_code=1, seconds=1), False, NOW) for _ in range(11)] == [None] * 11
    assert retries.choose(CLAUDE, NOW).left(NOW) == 2
    assert "12 sessions in a row" in retries.note(ended(exit_code=0), False, NOW).reason
