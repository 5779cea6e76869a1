"""Each reader on what its CLI really printed."""

import json
import time
from datetime import datetime
from pathlib import Path

import pytest

from relay.supervisor.harness.base import Tokens
from tests.supervisor.harness.captured import CAPTURES, SESSION_ID, events, put, replay

REPLY = {"claude": Tokens(1000, 100, 3000, 200), "grok": Tokens(600, 50, 400)}
"""What the model charged for each reply when the captures were made."""
CODEX_THREAD = "01a2ac3c-bdca-7a63-b8be-f8fc3ca34f15"
CODEX_LOG = f".codex/sessions/2026/12/25/rollout-2026-12-25T08-06-31-{CODEX_THREAD}.jsonl"


def replies(cli, count):
    return sum([REPLY.get(cli, Tokens(600, 70, 400))] * count, Tokens())


def own_log(cli):
    return (CAPTURES / cli / "sigterm.log.jsonl").read_text()


@pytest.mark.parametrize(
    ("cli", "capture", "count", "usd", "is_final"),
    [
        ("claude", "success", 3, 0.0228, True),
        ("claude", "budget", 3, 0.0228, True),
        ("claude", "sigint", 3, 0.0228, True),
        ("claude", "http429", 1, 0.0076, True),
        ("grok", "success", 2, 0.02, True),
        ("grok", "subagent", 4, 0.04, True),
        ("grok", "subagent-background", 3, None, False),
        ("grok", "cost-absent", 2, None, True),
        ("grok", "cost-partial", 2, None, True),
        ("grok", "sigterm", 3, None, False),
        ("codex", "success", 2, None, True),
        ("gemini", "success", 2, None, True),
        ("gemini", "hooks-blocking", 6, None, True),
        ("opencode", "success", 2, 0.00268, True),
    ],
)
def test_spend(cli, capture, count, usd, is_final):
    progress = replay(cli, capture)

    assert (progress.tokens, progress.spend_is_final) == (replies(cli, count), is_final)
    assert progress.cost_usd == pytest.approx(usd)


@pytest.mark.parametrize("capture", ["subagent", "bg_finishes"])
def test_claude_is_charged_its_last_account_of_all_models(capture):
    last = [event for event in events("claude", capture) if event["type"] == "result"][-1]

    progress = replay("claude", capture)

    assert progress.cost_usd == last["total_cost_usd"]
    assert progress.tokens.input == sum(model["inputTokens"] for model in last["modelUsage"].values())
    assert progress.tokens.input > last["usage"]["input_tokens"]


@pytest.mark.parametrize(
    ("cli", "capture", "exit_code", "kind"),
    [
        ("claude", "http429", 1, "rate_limit"),
        ("claude", "http401", 1, "auth"),
        ("claude", "nologin", 1, "auth"),
        ("claude", "http500", 1, "transient"),
        ("claude", "credit", 1, "credit"),
        ("claude", "sigint", 0, None),
        ("grok", "http401", 1, "auth"),
        ("grok", "no-login", 1, "auth"),
        ("grok", "http402", 1, "credit"),
        ("grok", "http500", 1, "transient"),
        ("grok", "unknown-model", 1, None),
        ("codex", "http-429", 1, "rate_limit"),
        ("codex", "http-401", 1, "auth"),
        ("codex", "quota-exceeded", 1, "credit"),
        ("codex", "network-down-then-sigterm", 1, None),
        ("gemini", "http-429", 173, "rate_limit"),
        ("gemini", "daily-quota", 173, "rate_limit"),
        ("gemini", "daily-quota", None, "rate_limit"),
        ("gemini", "http-401", 145, "auth"),
        ("gemini", "turn-cap", 53, None),
        ("opencode", "http-429", 1, "rate_limit"),
        ("opencode", "http-401", 1, "auth"),
    ],
)
def test_error_classes(cli, capture, exit_code, kind):
    failure = replay(cli, capture, exit_code).failure

    assert (failure and failure.kind) == kind


def test_a_429_of_grok_is_known_by_its_failure_hook():
    put("scratch/failure.json", '{"error": "rate_limit"}')

    assert replay("grok", "http429", 1).failure.kind == "rate_limit"


def test_an_error_of_no_known_class_becomes_a_warning():
    assert "unknown model id" in replay("grok", "unknown-model", 1).warnings[0]


@pytest.mark.parametrize("cli", ["claude", "grok", "codex", "gemini", "opencode"])
def test_what_the_model_says_is_its_result_and_never_an_error(cli):
    words = "You've hit your usage limit. Unauthorized (401), status 429, rate_limit. Quota exceeded."
    text = json.dumps(events(cli, "success")).replace('"Done."', json.dumps(words)).replace('"done"', json.dumps(words))

    progress = replay(cli, json.loads(text), stderr=words)

    assert (progress.result, progress.failure) == (words, None)


@pytest.mark.parametrize(("cli", "capture"), [("claude", "max_turns"), ("grok", "max-turns"), ("gemini", "turn-cap")])
def test_the_turn_cap(cli, capture):
    assert replay(cli, capture, 1).hit_max_turns
    assert not replay(cli, "success").hit_max_turns


def test_claudes_budget():
    assert replay("claude", "budget", 1).hit_budget


def test_stated_resets():
    assert replay("codex", "usage-limit-later-day", 1).failure.resets_at == datetime(2026, 12, 28, 17, 6).timestamp()
    assert replay("gemini", "usage-limit", 173).failure.resets_at == pytest.approx(time.time() + 7384, abs=300)


def test_claudes_limit_event_gives_the_reset_and_tells_of_overage():
    def limit(**info):
        return {"type": "rate_limit_event", "rate_limit_info": {"resetsAt": 1_900_000_000, **info}}

    refused = replay("claude", [limit(status="rejected"), *events("claude", "http429")], 1)
    paying = replay("claude", [limit(status="rejected", isUsingOverage=True), *events("claude", "success")])
    warned = replay("claude", [limit(status="allowed_warning"), *events("claude", "success")])

    assert (refused.failure.resets_at, refused.overage) == (1_900_000_000, None)
    assert (paying.failure, paying.overage.resets_at) == (None, 1_900_000_000)
    assert (warned.failure, warned.overage) == (None, None)


def test_codex_tells_of_paid_credits_past_its_limit():
    limits = {"primary": {"used_percent": 100.0, "resets_at": 1_900_000_000}, "credits": {"has_credits": True}}
    put(CODEX_LOG, json.dumps({"type": "event_msg", "payload": {"type": "token_count", "rate_limits": limits}}) + "\n")

    assert replay("codex", "sigterm").overage.resets_at == 1_900_000_000


def test_a_killed_claude_is_charged_what_streamed_and_better_from_its_transcript():
    streamed = replay("claude", "sigterm", 143)
    put(f".claude/projects/-project/{SESSION_ID}.jsonl", own_log("claude"))
    logged = replay("claude", "sigterm", 143)

    assert (streamed.tokens, streamed.cost_usd, streamed.spend_is_final) == (Tokens(3000, 3, 9000, 600), None, False)
    assert (logged.tokens, logged.cost_usd) == (replies("claude", 3), 0.0228)


@pytest.mark.parametrize(
    ("cli", "path"), [("codex", CODEX_LOG), ("gemini", "scratch/home/.gemini/tmp/p/chats/s.jsonl")]
)
def test_a_killed_session_is_charged_from_the_clis_own_log(cli, path):
    put(path, own_log(cli))

    progress = replay(cli, "sigterm", None)

    assert (progress.tokens, progress.turns, progress.spend_is_final) == (replies(cli, 2), 2, False)


def test_codex_counts_a_sub_agent_of_the_next_day_and_not_the_users_other_session():
    put(CODEX_LOG, own_log("codex"))
    for name, parent in (("child", CODEX_THREAD), ("other", None)):
        opening = json.dumps({"type": "session_meta", "payload": {"parent_thread_id": parent}})
        put(f".codex/sessions/2026/12/26/rollout-{name}.jsonl", f"{opening}\n{own_log('codex').replace('resp_', name)}")

    progress = replay("codex", "sigterm", 1)

    assert (progress.tokens, progress.turns) == (replies("codex", 4), 2)


def test_a_model_that_opencode_has_no_price_for_is_not_free():
    unpriced = json.dumps(events("opencode", "success")).replace("0.00134", "0")

    assert replay("opencode", json.loads(unpriced)).cost_usd is None


def test_denials_are_listed_unless_they_are_relays_own():
    write = "Write: /project/new.txt"

    assert replay("opencode", "permission-rejected").denied == ["write: /home/user/outside.txt"]
    assert write in replay("claude", "perm_default").denied
    assert write not in replay("claude", "perm_default", deny_write=[Path("/project")]).denied
    by_guard = json.dumps(events("claude", "perm_default")).replace("Claude requested", "Relay: not this")
    assert write not in replay("claude", json.loads(by_guard)).denied


def test_claude_warns_of_memory_and_of_a_broken_mcp_server():
    warnings = "\n".join(replay("claude", "mcp_broken").warnings + replay("claude", "success").warnings)

    assert "did not start" in warnings and "memory was on" in warnings
