"""Starting and ending a confined tree."""

import os
import shutil
import sys
from pathlib import Path

import psutil
import pytest

from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.process.runner import Monitor
from relay.supervisor.process.sandbox import bubblewrap
from tests.confined import plant


@pytest.fixture(autouse=True)
def _asked_afresh():
    bubblewrap.obstacle.cache_clear()
    yield
    bubblewrap.obstacle.cache_clear()


def fake_bwrap(tmp_path, monkeypatch, script):
    plant(tmp_path / "bin/bwrap", f"#!/bin/sh\n{script}\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")


@pytest.mark.parametrize("network", [None, []])
@pytest.mark.parametrize("traps", ["trap 'LAST' INT", "trap '' INT; trap 'LAST' TERM"])
def test_a_signal_reaches_the_program_and_leaves_it_time_to_answer(box, monkeypatch, traps, network):
    box.configure(network=network)
    ready = box.clone.path / "ready"
    monkeypatch.setattr(Monitor, "limits", lambda _: {"deadline": 0 if ready.exists() else 120})

    done = box.run(traps.replace("LAST", "sleep 0.1; echo spent; exit 3") + "; : > ready; while :; do sleep 1; done")

    assert (done.stdout, done.exit_code, done.timed_out) == ("spent\n", 3, True)


def test_nothing_outlives_the_command(box, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))

    assert box.run("setsid sleep 600 & mkdir -p /tmp/a/b && chmod 0 /tmp/a").passed

    assert psutil.Process(box.runner.keeper_pid).children(recursive=True) == []
    assert list(temporary.iterdir()) == []


def test_input_output_and_exit_codes_pass_through(box):
    done = box.run("cat; exit 1", stdin=b"given")

    assert (done.stdout, done.exit_code) == ("given\n", 1)
    assert box.run(["no-such-program"]).exit_code == 127
    assert box.run("true", cwd=box.clone.path / "no-such-folder").exit_code == 127


def test_a_sandbox_that_cannot_be_made_is_no_failure_of_the_command(box, tmp_path, monkeypatch):
    bubblewrap.require(has_network=True)
    fake_bwrap(tmp_path, monkeypatch, f'exec {shutil.which("bwrap")} --bind /no-such-folder /mnt "$@"')

    with pytest.raises(RelayError, match=r"could not be made: .*no-such-folder"):
        box.run("true")


def refusal(box):
    with pytest.raises(RelayError) as caught:
        box.run([shutil.which("touch", path=os.defpath), "ran"])
    assert caught.value.code == Exit.DOCTOR and not (box.clone.path / "ran").exists()
    return caught.value


def test_without_bubblewrap_nothing_runs(box, monkeypatch):
    monkeypatch.setenv("PATH", str(Path.home()))

    assert "apt install bubblewrap" in refusal(box).remedy


def test_on_macos_nothing_runs(box, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")

    assert "needs Linux" in refusal(box).problem


@pytest.mark.parametrize(("restricted", "remedy"), [("1", "AppArmor"), ("0", "user.max_user_namespaces")])
def test_without_user_namespaces_nothing_runs(box, tmp_path, monkeypatch, restricted, remedy):
    fake_bwrap(tmp_path, monkeypatch, "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    monkeypatch.setattr(bubblewrap, "_APPARMOR", plant(tmp_path / "setting", f"{restricted}\n"))

    error = refusal(box)

    assert "setting up uid map" in error.problem and remedy in error.remedy
