"""What the real services answer when they refuse, replayed through the real CLIs."""

import json
import signal
import time
from pathlib import Path

import pytest

from tests.harnesses.direct import run_session
from tests.harnesses.runs import configure, submit
from tests.harnesses.script import Fail, Say

RESET = int(time.time()) + 5 * 3600
MONTHLY_LIMIT = "You have reached your specified API usage limits. You will regain access on 2031-03-01 at 00:00 UTC."
PER_MINUTE = "Rate limit reached for gpt-5.5 on tokens per min (TPM): Limit 500, Used 480. Please try again in 42s."
NO_ALLOWANCE = "You exceeded your current quota. Quota exceeded for metric: free_tier_requests, limit: 0, model: pro"
REJECTED = {"anthropic-ratelimit-unified-status": "rejected"}


def anthropic(status, kind, message, headers=None, **more):
    return Fail(
        status, body={"type": "error", "error": {"type": kind, "message": message, **more}}, headers=headers or {}
    )


def google(status, message):
    return Fail(status, body={"error": {"code": status, "message": message}})


def streamed(event):
    return Fail(200, body=f"data: {json.dumps(event)}\n\n")


def workspace_limit(kind):
    window = {"used-percent": "100", "window-minutes": "300", "reset-at": str(RESET)}
    headers = {f"x-codex-primary-{name}": value for name, value in window.items()}
    body = {"error": {"type": "usage_limit_reached", "plan_type": "business", "resets_at": RESET}}
    return Fail(429, body=body, headers=headers | {"x-codex-rate-limit-reached-type": kind})


GROK_WEEKLY = Fail(402, body={"error": "Grok Build usage balance exhausted"})
SPEND_CAP = workspace_limit("workspace_member_usage_limit_reached")
TOO_FAST = {"type": "response.failed", "response": {"error": {"code": "rate_limit_exceeded", "message": PER_MINUTE}}}
PORTAL = Fail(200, body="<html>Sign in to the hotel's Wi-Fi</html>", headers={"content-type": "text/html"})
WITH_A_KEY = {
    "grok-weekly-limit": (GROK_WEEKLY, "rate_limit", "usage balance exhausted"),
    "codex-spend-cap": (SPEND_CAP, "credit", "spend cap"),
    "codex-per-minute": (streamed(TOO_FAST), "rate_limit", "tokens per min"),
    "claude-spend-limit": (anthropic(400, "invalid_request_error", MONTHLY_LIMIT), "credit", "regain access"),
    "claude-portal": (PORTAL, "transient", "proxy"),
    "opencode-spend-limit": (Fail(400, body={"error": {"message": MONTHLY_LIMIT}}), "credit", "regain access"),
    "gemini-spend-cap": (google(429, "Your project has exceeded its monthly spending cap."), "credit", "spending cap"),
    "gemini-no-allowance": (google(429, NO_ALLOWANCE), "credit", "limit: 0"),
    "gemini-expired-key": (google(400, "API key expired. Please renew the API key."), "auth", "expired"),
}


@pytest.fixture(autouse=True)
def _no_other_host(model, monkeypatch):
    """A CLI with a login also calls its vendor. Those calls go to the scripted model, which refuses them."""
    monkeypatch.setenv("HTTPS_PROXY", model.url)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("METADATA_SERVER_DETECTION", "none")


@pytest.fixture
def subscriber(use_cli, monkeypatch):
    cli = use_cli("claude")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "dummy-login-for-the-scripted-model")
    return cli


def assert_refused(done, kind, words):
    failure = done.progress.failure
    assert failure and (failure.kind, words in failure.detail) == (kind, True), (done.progress, done.stderr[-2000:])


@pytest.mark.parametrize("case", WITH_A_KEY)
def test_a_refusal_gets_its_class_and_keeps_its_words(case, use_cli, model, project):
    answer, kind, words = WITH_A_KEY[case]
    model.direct(lambda session: [answer])

    assert_refused(run_session(use_cli(case.partition("-")[0]), project.root), kind, words)


def test_a_codex_workspace_without_credits_waits_for_the_reset_that_its_message_leaves_out(use_cli, model, project):
    model.play([workspace_limit("workspace_member_credits_depleted")])

    done = run_session(use_cli("codex"), project.root)

    assert_refused(done, "rate_limit", "out of credits")
    assert done.progress.failure.resets_at == RESET


@pytest.mark.parametrize(
    ("message", "more"),
    [
        ("Usage credits are required for long context requests.", {}),
        ("This model is not part of your plan.", {"details": {"error_code": "credits_required"}}),
    ],
    ids=["long-context", "model"],
)
def test_what_a_claude_subscription_does_not_include_is_not_waited_for(subscriber, model, project, message, more):
    model.direct(lambda session: [anthropic(429, "rate_limit_error", message, **more)])

    assert_refused(run_session(subscriber, project.root), "credit", "")


def test_a_claude_subscription_states_when_its_limit_ends(subscriber, model, project):
    headers = REJECTED | {"anthropic-ratelimit-unified-reset": str(RESET)}
    headers["anthropic-ratelimit-unified-representative-claim"] = "five_hour"
    model.direct(lambda session: [anthropic(429, "rate_limit_error", "Limit reached.", headers)])

    done = run_session(subscriber, project.root)

    assert_refused(done, "rate_limit", "limit")
    assert done.progress.failure.resets_at == RESET


def test_claudes_paid_overage_is_seen_while_requests_are_still_allowed(subscriber, model, project):
    facts = {"status": "allowed", "reset": str(RESET), "overage-status": "allowed", "overage-in-use": "true"}
    model.play([Say(headers={f"anthropic-ratelimit-unified-{name}": value for name, value in facts.items()})])

    progress = run_session(subscriber, project.root).progress

    assert progress.overage and (progress.failure, progress.overage.resets_at) == (None, RESET), progress


def test_a_lapsed_bedrock_sign_in_is_a_login(use_cli, model, project, monkeypatch):
    cli = use_cli("claude")
    profile = {"start_url": f"{model.url}/start", "region": "us-east-1", "account_id": "1" * 12, "role_name": "dev"}
    lines = "".join(f"sso_{name} = {value}\n" for name, value in profile.items())
    project.write({Path.home() / ".aws/config": f"[profile work]\n{lines}"})
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    env = {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_PROFILE": "work", "AWS_REGION": "us-east-1"}
    env |= dict.fromkeys(("ANTHROPIC_BEDROCK_BASE_URL", "AWS_ENDPOINT_URL"), model.url)

    assert_refused(run_session(cli, project.root, harness={"env": env}), "auth", "SSO")


def test_a_reply_that_gemini_blocks_is_an_empty_session_with_its_reason(use_cli, model, project):
    configure(project, use_cli("gemini"))
    usage = {"promptTokenCount": 900, "totalTokenCount": 900}
    model.direct(lambda session: [streamed({"candidates": [{"finishReason": "SAFETY"}], "usageMetadata": usage})])

    output = project.relay("run", "--once", code=None).output

    [line] = project.sessions
    assert (line["failure"], line["worked"]) == (None, False)
    assert "safety settings" in output and "safety settings" in project.read("gauntlet/relay/STATUS.md")
    assert "hook" not in " ".join(line["warnings"]) + project.relay("status", "--report").stdout


def test_geminis_google_login_is_not_blamed_for_a_network_that_went_down(use_cli, model, project):
    configure(project, use_cli("gemini"), caps={"rounds": 2})
    login = {"access_token": "dummy", "refresh_token": "dummy", "expiry_date": 1}
    settings = {"security": {"auth": {"selectedType": "oauth-personal"}}, "privacy": {"usageStatisticsEnabled": False}}

    def work_with_a_key_then_change_to_a_login(session):
        yield submit(50)
        home = Path.home() / ".gemini"
        project.write({home / "oauth_creds.json": json.dumps(login), home / "settings.json": json.dumps(settings)})

    model.direct(work_with_a_key_then_change_to_a_login)
    run = project.start("run")
    waited = next((line for line in run.stdout if "Waiting for" in line), "")
    run.send_signal(signal.SIGINT)

    assert run.wait() == 130 and "outage" in waited
    assert (project.sessions[1]["exit_code"], project.sessions[1]["failure"]) == (41, "transient")


def test_a_spend_cap_and_a_weekly_limit_each_pass_the_work_on(use_cli, model, project):
    fallback = [use_cli("grok").harness(), use_cli("claude").harness()]
    configure(project, use_cli("codex"), {"fallback": fallback}, caps={"rounds": 1}, session={"backoff_seconds": 600})
    model.play([SPEND_CAP], [GROK_WEEKLY], [submit(50)])

    output = project.relay("run").output

    assert [line["failure"] for line in project.sessions] == ["credit", "rate_limit", None]
    assert "spend cap" in output and "usage balance exhausted" in output and project.champion["round"] == 1
