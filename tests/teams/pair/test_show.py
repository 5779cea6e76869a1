import json
import shlex

import pytest

from tests.teams.pair.support import Pair, connect


def test_status_and_log_of_a_new_project_write_nothing(project):
    assert "call plan_task" in project.relay("pair", "status").stdout
    assert "No task" in project.relay("pair", "log").stdout
    assert "nothing to cancel" in project.relay("pair", "cancel", code=2).stderr
    assert not (project.root / ".relay").exists()


def test_status_and_log_show_every_task_as_plain_text(project):
    pair = Pair(project.root)
    first = pair.until_review("FAILED").task_id
    project.relay("pair", "cancel", "Too hard.")
    pair.plan("Red \x1b[31malert")
    pair.direct("Ring \x07the bell. ✓")
    (below := project.root / "src").mkdir()

    status = project.relay("pair", "status", cwd=below).stdout
    assert "Red alert" in status and "Engineer's turn" in status
    data = json.loads(project.relay("pair", "status", "--json").stdout)
    assert data == pair.state | {"turn": "engineer", "running": False}
    latest, earlier = project.relay("pair", "log").stdout, project.relay("pair", "log", first[:8]).stdout
    assert "Ring the bell." in latest and "FAILED" not in latest
    assert "Greet people." in earlier and "report (FAILED)" in earlier and "Too hard." in earlier
    assert len(project.relay("pair", "log", "--all", "--json").stdout.splitlines()) == 6
    assert "the bell. ?" in project.relay("pair", "log", env={"PYTHONIOENCODING": "latin-1"}).stdout
    assert "No task has an id" in project.relay("pair", "log", "zz", code=2).stderr


@pytest.mark.anyio
async def test_the_printed_setup_starts_a_pinned_server_from_anywhere(project, tmp_path):
    (root := tmp_path / "it's a $project").mkdir()
    printed = project.relay("pair", "setup", "--root", root).stdout
    assert all(client in printed for client in ("Claude Code", "Claude Desktop", "Cursor", "Windsurf"))
    servers = json.loads(project.relay("pair", "setup", "--root", root, "--json").stdout)["mcpServers"]
    commands = [shlex.split(line) for line in printed.splitlines() if "--mcp-config" in line]
    assert [json.loads(words[2])["mcpServers"] for words in commands] == [{name: servers[name]} for name in servers]
    server = servers["relay-architect"]
    async with connect("/", argv=[server["command"], *server["args"]], env={"PATH": ""}) as agent:
        assert "submit_report" not in [tool.name for tool in (await agent.client.list_tools()).tools]
        assert await agent.plan() == Pair(root).state["activeTaskId"]
