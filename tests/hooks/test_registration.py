"""The hooks as a launch registers them."""

import sys
from pathlib import Path

import pytest

from relay.supervisor.config.load import Overrides
from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.loop import supervise
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.session import launch
from relay.supervisor.session.spec import SessionSpec
from relay.supervisor.store.state_folder import state_directory

# Speaks Claude Code's protocol. It changes folder, as a session does, and obeys the stop hook until it has been held
# as often as it is told to; then it submits.
CLI = """
import json, subprocess, sys
patience = sys.argv[1]
hooks = json.load(open(sys.argv[sys.argv.index("--settings") + 1]))["hooks"]
def fire(event, **payload):
    command, data = hooks[event][0]["hooks"][0]["command"], json.dumps({"hook_event_name": event, **payload})
    return patience != "no hooks" and subprocess.check_output(command, shell=True, cwd="/", input=data, text=True)
def submit():
    command = "echo x > new.txt; relay round submit --summary s --handover h"
    fire("PreToolUse", tool_name="Bash", tool_input={"command": command})
    subprocess.run(command, shell=True, check=True)
fire("SessionStart")
if patience in ("at once", "no hooks"):
    submit()
while fire("Stop"):
    if patience == "when held":
        submit()
print(json.dumps({"type": "result", "subtype": "success", "result": "Done."}))
"""


@pytest.mark.parametrize("cli", ["claude", "grok", "codex", "gemini", "opencode", "copilot"])
def test_the_users_own_cli_in_the_same_folder_meets_no_hook(armed, cli):
    def users_files():
        every = [*armed.work.rglob("*"), *armed.user.rglob("*"), *Path.home().rglob("*")]
        return {path: path.read_bytes() for path in every if path.is_file() and state_directory() not in path.parents}

    before, settings = users_files(), HarnessConfig(name=cli)
    plan = launch.plan(SessionSpec("builder", "Work.", armed.work, settings, rules=armed.rules), settings, None, None)
    plan.prepare()
    assert "fire.py" in str([plan.launch.argv, plan.launch.env, plan.launch.files])
    assert users_files() == before


@pytest.mark.parametrize(
    ("patience", "gate", "rounds", "warnings"),
    [
        ("at once", "own_accord", 1, []),
        ("when held", "held", 1, []),
        ("never", "gave_way", 0, ["the stop gate gave way"]),
        ("no hooks", "not_fired", 1, ["the boundary guard hook never fired", "the stop gate hook never fired"]),
    ],
)
def test_a_sessions_line_says_what_the_hooks_did(project, tmp_path, monkeypatch, patience, gate, rounds, warnings):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "it's a $STATE"))
    harness = {"name": "claude", "command": [sys.executable, "-c", CLI, patience]}
    project.configure(harness=harness, judge={"mode": "checks", "review": False})
    supervise(RunPaths.discover(project.root), Overrides(), lambda *_: None, once=True)
    [line] = project.sessions
    assert (line["gate"], len(project.ledger("round"))) == (gate, rounds)
    assert [text[: len(opening)] for text, opening in zip(line["warnings"], warnings, strict=True)] == warnings
