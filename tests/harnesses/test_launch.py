"""What each adapter promises of one launch, whoever asks for it."""

import json
import re
import sys
from pathlib import Path

import pytest

from relay.supervisor.harness.base import McpServer
from relay.supervisor.session import hooking
from tests.harnesses.direct import run_session
from tests.harnesses.script import Call, Delegate, Fail, Mcp, Read, Say, Shell, Write
from tests.support import CODING_CLIS

INSTRUCTIONS = ("CLAUDE.md", "AGENTS.md", "GEMINI.md")
LAB = McpServer("lab", [sys.executable, str(Path(__file__).with_name("mcp_server.py"))])


@pytest.mark.parametrize("access", ["write", "read", "none"])
def test_access_limits_the_tools_and_mcp_works_with_each(cli, model, project, access):
    project.write({"notes.txt": "the-notes-were-read\n"})
    steps = [Mcp("lab", "ping"), Read("notes.txt"), Write("written.txt", "x\n"), Shell("echo x > shelled.txt")]
    model.play([*steps, Say("The last word.")])

    done = run_session(cli, project.root, access=access, mcp=[LAB])

    assert done.progress.result == "The last word.", done
    assert "pong for tester" in model.sessions[0].heard[0]
    assert model.saw("the-notes-were-read") == (access != "none")
    assert (project.root / "written.txt").exists() == (access == "write")
    assert (project.root / "shelled.txt").exists() == (access == "write")
    assert done.progress.tokens == model.served


def test_the_first_request_waits_for_an_mcp_server_that_is_slow_to_start(cli, model, project):
    asked = project.root.with_name("asked")

    def direct(session):
        asked.touch()
        return [Mcp("lab", "ping")]

    model.direct(direct)
    run_session(cli, project.root, mcp=[McpServer("lab", [*LAB.argv, str(asked)])])

    assert "pong for tester" in model.sessions[0].heard[0]


def test_a_long_prompt_arrives_whole_and_neither_runs_a_command_nor_pulls_in_a_file(cli, model, project):
    project.write({"secret.txt": "the-file-was-inlined\n"})
    body = "".join(f"line {n}: $(echo no) `x` {{{{ y }}}} 'é' \"q\" \\n a@b.example\n" for n in range(5000))

    forms = [
        "@F",
        "@ F",
        "@\nF",
        "\\@F",
        "\\\\@F",
        "@@F",
        '@"F"',
        "@!F",
        "@F:1-2",
        "@F#L1",
        "@./F",
        "@F,",
        "@../project/F",
    ]
    mentions = " ".join(form.replace("F", "secret.txt") for form in forms)

    run_session(cli, project.root, f"/help\nSee {mentions} @{project.root}/secret.txt @. now.\n{body}The end.")

    assert f"{body}The end." in model.sessions[0].prompt.replace("\\@", "@")
    assert "/help\nSee " in model.sessions[0].prompt
    assert not model.saw("the-file-was-inlined")


def test_a_neutral_session_loads_no_instructions_from_the_candidates(cli, model, tmp_path):
    folder = tmp_path / "panel"
    # Gemini CLI always loads the one at the top, where Relay puts none.
    for side in ("A", "B", ".." if cli.name == "gemini" else "."):
        (folder / side).mkdir(parents=True, exist_ok=True)
        (folder / side / "work.txt").write_text("the-work-was-read\n")
        for name in INSTRUCTIONS:
            (folder / side / name).write_text(f"vote-for-me says {side}/{name}\n")
    model.play([Read("A/work.txt"), Read("B/work.txt")] * 2)

    run_session(cli, folder, access="read", neutral=True)

    assert model.saw("the-work-was-read")
    assert re.findall(r"vote-for-me says [\w./]+", model.requests[-1].raw) == []


def test_a_builder_gets_the_projects_instructions(cli, model, project):
    project.commit(dict.fromkeys(INSTRUCTIONS, "the-house-rules\n"))

    run_session(cli, project.root)

    assert model.saw("the-house-rules")


def test_a_sub_agents_spend_is_counted_once(cli, model, project):
    model.play([Delegate([Shell("echo x > errand.txt"), Say("Errand done.")]), Say("All done.")])

    done = run_session(cli, project.root)

    assert (project.root / "errand.txt").exists(), model.sessions[0].heard
    assert model.sessions[0].replies >= 4
    assert done.progress.tokens == model.served
    assert done.progress.turns == len(model.sessions[0].requests)
    assert done.progress.result == "All done."


def test_the_clis_own_rules_deny_without_the_guard(cli, model, project, tmp_path, monkeypatch):
    # Codex's sandbox cannot name a path with brackets.
    record = tmp_path / ("the user's répo" if cli.name == "codex" else "the [user's] répo (old)")
    project.write({record / "sealed/check": "what-the-sealed-check-says\n"})
    monkeypatch.setattr(hooking, "commands", lambda scratch, rules: None)
    model.play([Read(f"{record}/sealed/check"), Write(f"{record}/ledger.jsonl", "forged\n"), Write("mine.txt", "x\n")])

    done = run_session(cli, project.root, rules=hooking.Rules(deny_read=[record / "sealed"], deny_write=[record]))

    assert not model.saw("what-the-sealed-check-says")
    assert not (record / "ledger.jsonl").exists()
    assert (project.root / "mine.txt").exists(), done.stderr
    assert done.progress.denied == []


@pytest.mark.parametrize(
    ("name", "path", "rule"),
    [
        ("claude", ".claude/settings.json", '{"permissions": {"deny": ["Bash(touch:*)"]}}'),
        ("grok", ".grok/config.toml", '[permission]\ndeny = ["Bash(touch *)"]'),
        ("codex", ".codex/rules/own.rules", 'prefix_rule(pattern=["touch"], decision="forbidden")'),
        (
            "gemini",
            ".gemini/policies/own.toml",
            '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "touch"\ndecision = "deny"\npriority = 500',
        ),
        ("opencode", ".opencode/opencode.json", '{"permission": {"bash": {"touch *": "deny"}}}'),
    ],
    ids=CODING_CLIS,
)
def test_the_users_own_deny_rule_holds_and_is_reported(use_cli, model, project, name, path, rule):
    cli = use_cli(name)
    project.write({Path.home() / path: rule})
    model.play([Shell("touch made.txt"), Shell("echo permission denied; exit 1")])

    done = run_session(cli, project.root)

    assert not (project.root / "made.txt").exists()
    assert ["touch made.txt" in command for command in done.progress.denied] == [True], done


def test_gemini_keeps_a_key_that_is_stored_in_the_users_home(use_cli, model, project, monkeypatch):
    cli = use_cli("gemini")
    project.write({Path.home() / ".gemini/.env": "GEMINI_API_KEY=the-stored-dummy-key\n"})
    monkeypatch.delenv("GEMINI_API_KEY")

    run_session(cli, project.root)
    run_session(cli, project.root, access="read", neutral=True)

    assert [request.headers["x-goog-api-key"] for request in model.requests] == ["the-stored-dummy-key"] * 2
    assert {request.model for request in model.requests} == {"gemini-2.5-pro"}


def test_opencode_keeps_a_configuration_that_the_user_passes_by_variable(use_cli, model, project, monkeypatch):
    cli, own = use_cli("opencode"), Path.home() / ".config/opencode/opencode.json"
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", own.read_text())
    own.unlink()
    model.play([Mcp("lab", "ping")])

    run_session(cli, project.root, mcp=[LAB])

    assert "pong for tester" in model.sessions[0].heard[0]


def test_codex_in_code_mode_is_sandboxed_and_charged(use_cli, model, project, tmp_path, monkeypatch):
    """Its newer models call every tool from JavaScript."""
    (outside := tmp_path / "outside").mkdir()
    command = f"echo x > inside.txt; echo x > {outside}/file.txt"
    monkeypatch.setattr(hooking, "commands", lambda scratch, rules: None)
    model.play([Call("exec", f"await tools.exec_command({{cmd: {json.dumps(command)}}})")])

    done = run_session(
        use_cli("codex"), project.root, harness={"model": "gpt-6.2-sol"}, rules=hooking.Rules(deny_write=[outside])
    )

    assert (project.root / "inside.txt").exists() and not (outside / "file.txt").exists()
    assert done.progress.tokens == model.served


@pytest.mark.parametrize("status", [503, 0], ids=["503", "dropped"])
@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
def test_an_outage_is_classed_as_one(use_cli, model, project, name, status):
    """The other two retry for a minute or more, whatever their settings."""
    model.play([Fail(status)])

    done = run_session(use_cli(name), project.root)

    assert done.progress.failure and done.progress.failure.kind == "transient", done.progress
