"""Folders that releases left in mid-run. Never edit these fixtures: add another."""

import hashlib
import json
import os
import subprocess
from pathlib import Path

from relay.supervisor.store.state_folder import state_directory
from tests.support import FIXTURES, read_lines
from tests.teams.chain.support import Chain, script
from tests.teams.pair.test_loop import Run


def restore(project, team, release="records-v1"):
    """Lay out the team's folder, its refs, and its files in the user's state directory."""
    stored = FIXTURES / release / team
    with (stored / "history.git-export").open() as history:
        subprocess.run(["git", "fast-import", "--quiet", "--force"], stdin=history, cwd=project.root, check=True)
    project.git("reset", "--quiet", "--hard")
    key = hashlib.sha256(os.fsencode(project.root.resolve() / ".relay" / f"{team}-run")).hexdigest()[:16]
    private = state_directory() / "teams" / f"{team}-{key}"
    clone = Path(f"{private}-work") / project.root.name
    if (stored / "clone").exists():
        project.git("clone", "--quiet", "--shared", "--template=", ".", str(clone))
    marks = {"@PRIVATE@": private, "@STATE@": state_directory(), "@PROJECT@": project.root}
    places = {"project": project.root, "private": private, "clone": clone, "clone-git": clone / ".git"}
    for name, place in places.items():
        for path in filter(Path.is_file, (stored / name).rglob("*")):
            content = path.read_bytes()
            for mark, value in marks.items():
                content = content.replace(mark.encode(), os.fsencode(value))
            target = place / path.relative_to(stored / name)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)


def test_a_pair_that_was_killed_in_its_second_iteration_carries_on(project, tmp_path):
    restore(project, "pair")
    run = Run(project, tmp_path)
    project.edit_config(checks=["test -f greeting.txt"])
    status = json.loads(project.relay("pair", "status", "--json").stdout)
    assert (status["status"], status["iteration"], status["running"]) == ("waiting_for_engineer", 2, False)
    assert "PASS: test -f greeting.txt" in project.relay("pair", "log").stdout

    run.script("COMPLETED", "APPROVE")
    output = run()
    assert "approved the task after 2 reports" in output and "6 sessions" in output and "$0.06" in output
    assert project.read("greeting.txt") == "Hi\n"


def test_a_chain_that_was_killed_while_a_claim_waited_carries_on(project):
    restore(project, "chain")
    script(project, behaviours=2, direct=True)
    project.git("reset", "--quiet", "HEAD~")
    chain = Chain(project.root / ".relay")
    assert "hashes intact" in chain("verify")
    status = json.loads(chain("status", "--json"))
    assert [(one["id"], one["state"]) for one in status["behaviours"]] == [("B1", "satisfied"), ("B2", "open")]

    assert "the Interpreter gave the result" in project.relay("chain", "run").output
    assert [one["refs"] for one in chain.messages("evidence")][2:] == [["B2", "E1"], ["B2", "EI"]]
    assert [line["killed"] for line in chain.sessions].count("crash") == 1
    assert project.read("part.sh") == 'echo "Goodbye, $1"\n'
    assert "hashes intact" in chain("verify")


def test_a_pair_of_0_1_0_that_was_killed_while_stopping_stops_once_and_then_carries_on(project, tmp_path):
    restore(project, "pair", "records-0.1.0")
    run = Run(project, tmp_path)
    project.edit_config(checks=["test -f greeting.txt"])
    run.script("COMPLETED", "APPROVE")
    assert "`relay stop` asked for it" in run(code=None)

    output = run()
    assert "approved the task after 2 reports" in output and "6 sessions" in output and "$0.06" in output
    (requests,) = project.root.glob(".relay/pair-run/*/requests.jsonl")
    assert [line["kind"] for line in read_lines(requests)] == ["stop"]


def test_a_chain_of_0_1_0_that_reached_its_cap_carries_on(project):
    restore(project, "chain", "records-0.1.0")
    script(project, behaviours=2, direct=True)
    project.git("reset", "--quiet", "HEAD~")
    chain = Chain(project.root / ".relay")
    assert "hashes intact" in chain("verify") and len(chain.messages("evidence")) == 2

    assert "the Interpreter gave the result" in project.relay("chain", "run").output
    assert [one["refs"] for one in chain.messages("evidence")][2:] == [["B2", "E1"], ["B2", "EI"]]
    assert (project.read("greet.sh"), project.read("part.sh")) == ('echo "Hello, $1"\n', 'echo "Goodbye, $1"\n')
    assert "hashes intact" in chain("verify")
