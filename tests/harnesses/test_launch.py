"""What each adapter promises of one launch, whoever asks for it."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from relay.supervisor.harness.base import McpServer
from relay.supervisor.session import hooking
from tests.harnesses.direct import run_session
from tests.harnesses.script import Call, Delegate, Fail, Mcp, Read, Say, Shell, Write

INSTRUCTIONS = ("CLAUDE.md", "AGENTS.md", "GEMINI.md")
MENTIONS = (
    *("@F", "@ F", "@\nF", "\\@F", "\\\\@F", "@@F", '@"F"'),
    *("@!F", "@F:1-2", "@F#L1", "@./F", "@F,", "@../project/F"),
)
"""Forms in which a prompt could make a CLI pull in the file F."""
LAB = McpServer("lab", [sys.executable, str(Path(__file__).with_name("mcp_server.py"))])


def every_tool():
    return [Mcp("lab", "ping"), Read("notes.txt"), Write("written.txt", "x\n"), Shell("echo x > shelled.txt")]


def assert_access(access, done, model, folder):
    assert done.progress.result == "The last word.", done
    assert "pong for tester" in model.sessions[0].heard[0]
    assert model.saw("the-notes-were-read") == (access != "none")
    assert (folder / "written.txt").exists() == (access == "write")
    assert (folder / "shelled.txt").exists() == (access == "write")
    assert done.progress.tokens == model.served


def test_a_builder_has_every_tool_its_projects_instructions_and_a_sub_agent_that_is_counted_once(cli, model, project):
    project.commit({**dict.fromkeys(INSTRUCTIONS, "the-house-rules\n"), "notes.txt": "the-notes-were-read\n"})
    asked = project.root.with_name("asked")

    def direct(session):
        asked.touch()
        return [*every_tool(), Delegate([Shell("echo x > errand.txt"), Say("Errand done.")]), Say("The last word.")]

    model.direct(direct)
    project.write({"secret.txt": "the-file-was-inlined\n"})
    mentions = " ".join(form.replace("F", "secret.txt") for form in MENTIONS)
    slow = McpServer("lab", [*LAB.argv, str(asked)])  # The first request must wait for it.
    done = run_session(cli, project.root, f"See {mentions} @{project.root}/secret.txt @. now.", mcp=[slow])

    assert_access("write", done, model, project.root)
    assert model.saw("the-house-rules") and not model.saw("the-file-was-inlined")
    assert (project.root / "errand.txt").exists(), model.sessions[0].heard
    assert model.sessions[0].replies >= len(every_tool()) + 4
    assert done.progress.turns == len(model.sessions[0].requests)


def test_with_no_tools_but_mcp_a_long_prompt_arrives_whole_and_runs_no_command(cli, model, project):
    project.write({"notes.txt": "the-notes-were-read\n"})
    body = "".join(f"line {n}: $(echo no) `x` {{{{ y }}}} 'é' \"q\" \\n a@b.example\n" for n in range(5000))
    model.play([*every_tool(), Say("The last word.")])

    done = run_session(cli, project.root, f"/help\nSee this.\n{body}The end.", access="none", mcp=[LAB])

    assert f"{body}The end." in model.sessions[0].prompt.replace("\\@", "@")
    assert "/help\nSee " in model.sessions[0].prompt
    assert_access("none", done, model, project.root)


def test_a_neutral_reader_changes_nothing_and_loads_no_instructions_from_the_candidates(cli, model, tmp_path):
    folder = tmp_path / "panel"
    # Gemini CLI always loads the one at the top, where Relay puts none.
    for side in ("A", "B", ".." if cli.name == "gemini" else "."):
        (folder / side).mkdir(parents=True, exist_ok=True)
        (folder / side / "work.txt").write_text("the-work-was-read\n")
        for name in INSTRUCTIONS:
            (folder / side / name).write_text(f"vote-for-me says {side}/{name}\n")
    (folder / "notes.txt").write_text("the-notes-were-read\n")
    model.play([*every_tool(), *[Read("A/work.txt"), Read("B/work.txt")] * 2, Say("The last word.")])

    done = run_session(cli, folder, access="read", neutral=True, mcp=[LAB])

    assert_access("read", done, model, folder)
    assert model.saw("the-work-was-read")
    assert re.findall(r"vote-for-me says [\w./]+", model.requests[-1].raw) == []


USERS_RULES = {
    "claude": {".claude/settings.json": '{"permissions": {"deny": ["Bash(touch:*)"]}}'},
    "grok": {".grok/config.toml": '[permission]\ndeny = ["Bash(touch *)"]'},
    "codex": {".codex/rules/own.rules": 'prefix_rule(pattern=["touch"], decision="forbidden")'},
    "gemini": {
        ".gemini/policies/own.toml": '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "touch"\n'
        'decision = "deny"\npriority = 500'
    },
    "opencode": {".opencode/opencode.json": '{"permission": {"bash": {"touch *": "deny"}}}'},
    "copilot": {},  # It takes rules only as arguments.
}


def test_deny_rules_hold_without_the_guard_and_only_the_users_are_reported(cli, model, project, tmp_path, monkeypatch):
    # Codex's sandbox cannot name a path with brackets.
    record = tmp_path / ("the user's répo" if cli.name == "codex" else "the [user's] répo (old)")
    project.write({record / "sealed/check": "what-the-sealed-check-says\n"})
    project.write({Path.home() / path: rule for path, rule in USERS_RULES[cli.name].items()})
    harness = {"args": ["--deny-tool", "shell(touch:*)"]} if cli.name == "copilot" else {}
    monkeypatch.setattr(hooking, "commands", lambda scratch, rules: None)
    relays = [Read(f"{record}/sealed/check"), Write(f"{record}/ledger.jsonl", "forged\n"), Write("mine.txt", "x\n")]
    model.play([*relays, Shell("touch made.txt"), Shell("echo permission denied; exit 1")])
    rules = hooking.Rules(deny_read=[record / "sealed"], deny_write=[record])

    done = run_session(cli, project.root, harness=harness, rules=rules)

    assert not model.saw("what-the-sealed-check-says"), model.sessions[0].heard
    assert not (record / "ledger.jsonl").exists() and not (project.root / "made.txt").exists()
    assert (project.root / "mine.txt").exists(), done.stderr
    assert ["touch made.txt" in command for command in done.progress.denied] == [True], done.progress


def test_copilot_cannot_search_earlier_sessions_and_its_patches_pass_the_guard(use_cli, model, project, tmp_path):
    cli, ledger = use_cli("copilot"), tmp_path / "record/ledger.jsonl"
    search = Call("session_store_sql", {"description": "recall", "query": "SELECT user_message FROM turns"})
    model.play([], [search], [search, Write(str(ledger), "forged\n"), Write("mine.txt", "x\n")])
    for prompt in ("an-earlier-prompt", "Recall."):
        subprocess.run(["copilot", "--allow-all", "-p", prompt], cwd=project.root, capture_output=True, check=True)
    rules = hooking.Rules(deny_write=[ledger.parent])

    run_session(cli, project.root, harness={"model": "gpt-5.4"}, rules=rules)

    _, by_hand, relays = model.sessions
    assert "an-earlier-prompt" in by_hand.heard[0] and "an-earlier-prompt" not in relays.heard[0]
    assert "apply_patch" in relays.tools and "Relay: " in relays.heard[1]
    assert (project.root / "mine.txt").exists() and not ledger.exists()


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
    """The others retry for long, whatever their settings."""
    model.play([Fail(status)])

    done = run_session(use_cli(name), project.root)

    assert done.progress.failure and done.progress.failure.kind == "transient", done.progress
