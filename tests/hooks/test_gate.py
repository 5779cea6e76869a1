import json
import os
import shutil
import sys

import pytest

from relay.hooks import processes
from relay.supervisor.process.runner import Runner
from relay.supervisor.session import hooking

STOP = {"hook_event_name": "Stop"}

# Starts an MCP server, runs one shell tool call, starts a helper late, and ends its turn.
CLI = """
import json, subprocess, sys
guard, gate, command = json.loads(sys.argv[1])
def idle(name):
    subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(600)", name], start_new_session=True)
idle("mcp-server")
subprocess.run("sleep 601 &", shell=True)
subprocess.run(guard, input=json.dumps({"tool_name": "Bash", "tool_input": {"command": command}}), text=True)
shell = subprocess.Popen(["sh", "-c", "echo; " + command], stdout=subprocess.PIPE, start_new_session=True)
shell.wait() if command.endswith(("&", "true")) else shell.stdout.readline()
idle("language-server")
subprocess.run(["sh", "-c", '"$@"; true', "sh", *gate], input=b"{}")
"""


@pytest.mark.parametrize("cli", ["claude", "grok", "codex", "gemini"])
def test_a_turn_is_held_until_the_outbox_has_a_new_line(armed, cli):
    payload = armed.payloads(cli, "Stop", "AfterAgent")[0]
    answer = armed.fire("gate", payload)
    assert answer == {"decision": "block", "reason": answer["reason"]}
    assert "no new line" in answer["reason"] and "`relay round submit`" in answer["reason"]
    armed.submit()
    assert armed.fire("gate", payload) is None
    assert armed.marks()[0] == "held"


def test_a_finished_round_ends_of_its_own_accord(armed):
    armed.fire("guard", armed.payloads("codex", "PreToolUse")[-1])
    armed.submit()
    assert armed.fire("gate", STOP) is None
    assert armed.marks(turns=2) == ("own_accord", [])


def test_half_a_line_is_no_line(armed):
    armed.outbox.write_text('{"v":')
    assert "no new line" in armed.fire("gate", STOP)["reason"]


def test_half_written_work_is_refused_with_its_own_remedy(armed):
    armed.submit()
    armed.marker.touch()
    assert armed.fire("gate", STOP)["reason"].endswith("Submit again.")


def test_only_the_end_of_the_sessions_own_turn_is_gated(armed):
    others = armed.payloads("grok", "StopCancelled", "StopFailure") + armed.payloads("claude", "SubagentStop")
    others += [payload for payload in armed.payloads("grok", "Stop") if payload["reason"] == "shutdown"]
    assert [armed.fire("gate", payload) for payload in others] == [None] * 4
    assert armed.marks(ended_its_turn=False) == ("not_fired", [])


def test_background_tasks_in_the_payload_hold_the_turn(armed):
    armed.submit()
    claude = armed.payloads("claude", "Stop")[-1]
    grok = armed.payloads("grok", "Stop")[0] | {"backgroundTasks": claude["background_tasks"]}
    assert all("bx2j1tm0u (sleep 301)" in armed.fire("gate", payload)["reason"] for payload in (claude, grok))
    claude["background_tasks"][0]["status"] = "completed"
    assert armed.fire("gate", claude) is None


@pytest.mark.parametrize(
    ("command", "is_held"),
    [("true", False), ("nohup sleep 602 &", True), ("sleep 602", True), ("exec sleep 602", True)],
)
def test_work_left_running_holds_the_turn_and_the_clis_own_processes_do_not(armed, tmp_path, command, is_held):
    armed.submit()
    with Runner(tmp_path / "ownership.md", sandbox=None, grace=0.2) as runner:
        armed.arm(keeper_pid=runner.keeper_pid)
        cli = [sys.executable, "-S", "-c", CLI, json.dumps([armed.commands.guard, armed.commands.gate, command])]
        done = runner.command(["sh", "-c", '"$@"; true', "launcher", *cli], armed.work, timeout=90, label="the CLI")
    assert done.stderr == ""
    assert armed.marks()[0] == ("held" if is_held else "own_accord")
    if is_held:
        assert done.stdout.count("sleep (PID") == 1 and "`kill " in done.stdout and "python" not in done.stdout


@pytest.mark.skipif(not shutil.which("ps"), reason="ps is not installed")
def test_ps_gives_the_process_table_where_there_is_no_proc():
    assert processes.from_ps()[os.getpid()].parent == os.getppid()


def test_a_gate_that_can_never_be_met_gives_way_below_the_clis_limit(armed):
    answers = [bool(armed.fire("gate", STOP)) for _ in range(8)]
    assert answers == [True] * 5 + [False] * 3
    assert armed.marks() == ("gave_way", ["the stop gate gave way after 5 refusals"])


def test_the_gate_gives_way_near_the_deadline(armed):
    armed.arm(deadline=0.001)
    assert armed.fire("gate", STOP) is None
    assert armed.marks() == ("gave_way", ["the stop gate gave way near the deadline"])


def test_a_gate_that_cannot_count_its_refusals_does_not_refuse(armed):
    (armed.scratch / "relay-hooks/gate.marks").mkdir()
    assert armed.fire("gate", STOP) is None


def test_the_supervisor_asks_the_same_gate_for_a_cli_without_a_stop_hook(armed):
    assert "no new line" in hooking.ask_gate(armed.scratch)
    armed.submit()
    assert hooking.ask_gate(armed.scratch) is None
    assert armed.marks()[0] == "held"


def test_hooks_that_should_have_fired_and_did_not_are_named(armed):
    assert armed.marks(turns=0, ended_its_turn=False) == ("not_fired", [])
    guard, gate = armed.marks(turns=3)[1]
    assert "boundary guard hook never fired" in guard and "stop gate hook never fired" in gate
    assert "may not have loaded" in gate
    assert armed.fire("start", armed.payloads("claude", "SessionStart")[0]) is None
    assert hooking.has_fired(armed.scratch, "start")
    assert armed.marks()[1] == ["the stop gate hook never fired; run `relay doctor`"]


@pytest.mark.parametrize("facts", [None, "{", '{"v": 99}'])
def test_without_a_sessions_facts_everything_is_allowed(armed, facts):
    path = armed.scratch / "relay-hooks/facts.json"
    path.write_text(facts) if facts else path.unlink()
    assert armed.fire("guard", armed.payloads("codex", "PreToolUse")[0]) is None
    assert armed.fire("gate", STOP) is None
    assert not list(path.parent.glob("*.marks"))
    assert "allowed everything" in armed.marks()[1][0]
