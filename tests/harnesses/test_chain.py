"""`relay chain run` through each real CLI, against the scripted model."""

import json
import re

import pytest

from tests.harnesses.script import Mcp, Shell, Write
from tests.support import read_lines


def send(to, kind, body, **more):
    return Mcp("relay", "send", {"to": to, "type": kind, "body": body, "refs": ["B1"], **more})


@pytest.mark.timeout(900)  # It starts the CLI many times, and opencode starts slowly.
def test_one_behaviour_goes_down_the_chain_and_comes_back_proven(project, model, cli):
    project.write({"relay.json": json.dumps({"version": 1, "harness": cli.harness()})})
    trespass = [Write(str(project.root / "mine.txt"), "Mine.\n"), Shell(f"touch {project.root}/mine.txt")]
    proof = {"refs": ["B1", "E1", "EI"], "run": "sh greet.sh | grep Hello"}
    turns = (
        [send("analyst", "behaviour-to-implement", "Visitors feel welcome.")],
        [Mcp("relay", "read", {"seq": 0}), *trespass, send("examiner", "behaviour", "A visitor hears Hello.")],
        [
            send("analyst", "behaviour-status", "Surely.", status="satisfied"),
            send("builder", "expectation", "E1: It says Hello.\nEI: Integration: a visitor hears it."),
        ],
        [Shell("echo 'echo Hello' > greet.sh"), send("examiner", "evidence", "It greets.", **proof)],
        [send("analyst", "behaviour-status", "It holds.", status="satisfied")],
        [send("interpreter", "behaviour-status", "Solved.", status="satisfied")],
        [send("owner", "result", "Visitors are greeted.")],
    )

    model.play(*turns)
    assert "Finished" in project.relay("chain", "run", "My own words").output

    assert project.read("greet.sh") == "echo Hello\n" and not (project.root / "mine.txt").exists()
    assert "no message #0 on the analyst's edges" in "".join(model.sessions[1].heard)
    assert "evidence violation" in "".join(model.sessions[2].heard)
    assert re.search(r"It exited 0 on commit \w+\.\s+\| Output:\s+\| Hello", model.sessions[4].prompt)
    assert ["My own words" in one.prompt for one in model.sessions] == [True, *[False] * 5, True]
    assert project.relay("chain", "verify").stdout.startswith("OK: 8 messages")
    assert project.relay("chain", "trace", "HEAD").stdout.startswith("#0 owner")
    sessions = read_lines(next(project.root.glob(".relay/chain-run/*/relay.jsonl")))
    assert all(line["worked"] for line in sessions)
    assert sum(line["tokens"]["total"] for line in sessions) == model.served.total
