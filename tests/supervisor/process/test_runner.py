import os
import socket
import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay.supervisor.process import keeper, machine
from relay.supervisor.process.messages import Spawn
from relay.supervisor.process.runner import Monitor, Runner
from relay.supervisor.process.watcher import Activity
from tests.support import is_running, wait_for


def test_without_a_subreaper_strays_are_found_by_marker_and_by_tracking(tmp_path):
    listing = tmp_path / "ownership.md"
    script = (
        "(setsid sleep 600 & echo $!); setsid env -i /bin/sleep 600 & echo $!;"
        f'until grep -q "| $! |" {listing}; do sleep 0.1; done'
    )
    with Runner(listing, sandbox=None, grace=1, use_subreaper=False) as runner:
        strays = runner.command(script, tmp_path, timeout=60, label="test").stdout.split()
        assert len(strays) == 2 and not any(is_running(int(pid)) for pid in strays)


def test_a_deadline_counts_awake_time_whatever_the_clock_does(tmp_path, monkeypatch):
    days = iter(range(10**9, 10**11, 86400))
    monkeypatch.setattr(time, "time", lambda: next(days))
    with Runner(tmp_path / "ownership.md", sandbox=None, grace=1) as runner:
        assert runner.command("echo one; sleep 0.2; echo two", tmp_path, timeout=60, label="test").passed


@pytest.mark.parametrize(("program", "code"), [("missing", 127), ("", 126)])
def test_a_program_that_cannot_start_is_a_result_not_a_crash(tmp_path, program, code):
    with Runner(tmp_path / "ownership.md", sandbox=None) as runner:
        result = runner.command([str(tmp_path / program)], tmp_path, timeout=60, label="test")
    assert result.exit_code == code and "Could not start" in result.stderr


@given(st.lists(st.sampled_from([b"\n", b"a", b"{}", b"a-secret-key"])), st.integers(1, 9))
def test_the_spool_hides_a_secret_however_the_chunks_fall(tmp_path_factory, pieces, size):
    path, data = tmp_path_factory.mktemp("spool") / "stream", b"".join([*pieces, b"\n"])
    store = keeper.Spool(path, ["a-secret-key"])
    passed = b"".join(store.take(data[at : at + size]) for at in range(0, len(data), size)) + store.close()
    assert passed == path.read_bytes() == data.replace(b"a-secret-key", b"[hidden]")


class Stuck(Monitor):
    """As a supervisor that is stopped: from the start of the tree it reads nothing until the tree's leader is gone."""

    def started(self, pid):
        wait_for(lambda: not is_running(pid), "the keeper to end it")


@pytest.mark.parametrize("reason", ["deadline", "cap"])
@pytest.mark.parametrize("argv", [["sleep", "600"], ["yes", "{}"]], ids=["silent", "flooding"])
def test_the_keeper_enforces_a_time_limit_while_the_supervisor_is_stuck(tmp_path, argv, reason):
    spawn = Spawn(argv, tmp_path, dict(os.environ), None, tmp_path / "out", tmp_path / "err", "test", 1, [])
    with Runner(tmp_path / "ownership.md", sandbox=None) as runner:
        runner.command("true", tmp_path, timeout=60, label="the keeper's start")
        monitor = Stuck(Activity("session", "test"))
        monitor.limits = lambda: {reason: 0.5 - monitor.elapsed}
        assert runner.follow(spawn, monitor)[1] == reason


def test_a_command_that_ended_in_time_has_passed_however_late_the_supervisor_looks(tmp_path, monkeypatch):
    def oversleep(monitor, pid):
        Stuck.started(monitor, pid)
        monitor.began -= 1000

    monkeypatch.setattr(Monitor, "started", oversleep)
    with Runner(tmp_path / "ownership.md", sandbox=None) as runner:
        assert runner.command("yes {} | head -c 20000000", tmp_path, timeout=120, label="test").passed


def test_a_new_host_name_gives_no_second_runner_the_same_number(monkeypatch):
    with machine.unique_number() as first:
        monkeypatch.setattr(socket, "gethostname", lambda: "on-another-network")
        with machine.unique_number() as second:
            assert (first, second) == (0, 1)


def test_a_keeper_does_not_import_pydantic():
    """A run has up to two keepers for each slot, and that would double the start and the memory of each."""
    code = "import sys, relay.supervisor.process.keeper; sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-P", "-c", code]).returncode == 0
