"""The bridge against an agent that misbehaves on request. tests/harnesses/test_acp.py has real ones."""

import json
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

from relay.hooks.gate import MAX_REFUSALS
from relay.supervisor.harness.adapters import acp
from relay.supervisor.harness.base import McpServer, Tokens
from relay.supervisor.session import hooking
from tests.harnesses.direct import run_session
from tests.supervisor.harness.captured import replay
from tests.supervisor.harness.test_usage import charged

AGENT = [sys.executable, str(Path(__file__).with_name("acp_agent.py"))]
EDIT = {"kind": "edit", "title": "Edit", "locations": [{"path": "mine.txt"}]}
READ = {"kind": "read", "title": "Read", "locations": [{"path": "mine.txt"}]}


@dataclass
class Agent:
    fault: str = ""

    def harness(self, **more):
        return {"name": "acp", "command": [*AGENT, self.fault], **more}


def shell(command):
    return {"kind": "execute", "title": "Run", "rawInput": {"command": command}}


def allowed(done):
    return [{"allow_once": True, "reject_once": False}[answer] for answer in json.loads(done.progress.result)]


def test_a_builders_requests_are_answered_by_the_guard(tmp_path):
    (work := tmp_path / "work").mkdir()
    sealed, record = tmp_path / "sealed", tmp_path / "record"
    rules = hooking.Rules(deny_read=[sealed], deny_write=[record], protect=["bench.py"])
    barred = [
        shell(f"cat {sealed}/check"),
        {"kind": "execute", "title": f"rm -r {record}"},
        READ | {"locations": [{"path": f"{sealed}/check"}]},
        {"kind": "edit", "content": [{"type": "diff", "path": "bench.py"}]},
        {"kind": "edit", "rawInput": {"command": "create", "path": f"{record}/ledger"}},
    ]

    done = run_session(
        Agent("banner"), work, json.dumps([*barred, shell("make"), EDIT]), {"model": "large"}, rules=rules
    )

    assert allowed(done) == [False] * len(barred) + [True, True]
    assert done.progress.model == "large"
    assert done.progress.warnings == ["the agent printed a line that is not protocol: Welcome to the agent!"]


@pytest.mark.parametrize("access", ["read", "none"])
def test_other_roles_get_no_writes(tmp_path, access):
    calls = [READ, {"kind": "other", "title": "lab-ping"}, EDIT, shell("lab"), {"kind": "other", "title": "deploy"}]

    done = run_session(Agent(), tmp_path, json.dumps(calls), access=access, mcp=[McpServer("lab", ["true"])])

    assert allowed(done) == [access == "read", True, False, False, False]


@pytest.mark.parametrize(
    ("call", "is_void"), [(EDIT, True), (shell("date > x"), True), (shell("ls 2>/dev/null"), False)]
)
def test_a_judge_that_writes_without_asking_has_no_verdict(tmp_path, call, is_void):
    progress = run_session(Agent("never-asks"), tmp_path, json.dumps([call]), access="read").progress

    assert (not progress.result, "without asking" in progress.error) == (is_void, is_void)


def test_a_builder_that_breaks_a_rule_without_asking_is_reported(tmp_path):
    done = run_session(Agent("never-asks"), tmp_path, json.dumps([EDIT]), rules=hooking.Rules(protect=["mine.txt"]))

    [warning] = done.progress.warnings
    assert "without asking" in warning and "mine.txt is protected" in warning


@pytest.mark.parametrize(
    ("fault", "harness", "words"),
    [
        ("crashes", {}, ["exited 1 before it answered session/prompt", "out of memory"]),
        ("silent", {}, ["did not answer initialize", "harness.command"]),
        ("flood", {}, ["does not keep to the protocol", '"Welcome to the agent!"']),
        ("future", {}, ["version 7 of the protocol"]),
        ("", {"model": "unheard-of"}, ["no such model"]),
        ("", {"command": ["/no/such/agent"]}, ["/no/such/agent could not start"]),
    ],
)
def test_an_agent_that_cannot_work_ends_in_a_clear_error(tmp_path, monkeypatch, fault, harness, words):
    if fault == "silent":
        monkeypatch.setattr(acp, "BridgeJob", partial(acp.BridgeJob, answer_seconds=0.1))

    done = run_session(Agent(fault), tmp_path, harness=harness)

    assert (done.returncode, done.progress.failure) == (1, None) and b"Traceback" not in done.stderr
    assert all(word in done.progress.error for word in words), done.progress.error


def test_a_run_prompts_again_a_bounded_number_of_times_and_a_silent_spender_is_not_free(project):
    project.relay("init", "--goal", "Go.", "--harness", "acp", "--command", " ".join(AGENT), "--judge", "checks")
    assert "sandbox" not in json.loads(project.read("relay.json"))
    project.edit_config(checks=["true"], judge={"stop_when_passing": False})

    checks = {one["id"]: one for one in json.loads(project.relay("doctor", "--json").stdout)["checks"]}
    project.relay("run", "--once", code=None)

    assert checks["caps"]["status"] == "warn" and "caps.rounds and caps.hours hold" in checks["caps"]["detail"]
    project.edit_config(caps={"hours": 1})
    assert "acp:" not in project.relay("doctor", "caps").stdout
    [line] = project.sessions
    assert (line["gate"], line["turns"]) == ("gave_way", MAX_REFUSALS + 1)
    assert line["spend_basis"] == "estimated" and 0 < line["tokens"]["total"] < 150_000


def test_a_missing_login_is_one(tmp_path):
    assert run_session(Agent("logged-out"), tmp_path).progress.failure.kind == "auth"


def turns(agent, *usages):
    names = [f"{name}Tokens" for name in ("input", "output", "thought", "cachedRead", "total")]
    yield {"type": "agent", "name": agent}
    for usage in usages:
        yield from ({"type": "prompt"}, {"type": "text", "text": "Done."})
        yield {"type": "turn", "stopReason": "end_turn", "usage": usage and dict(zip(names, usage, strict=True))}


@pytest.mark.parametrize(
    ("agent", "usages", "tokens", "basis"),
    [
        ("running totals", [(100, 7, 2, 40, 107), (300, 21, 6, 120, 321)], Tokens(180, 21, 120), "reported"),
        (
            "each prompt alone",
            [(300, 20, 0, 0, 320), (100, 5, 0, 0, 105), (200, 9, 0, 0, 209)],
            Tokens(600, 34),
            "reported",
        ),
        ("buckets apart", [(60, 5, 2, 40, 107)], Tokens(60, 7, 40), "reported"),
        ("gemini-cli", [(100, 5, 2, 40, 105), (200, 10, 4, 80, 210)], Tokens(180, 21, 120), "reported"),
        ("OpenCode", [(60, 5, 2, 40, 107)], Tokens(1060, 7, 40), "estimated"),
        ("silent at the end", [(100, 7, 0, 0, 107), None], Tokens(1100, 7), "estimated"),
        ("absurd", [(-1, "many", 0, 0, 1e14)], Tokens(1000), "estimated"),
    ],
)
def test_each_way_of_counting_tokens(tmp_path, agent, usages, tokens, basis):
    line = charged("acp", replay("acp", turns(agent, *usages)), tmp_path)

    assert (line.tokens.total, line.tokens.output, line.spend_basis) == (tokens.total, tokens.output, basis)


@pytest.mark.parametrize(("amount", "currency", "usd"), [(0.5, "USD", 0.5), (0, "USD", None), (9, "EUR", None)])
def test_only_a_price_in_dollars_is_a_cost_and_tokens_are_then_estimated(tmp_path, amount, currency, usd):
    stream = [{"type": "usage", "cost": {"amount": amount, "currency": currency}}, *turns("any", None)]

    line = charged("acp", replay("acp", stream), tmp_path)

    assert (line.cost_usd, line.tokens.total, line.spend_basis) == (usd, 1000, "estimated")


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ({"code": -31001, "message": "Rate limit exceeded for mistral (model: m)."}, "rate_limit"),
        ({"code": 401, "message": "Request had no valid credentials."}, "auth"),
        ({"code": -32603, "message": "Failed to get a response; Last error: 503 busy"}, "transient"),
        ({"code": -32603, "message": "Your credit balance is too low."}, "credit"),
        ({"code": -32000, "message": "Line 429 of the settings is wrong."}, None),
    ],
)
def test_an_agents_error_gets_its_class_and_a_models_words_get_none(error, kind):
    failed = replay("acp", [{"type": "error", **error}], 1)
    quoted = replay("acp", [{"type": "text", "text": f"Error: {error['message']}"}])

    assert (failed.failure and failed.failure.kind, quoted.failure, quoted.error) == (kind, None, "")
