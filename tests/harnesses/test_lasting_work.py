"""The stop gate tells the model's work from a real CLI's own processes."""

import re

import pytest

from tests.harnesses.runs import configure, submit
from tests.harnesses.script import Call, Say, Shell

DETACHED = Shell("setsid -f sleep 600 >/dev/null 2>&1")
UNFINISHED = Call("exec_command", {"cmd": "sleep 600", "yield_time_ms": 250})


@pytest.mark.parametrize(
    ("name", "start"),
    [("claude", DETACHED), ("grok", DETACHED), ("gemini", DETACHED), ("codex", UNFINISHED)],
    ids=["claude", "grok", "gemini", "codex"],
)
def test_a_turn_is_held_until_the_model_ends_what_it_left_running(use_cli, model, project, name, start):
    configure(project, use_cli(name))

    def forgetful(session):
        yield start
        running = re.search(r"session ID (\d+)", session.last)
        yield from (submit(50), Say("I am finished."))
        if running and "Ctrl+C" in session.last:
            yield Call("write_stdin", {"session_id": int(running[1]), "chars": "\x03"})
        elif remedy := re.search(r"`(kill [\d ]+)`", session.last):
            yield Shell(remedy[1])

    model.direct(forgetful)
    project.relay("run", "--once")

    [line] = project.sessions
    assert (line["gate"], line["worked"], line["warnings"]) == ("held", True, [])
    assert model.saw("sleep (PID")
