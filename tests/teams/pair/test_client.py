from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest

from relay.supervisor.errors import RelayError, Stop
from relay.supervisor.process.runner import Runner
from relay.teams.pair import briefing
from tests import clock
from tests.support import is_running


def test_a_failed_report_cannot_be_approved(pair):
    pair.until_review("FAILED")
    with pytest.raises(RelayError, match="last report is FAILED"):
        pair.approve()
    pair.direct()
    pair.report()
    assert pair.approve().state.status == "completed"


def test_the_real_result_is_attached_and_approval_waits_for_it(pair):
    pair.configure("true", "cat greeting.txt")
    assert [check.result == "pass" for check in pair.until_review().checks] == [True, False]
    assert "FAIL: cat greeting.txt (exited 1)\n    cat: greeting.txt" in briefing.prompt(pair.store, "architect")
    before = pair.files()
    with pytest.raises(RelayError, match="while checks fail"):
        pair.approve()
    assert pair.files() == before
    (pair.root / "greeting.txt").touch()
    assert pair.approve().state.status == "completed"


def test_work_that_broke_after_its_report_is_not_approved(pair):
    pair.configure("test ! -e broken")
    assert pair.until_review().checks[0].result == "pass"
    (pair.root / "broken").touch()
    with pytest.raises(RelayError, match="while checks fail"):
        pair.approve()


def test_a_hanging_check_fails_and_leaves_no_process(pair, tmp_path, monkeypatch):
    clock.race_after(tmp_path / "hanging", monkeypatch.setattr)
    hanging = {"command": f"sleep 600 & echo $!; touch {tmp_path}/hanging; wait", "timeout_seconds": 100}
    pair.configure(hanging, session={"grace_seconds": 0})
    (check,) = pair.until_review().checks
    assert check.result == "fail" and check.ending.startswith("timed out")
    assert not is_running(int(check.output))


def test_checks_run_only_for_the_report_that_has_the_turn(pair):
    pair.configure("echo ran >> runs")
    pair.plan()
    with pytest.raises(RelayError, match="out of turn"):
        pair.report()
    pair.direct()
    with ThreadPoolExecutor() as pool:
        attempts = [pool.submit(pair.report) for _ in range(3)]
    assert sum(attempt.exception() is None for attempt in attempts) == 1
    assert (pair.root / "runs").read_text() == "ran\n"


def test_a_cut_off_approval_does_not_approve_a_later_report(pair, monkeypatch):
    pair.until_review()
    pair.configure("true")
    with monkeypatch.context() as patch, pytest.raises(Stop):
        patch.setattr(Runner, "command", Mock(side_effect=Stop("paused")))
        pair.approve()
    pair.configure()
    pair.direct()
    pair.report()
    with Runner(pair.root / "ownership.md", sandbox=None) as runner:
        pair.client.finish_cut_off(runner)
    assert pair.state["status"] == "waiting_for_architect"


def test_a_broken_configuration_never_means_no_checks(pair):
    pair.until_review()
    (pair.root / "relay.json").write_text('{"version": 1, "cheks": ["false"]}')
    with pytest.raises(RelayError, match='Did you mean "checks"'):
        pair.approve()
