"""`relay status`, `relay logs` and `relay show`, on real runs."""

import sys

import pytest

from tests.support import wait_for

AGENT = r"""
import json, os, pathlib, subprocess, sys, time
number = int(os.environ["RELAY_SESSION"])
print(json.dumps({"type": "text", "text": f"thinking \x1b[2Jin session {number}"}))
print(json.dumps({"type": "usage", "input_tokens": 1000, "cost_usd": 0.25}))
print("not JSON \x1b]0;owned\x07at all", flush=True)
print("a complaint", file=sys.stderr, flush=True)
while pathlib.Path(os.environ["RELAY_ROOT"], "gauntlet/hold").exists():
    time.sleep(0.02)
pathlib.Path("score.txt").write_text(f"\x1b[31mred\n{[5, 7][number - 1]}\n")
subprocess.run(["relay", "round", "submit", "--summary", f"Try \x1b[1m{number}"], check=True)
print(json.dumps({"type": "result", "text": "done", "turns": 3}))
"""


@pytest.fixture
def ready(project, tmp_path):
    (tmp_path / "agent.py").write_text(AGENT)
    project.commit({"score.txt": "10\n"})
    harness = {"name": "command", "command": [sys.executable, str(tmp_path / "agent.py")], "max_turns": 3}
    project.configure(harness=harness, judge={"command": "cat score.txt"}, caps={"rounds": 2})
    return project


def start_held(project):
    project.write({"gauntlet/hold": ""})
    supervisor = project.start("run")
    stream = project.root / "gauntlet/relay/sessions/0001/stream.jsonl"
    wait_for(lambda: stream.exists() and "not JSON" in stream.read_text(), "the agent's output")
    return supervisor


def test_before_a_run_each_command_says_so(ready):
    assert "not started" in ready.relay("status").stdout
    assert "No builder session" in ready.relay("status", "--report").stdout
    assert "No session has run" in ready.relay("logs", "-f", code=2).stderr
    assert "No round has run" in ready.relay("show", code=2).stderr


def test_a_finished_run(ready):
    ready.relay("run")
    status = ready.status()
    assert (status["state"], status["rounds"], status["sessions"], status["pid"]) == ("stopped", 2, 2, None)
    assert status["champion"] == {"round": 1, "commit": ready.champion["commit"], "score": 5}
    assert (status["spend"]["tokens"], status["spend"]["usd"], status["caps"]["rounds"]) == (2000, 0.5, 2)
    assert "The turn cap was hit in sessions 1, 2." in ready.relay("status", "--report").stdout

    log = ready.relay("logs", 1).stdout
    for wanted in ("thinking in session 1\n", "not JSON at all\n", "stderr: a complaint\n", "submitted round 1"):
        assert wanted in log
    assert "in session 2" in ready.relay("logs").stdout
    assert "from 1 to 2" in ready.relay("logs", 3, code=2).stderr

    lost = ready.relay("show", 2).stdout
    for wanted in ("Round 2: lost", "Try 2", "score 7", "1k tokens, $0.25", " red\n-5\n+7"):
        assert wanted in lost
    assert "\x1b" not in lost + log
    assert "promoted, and the champion" in ready.relay("show", 1).stdout
    assert "from 0 to 2" in ready.relay("show", 3, code=2).stderr


def test_following_goes_from_session_to_session_and_ends_with_the_run(ready):
    supervisor = start_held(ready)
    assert (ready.status()["state"], ready.status()["pid"]) == ("running", supervisor.pid)
    assert "still running" in ready.relay("logs").stdout
    follower = ready.start("logs", "-f")
    assert "Session 1: builder" in follower.stdout.readline()
    assert follower.stdout.readline() == "thinking in session 1\n"
    (ready.root / "gauntlet/hold").unlink()
    rest = follower.stdout.read()
    assert rest.count("not JSON at all") == 2 and rest.endswith("submitted round 2\n")
    assert (follower.wait(), supervisor.wait()) == (0, 0)


def test_a_killed_supervisor_is_never_called_running(ready):
    supervisor = start_held(ready)
    supervisor.kill()
    supervisor.wait()
    assert ready.status()["state"] == "crashed"
    assert f"PID {supervisor.pid}" in ready.read("gauntlet/relay/STATUS.md")
    assert "Its supervisor died" in ready.relay("logs", "-f").stdout


def test_status_sees_damage_done_after_the_run_stopped(project):
    project.relay("run", "A goal", "--harness", "stand-in", "--once")
    assert project.status()["faults"] == []
    project.git("clean", "-fdXq", "gauntlet")
    assert "ledger.jsonl was deleted. Run `relay repair`" in project.relay("status").stdout
    assert project.status()["faults"]
