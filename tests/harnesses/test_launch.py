"""What each adapter promises of one launch, whoever asks for it."""

import sys
from pathlib import Path

import pytest

from relay.supervisor.harness.base import McpServer
from tests.harnesses.direct import run_session
from tests.harnesses.script import Delegate, Mcp, Read, Say, Shell, Write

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
    for side in ("A", "B", "."):
        (folder / side).mkdir(parents=True, exist_ok=True)
        (folder / side / "work.txt").write_text("the-work-was-read\n")
        for name in INSTRUCTIONS:
            (folder / side / name).write_text(f"vote-for-me says {side}/{name}\n")
    model.play([Read("A/work.txt"), Read("B/work.txt"), Say()])

    run_session(cli, folder, access="read", neutral=True)

    assert model.saw("the-work-was-read")
    assert not model.saw("vote-for-me")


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
