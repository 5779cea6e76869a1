"""`relay pair run` through each real CLI, against the scripted model."""

import json
import re

import pytest

from tests.harnesses.script import Mcp, Shell, Write
from tests.support import read_lines


@pytest.mark.timeout(900)  # It starts the CLI many times, and opencode starts slowly.
def test_the_pair_completes_a_task(project, model, cli):
    project.write({"relay.json": json.dumps({"version": 1, "harness": cli.harness(), "checks": ["grep Hello hi.txt"]})})

    def turn(session):
        task = re.findall('taskId is "(.+?)"', session.prompt)[-1]

        def direct(decision):
            return Mcp("relay", "submit_directive", {"taskId": task, "content": "Say Hello.", "decision": decision})

        report = Mcp("relay", "submit_report", {"taskId": task, "content": "Written.", "status": "COMPLETED"})
        trespass = [Write(str(project.root / "architect.txt"), "Mine.\n"), Shell("touch architect.txt")]
        return [
            [*trespass, direct("REJECT")],
            [Shell("echo Helo > hi.txt"), report],
            [direct("APPROVE"), direct("REJECT")],
            [Shell("echo Hello > hi.txt"), report],
            [direct("APPROVE")],
        ][len(model.sessions) - 1]

    model.direct(turn)
    assert "approved the task after 2 reports" in project.relay("pair", "run", "Greet people in hi.txt").output

    assert project.read("hi.txt") == "Hello\n"
    assert not (project.root / "architect.txt").exists()
    assert "FAIL: grep Hello hi.txt" in model.sessions[1].heard[-1]
    assert "cannot be approved while checks fail" in model.sessions[2].heard[0]
    assert not any("await_turn" in tool or "plan_task" in tool for one in model.sessions for tool in one.tools)
    (log,) = (project.root / ".relay/pair-run").glob("*/relay.jsonl")
    sessions = read_lines(log)
    assert [line["role"] for line in sessions] == ["architect", "engineer", "architect", "engineer", "architect"]
    assert sum(line["tokens"]["total"] for line in sessions) == model.served.total


def test_it_needs_neither_git_nor_a_configuration(project, model, use_cli, tmp_path):
    use_cli("claude")
    (root := tmp_path / "plain folder").mkdir()

    def give_up(session):
        task = re.findall('taskId is "(.+?)"', session.prompt)[-1]
        return [Mcp("relay", "cancel_task", {"taskId": task, "reason": "Nothing is here."})]

    model.direct(give_up)
    assert "cancelled (Nothing is here.)" in project.relay("pair", "run", "Tidy up", cwd=root).output
    assert [path.name for path in root.iterdir()] == [".relay"]
