"""What the user has set up for their CLI without committing it applies to builders too."""

import json
import sys
from pathlib import Path

import pytest

from tests.harnesses.runs import configure, submit
from tests.harnesses.script import Mcp, Shell

LOCAL_INSTRUCTIONS = {"claude": "CLAUDE.local.md", "codex": "AGENTS.override.md", "gemini": "GEMINI.md"}


def test_a_builder_in_a_package_reads_local_instructions_and_may_edit_the_rest(cli, model, project):
    name = LOCAL_INSTRUCTIONS.get(cli.name, "AGENTS.md")
    project.commit({"pkg/score.txt": "100\n"})
    configure(project, cli, directory="pkg")
    project.write({name: "Remember the-local-instruction.\n", ".git/info/exclude": f"{name}\n"})
    model.play([Shell("echo more >> ../README.md"), submit(90)])
    project.relay("run", "--once")

    assert model.saw("the-local-instruction")
    assert project.git("diff", "--name-only", "main", project.champion["commit"]).split() == [
        *("README.md", "pkg/score.txt")
    ]


@pytest.mark.parametrize("directory", [".", "pkg"])
def test_a_local_deny_rule_holds_and_mcp_config_gives_working_tools(use_cli, model, project, tmp_path, directory):
    server = {"command": sys.executable, "args": [str(Path(__file__).with_name("mcp_server.py"))]}
    project.commit({"pkg/score.txt": "100\n"})
    configure(project, use_cli("claude"), {"args": ["--mcp-config", ".mcp.json"]}, directory=directory)
    project.write(
        {
            ".claude/settings.local.json": json.dumps({"permissions": {"deny": ["Bash(touch:*)"]}}),
            f"{directory}/.mcp.json": json.dumps({"mcpServers": {"lab": server}}),
        }
    )
    model.play([Mcp("lab", "ping"), Shell(f"touch {tmp_path}/ran"), submit(90)])
    project.relay("run", "--once")

    assert model.saw("pong for builder") and not (tmp_path / "ran").exists()
    assert project.champion["round"] == 1
