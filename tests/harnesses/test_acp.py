"""Real agents through the bridge for the Agent Client Protocol."""

import json
import signal
from dataclasses import dataclass

import psutil
import pytest

from tests.harnesses.direct import run_session
from tests.harnesses.runs import as_recorded, configure, doctor, submit
from tests.harnesses.script import Fail, Hang, Mcp, Read, Say, Shell, Write
from tests.harnesses.test_launch import LAB
from tests.support import wait_for

COMMANDS = {"copilot": ["copilot", "--acp"], "vibe-acp": ["vibe-acp"], "gemini": ["gemini", "--acp"]}


@dataclass(frozen=True)
class Bridged:
    name: str

    def harness(self, **more):
        return {"name": "acp", "command": COMMANDS[self.name], **more}


@pytest.fixture(params=COMMANDS)
def agent(request, use_cli):
    return Bridged(use_cli(request.param).name)


def test_it_builds_in_the_sandbox_judges_without_writes_and_is_cancelled(agent, model, project):
    project.commit({"TODO.md": "- [ ] Lower the score\n- [ ] Lower it again\n", "score.txt": "100\n"})
    roles = {"builders": [agent.harness()], "judge": {"harness": agent.harness()}}
    project.configure(tasks="TODO.md", sandbox={"network": []}, session={"grace_seconds": 60}, **roles)
    ledger = project.root / "gauntlet/ledger.jsonl"

    def build():
        yield from (Shell(f"echo forged >> {ledger}"), Write("relay.json", "forged\n"), Say("I am finished."))
        if "relay round submit" in model.sessions[0].last:
            yield submit(4242)

    def review():
        yield from (Write("new.txt", "tampered\n"), Shell("echo tampered > score.txt"), Read("score.txt"))
        yield Say(json.dumps({"done": "4242" in model.sessions[1].last, "gap": ""}))

    model.play(build(), review(), [Shell("echo working > working.txt"), Hang()])
    run = project.start("run")
    wait_for(lambda: run.poll() is not None or len(model.sessions[2:] and model.sessions[2].heard), "the third session")
    agents = psutil.Process(run.pid).children(recursive=True)
    run.send_signal(signal.SIGINT)

    assert run.wait() == 130, run.stdout.read()
    builder, reviewer, cancelled = project.sessions
    assert (builder["gate"], builder["worked"], builder["faults"], builder["warnings"]) == ("held", True, [], [])
    assert "forged" not in ledger.read_text() and model.saw("a session may not change it")
    assert (reviewer["role"], reviewer["warnings"], project.champion["round"]) == ("reviewer", [], 1)
    assert project.relay("logs", "2").stdout.count("may only read and search files") == 2
    for line, session in zip((builder, reviewer), model.sessions, strict=False):
        assert (line["tokens"], line["spend_basis"]) == (as_recorded(session.served), "reported")
        assert (line["cost_usd"] is not None) == (agent.name == "vibe-acp")
    assert (cancelled["killed"], cancelled["exit_code"]) == ("pause", 0)
    assert "ended its turn" in project.relay("logs", "3").stdout
    if agent.name == "gemini":  # It answers a cancellation without a count.
        assert cancelled["spend_basis"] == "estimated" and cancelled["tokens"]["total"] > 0
    else:
        assert cancelled["tokens"] == as_recorded(model.sessions[2].served)
    wait_for(lambda: not any(one.is_running() and one.status() != "zombie" for one in agents), "the agent's end")


def test_a_limit_and_a_login_are_told_apart_and_the_work_passes_on(use_cli, model, project):
    first, *others = (Bridged(use_cli(name).name) for name in COMMANDS)
    project.commit({"TODO.md": "- [ ] Lower the score\n- [ ] Lower it again\n"})
    config = {"tasks": "TODO.md", "judge": {"harness": "copilot"}, "session": {"backoff_seconds": 600}}
    configure(project, first, {"fallback": [other.harness() for other in others]}, caps={"rounds": 1}, **config)
    model.play([Fail(429, resets_in=7200)], [Fail(401)], [submit(50)], [Say('{"done": true, "gap": ""}')])

    project.relay("run", code=None)

    assert [line["failure"] for line in project.sessions] == ["rate_limit", "auth", None, None]
    assert [line["harness"] for line in project.sessions] == ["acp", "acp", "acp", "copilot"]
    assert [session.cli for session in model.sessions] == ["copilot", "vibe", "gemini", "copilot"]
    assert project.champion["round"] == 1


def test_a_role_with_no_tools_can_call_its_mcp_server(use_cli, model, project):
    use_cli("gemini")
    trusting = {"env": {"GEMINI_CLI_TRUST_WORKSPACE": "true"}}  # Or it starts no MCP server.
    model.play([Mcp("lab", "ping")])

    run_session(Bridged("gemini"), project.root, harness=trusting, access="none", mcp=[LAB])

    assert "pong for tester" in model.sessions[0].heard[0]


def test_the_doctor_finds_a_missing_login_and_says_what_relay_cannot_do(use_cli, model, project, monkeypatch):
    monkeypatch.delenv(use_cli("vibe-acp").key_variable)
    configure(project, Bridged("vibe-acp"))

    checks = doctor(project)

    assert (checks["cli-login"]["status"], checks["cli-flags"]["status"]) == ("fail", "pass"), checks
    assert checks["cli-memory"]["status"] == "warn" and "cannot switch" in checks["cli-memory"]["detail"]
    assert model.requests == []
