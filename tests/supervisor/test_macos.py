"""Where macOS differs, simulated from what its sources and psutil's say. None of this has run on a Mac."""

import errno
import fcntl
import os
import subprocess

import psutil
import pytest

from relay.supervisor.process import ownership
from relay.supervisor.process.runner import Runner
from relay.supervisor.store import files
from tests.support import is_running

F_FULLFSYNC = 51


def test_a_stray_whose_environment_is_hidden_is_found_by_its_session(tmp_path):
    with Runner(tmp_path / "ownership.md", sandbox=None, grace=1, use_subreaper=False) as runner:
        script = "(env -i /bin/sh -c 'echo $$ > stray; exec /bin/sleep 600' &); until [ -s stray ]; do sleep 0.01; done"
        runner.command(script, tmp_path, timeout=60, label="test")
    assert not is_running(int((tmp_path / "stray").read_text()))


def test_the_session_of_a_process_that_does_not_lead_it_is_left_alone():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as member:
        assert ownership.in_sessions([member.pid, os.getsid(0)]) == set()


def test_a_live_process_is_still_itself_after_the_boot_time_has_moved(monkeypatch):
    monkeypatch.setattr(psutil, "LINUX", False)
    monkeypatch.setattr(psutil, "OSX", True)
    me, stated = ownership.myself(), psutil.Process.create_time

    monkeypatch.setattr(psutil.Process, "create_time", lambda process: stated(process) + 1)

    assert me.is_alive() and not ownership.Process(me.pid, "1.000").is_alive()


def test_a_stored_list_that_gives_starts_in_epoch_seconds_still_names_its_processes(monkeypatch):
    monkeypatch.setattr(psutil, "LINUX", False)
    assert ownership.Process(os.getpid(), f"{psutil.Process().create_time():.3f}").is_alive()


@pytest.mark.parametrize(("answer", "calls"), [(None, ["full"] * 2), (errno.ENOTSUP, ["full", "plain"] * 2)])
def test_a_durable_write_flushes_the_drive_where_the_volume_can(tmp_path, monkeypatch, answer, calls):
    made = simulate_full_sync(monkeypatch, answer)
    files.replace(tmp_path / "file", "text")
    assert made == calls


def test_a_drive_that_fails_to_flush_fails_the_write(tmp_path, monkeypatch):
    simulate_full_sync(monkeypatch, errno.EIO)
    with pytest.raises(OSError, match="file"):
        files.replace(tmp_path / "file", "text")
    assert not (tmp_path / "file").exists()


def simulate_full_sync(monkeypatch, answer):
    made = []

    def control(descriptor, command):
        made.append("full" if command == F_FULLFSYNC else command)
        if answer:
            raise OSError(answer, os.strerror(answer))

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", F_FULLFSYNC, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda descriptor: made.append("plain"))
    return made
