"""The doctor's checks of the real CLIs. Each test breaks the real condition."""

import json
import os
from pathlib import Path

import pytest

from relay.supervisor.harness.registry import CLIS
from tests.harnesses.runs import configure, doctor
from tests.support import CODING_CLIS


def wrapper(project, script):
    project.write({"../wrapper": f"#!/bin/bash\n{script}\n"})
    return [str(project.root.parent / "wrapper")]


def assert_reported(check, status, detail, fix):
    assert check["status"] == status and detail in check["detail"] and fix in check["fix"], check


def test_the_adapters_name_the_versions_that_are_tested():
    pinned = json.loads(Path(__file__).with_name("package.json").read_text())["dependencies"]

    assert {CLIS[name].FACTS.package: CLIS[name].FACTS.version for name in CODING_CLIS} == pinned


def test_a_sound_set_up_passes_without_a_model_request(cli, model, project):
    configure(project, cli)
    before = project.git("status", "--porcelain", "--ignored")

    checks = doctor(project)

    unproven = {"cli-hooks-loaded": "skip"} if cli.name in ("codex", "copilot") else {}
    assert {name: check["status"] for name, check in checks.items() if check["status"] != "pass"} == unproven, checks
    assert cli.key_variable in checks["cli-billing"]["detail"] or cli.name == "opencode"
    assert os.environ[cli.key_variable] not in json.dumps(checks)
    assert model.requests == []
    assert project.git("status", "--porcelain", "--ignored") == before


def test_an_unknown_flag_keeps_a_run_from_starting(cli, model, project):
    configure(project, cli, {"args": ["--no-such-flag"]})

    output = project.relay("run", code=3).output

    assert "cli-flags" in output and "Correct harness.args" in output
    assert (model.requests, project.sessions) == ([], [])


def test_a_stray_word_in_the_arguments_does_not_become_a_prompt(cli, model, project):
    configure(project, cli, {"args": ["hello"]})

    doctor(project)

    assert model.requests == []


def test_a_missing_login(cli, project, monkeypatch):
    configure(project, cli, {"model": "anthropic/claude-sonnet-4-5"} if cli.name == "opencode" else {})
    monkeypatch.delenv(cli.key_variable)
    monkeypatch.delenv("COPILOT_OFFLINE", raising=False)  # With it, Copilot would not look for a login.

    checks = doctor(project)

    assert_reported(checks["cli-login"], "fail", "no login", f"Run `{cli.name}")
    assert checks["cli-flags"]["status"] == "pass"


def test_the_judges_and_the_fallbacks_clis_are_checked_too(use_cli, project):
    configure(project, use_cli("claude"), {"fallback": ["grok"]}, judge={"mode": "panel", "harness": "codex"})

    found = doctor(project)["cli-found"]

    assert_reported(found, "fail", "grok: the program grok", "npm install -g @xai-official/grok")
    assert_reported(found, "fail", "codex: the program codex", "npm install -g @openai/codex")


def test_another_version(use_cli, project):
    command = wrapper(project, '[ "$1" = --version ] && exec echo 1.2.3\nexec claude "$@"')
    configure(project, use_cli("claude"), {"command": command})

    checks = doctor(project)

    assert_reported(checks["cli-version"], "warn", "version 1.2.3", "@anthropic-ai/claude-code@2.")
    assert checks["cli-hooks-loaded"]["status"] == "pass"


SPOILT = {
    "claude-arguments": (
        {"model": "grok-4.6", "args": ["--permission-mode", "plan", "--settings", "{}"]},
        ("cli-config", "one of grok's", 'harness.name to "grok"'),
        ("cli-permissions", "shell", "Remove plan mode"),
        ("cli-hooks-registered", "--settings", "Remove --settings"),
    ),
    "claude-foreign-flag": ({"args": ["--always-approve"]}, ("cli-config", "a flag of grok", "Remove it")),
    "grok-model-and-sandbox": (
        {"model": "Opus", "env": {"GROK_SANDBOX": "workspace"}},
        ("cli-config", "one of claude's", 'harness.name to "claude"'),
        ("cli-permissions", "workspace sandbox", "GROK_SANDBOX"),
    ),
    "grok-shell": ({"args": ["--disallowed-tools", "run_terminal_cmd"]}, ("cli-permissions", "shell", "Remove")),
    "opencode-model": ({"model": "sonnet"}, ("cli-config", "names no provider", "opencode models")),
    "codex-arguments": (
        {"args": ["--ephemeral", "--enable", "memories", "-s", "workspace-write", "--disable", "hooks"]},
        ("cli-config", "its spend", "Remove it"),
        ("cli-memory", "memories", "Remove"),
        ("cli-permissions", "workspace-write", "Remove --sandbox"),
        ("cli-hook-policy", "hooks", "Remove"),
    ),
    "copilot-arguments": (
        {"args": ["--enable-memory", "--plan", "-p", "hello"]},
        ("cli-memory", "memory on", "Remove --enable-memory"),
        ("cli-permissions", "shell", "Remove plan mode"),
        ("cli-flags", "a prompt of its own", "harness.args"),
    ),
}


@pytest.mark.parametrize("case", SPOILT)
def test_a_harness_section_that_would_spoil_the_run(use_cli, model, project, case):
    harness, *findings = SPOILT[case]
    configure(project, use_cli(case.partition("-")[0]), harness)

    checks = doctor(project)

    for check, detail, fix in findings:
        assert_reported(checks[check], "fail", detail, fix)
    assert model.requests == []


@pytest.mark.parametrize(
    ("name", "path", "content", "check", "fix"),
    [
        ("claude", "~/.claude/settings.json", '{"permissions": {"deny": ["Bash"]}}', "cli-permissions", "Remove"),
        ("claude", ".claude/settings.json", '{"permissions": {"ask": ["Bash(relay:*)"]}}', "cli-permissions", "rule"),
        ("grok", "~/.grok/requirements.toml", "allow_managed_hooks_only = true", "cli-hook-policy", "Ask"),
        ("gemini", ".gemini/settings.json", '{"hooksConfig": {"enabled": false}}', "cli-hook-policy", "hooksConfig"),
        ("gemini", ".gemini/settings.json", '{"tools": {"sandbox": true}}', "cli-permissions", "GEMINI_SANDBOX"),
        ("opencode", "~/.opencode/opencode.json", '{"permission": {"bash": "deny"}}', "cli-permissions", "bash"),
    ],
)
def test_settings_that_would_spoil_the_run(use_cli, project, name, path, content, check, fix):
    configure(project, use_cli(name))
    project.write({os.path.expanduser(path): content})

    assert_reported(doctor(project)[check], "fail", f"{name}: ", fix)


def test_memory_that_a_wrapper_turns_back_on(use_cli, project):
    command = wrapper(project, 'unset GROK_MEMORY\nexec grok "${@/#--no-memory/--no-plan}"')
    configure(project, use_cli("grok"), {"command": command})

    assert_reported(doctor(project)["cli-memory"], "fail", "memory stays on", "--no-memory")


def test_hooks_that_a_wrapper_turns_off(use_cli, project):
    configure(project, use_cli("claude"), {"command": wrapper(project, 'exec claude "$@" --bare')})

    assert_reported(doctor(project)["cli-hooks-loaded"], "fail", "no guard and no gate", "harness.command")


def test_a_harmful_variable_is_named_and_does_no_harm(use_cli, project):
    configure(project, use_cli("claude"))

    checks = doctor(project, {"CLAUDE_CODE_SIMPLE": "1", "CLAUDE_CODE_SAFE_MODE": "1"})

    assert_reported(checks["cli-variables"], "warn", "CLAUDE_CODE_SIMPLE", "Unset CLAUDE_CODE_SAFE_MODE")
    assert checks["cli-hooks-loaded"]["status"] == "pass"


def test_a_key_that_outranks_a_subscription(use_cli, project):
    configure(project, use_cli("claude"))

    billing = doctor(project, {"CLAUDE_CODE_OAUTH_TOKEN": "a-dummy-subscription-token"})["cli-billing"]

    assert_reported(billing, "warn", "ANTHROPIC_API_KEY is set; it outranks CLAUDE_CODE_OAUTH_TOKEN", "Unset")
    assert "dummy" not in billing["detail"]


@pytest.mark.skipif(os.geteuid() != 0, reason="Claude Code refuses this flag only to root.")
def test_a_flag_that_is_refused_to_root(use_cli, project):
    configure(project, use_cli("claude"), {"args": ["--dangerously-skip-permissions"]})

    assert_reported(doctor(project)["cli-flags"], "fail", "root", "harness.args")
