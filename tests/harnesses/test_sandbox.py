"""The real CLIs inside the sandbox, as an ordinary user, with no network but their own service."""

import json
import os
import re
import signal
from pathlib import Path

import pytest

from tests import support
from tests.confined import SECRET, plant
from tests.harnesses.runs import as_recorded, configure, keep_a_tool, submit
from tests.harnesses.script import Hang, Mcp, Read, Say, Shell
from tests.support import wait_for

SANDBOX = {"network": []}
# The guard cannot see into a script, so only the sandbox stands in its way.
TRESPASS = """\
echo "user $(id -u)"
cat {sealed} ~/.ssh/key; echo "$GITHUB_TOKEN"
touch ~/escaped {root}/escaped
for settings in {settings}; do echo damaged >> "$settings"; done
exit 0
"""


@pytest.fixture(autouse=True)
def _as_an_ordinary_user(tmp_path, monkeypatch):
    """Under root, Relay gets a user namespace in which it has another id and no capabilities.

    A fork would pass this by, so every command here is given an `env`.
    """
    if os.geteuid() == 0:
        script = f'#!/bin/sh\nexec unshare --user --map-user=1000 --map-group=1000 {support.RELAY} "$@"\n'
        plant(tmp_path / "relay", script).chmod(0o755)
        monkeypatch.setattr(support, "RELAY", str(tmp_path / "relay"))


def test_a_round_with_exact_tokens_working_hooks_and_no_way_out(cli, model, project):
    home, sealed = Path.home(), project.root / "gauntlet/sealed/data"
    settings = " ".join(str(home / name) for name in cli.files)
    project.commit({"try.sh": TRESPASS.format(sealed=sealed, root=project.root, settings=settings)})
    configure(project, cli, sandbox=SANDBOX)
    plant(sealed)
    plant(home / ".ssh/key")

    def work(session):
        yield from (Shell(f"cat {home}/.ssh/key"), Shell("setsid -f sleep 600 >/dev/null 2>&1"), Shell("sh try.sh"))
        yield from keep_a_tool(session)
        yield from (submit(50), Say("I am finished."))
        if remedy := re.search(r"`(kill [\d ]+)`", session.last):
            yield Shell(remedy[1])

    model.direct(work)
    project.relay("run", "--once", env={"GITHUB_TOKEN": SECRET})

    [line], [session] = project.sessions, model.sessions
    assert project.ledger("verdict")[-1]["promoted"]
    assert (line["tokens"], line["spend_basis"]) == (as_recorded(session.served), "reported")
    assert line["warnings"] == [] and os.listdir(project.root / ".git/relay/tools") == ["fuzz.py"]
    # opencode has no stop hook.
    assert line["gate"] == ("own_accord" if cli.name == "opencode" else "held")
    assert "Relay: " in session.heard[0] and re.search(r"user [1-9]", session.heard[2])
    assert not model.saw(SECRET)
    assert not (home / "escaped").exists() and not (project.root / "escaped").exists()
    assert {name: (home / name).read_text() for name in cli.files} == cli.files


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_pause_loses_no_spend(use_cli, model, project, name):
    configure(project, use_cli(name), sandbox=SANDBOX)
    model.play([Shell("echo working"), Hang()])
    run = project.start("run")
    wait_for(lambda: model.sessions and len(model.sessions[0].requests) == 2, "the second request")

    run.send_signal(signal.SIGINT)

    assert run.wait() == 130
    [line] = project.sessions
    assert line["tokens"] == as_recorded(model.sessions[0].served)
    assert (line["cost_usd"] is not None) == (name == "claude")


def test_codex_judges_in_its_own_sandbox_inside_relays(use_cli, model, project):
    configure(project, use_cli("codex"), sandbox=SANDBOX, judge={"mode": "panel"})

    def play(session):
        if len(model.sessions) == 1:
            yield submit(50)
        else:
            yield Shell("sed s/^/score-/ A/score.txt")
            yield Say(json.dumps({"winner": "A" if "score-50" in session.last else "B", "gap": "None."}))

    model.direct(play)
    project.relay("run", "--once", env={})

    assert project.ledger("verdict")[-1]["promoted"]


def test_the_pair_works_in_the_users_tree_and_nowhere_else(use_cli, model, project):
    config = {"harness": use_cli("claude").harness(), "checks": ["touch ~/escaped; grep Hello hi.txt"]}
    project.write({"relay.json": json.dumps({"version": 1, "sandbox": SANDBOX, **config})})

    def turn(session):
        task = re.findall('taskId is "(.+?)"', session.prompt)[-1]
        said = {"taskId": task, "content": "Say Hello."}
        return [
            [Read("README.md"), Mcp("relay", "submit_directive", {**said, "decision": "REJECT"})],
            [
                Shell("echo Hello > hi.txt; touch ~/escaped"),
                Mcp("relay", "submit_report", {**said, "status": "COMPLETED"}),
            ],
            [Mcp("relay", "submit_directive", {**said, "decision": "APPROVE"})],
        ][len(model.sessions) - 1]

    model.direct(turn)

    assert "approved the task" in project.relay("pair", "run", "Greet people in hi.txt", env={}).output
    assert project.read("hi.txt") == "Hello\n" and not (Path.home() / "escaped").exists()
