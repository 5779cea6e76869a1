"""The real server over stdio."""

import json
import re

import anyio
import pytest
from mcp import MCPError

from tests.support import is_running, read_lines, wait_for
from tests.teams.pair.support import connect

pytestmark = pytest.mark.anyio


async def until(condition):
    return await anyio.to_thread.run_sync(wait_for, condition)


async def test_two_tasks_leave_the_originals_files_and_the_first_stays_whole(pair):
    async with connect(pair.root) as agent:
        answer = await agent.call("plan_task", title="Feat X", description="Greet people.", unknown="ignored")
        task = re.fullmatch(r"Task ([0-9a-f-]{36}) started: Feat X", answer)[1]
        assert await agent.direct(task, "## EXECUTE\r\nGreet. ✓\n") == f"Directive submitted for task {task}"
        assert await agent.report(task, "Stuck.", "FAILED") == f"Report submitted for task {task}"
        await agent.direct(task, "Try again.")
        await agent.report(task, "Greeted.")
        await agent.direct(task, "Approved.", "APPROVE")
        first, state = pair.files(), pair.state

        second = await agent.plan("../../Escape")
        await agent.direct(second)

    names = ["001-architect", "001-engineer", "002-architect", "002-engineer", "003-architect"]
    contents = ["## EXECUTE\r\nGreet. ✓\n", "Stuck.", "Try again.", "Greeted.", "Approved."]
    expected = {f"exchanges/{task}-{name}-feat-x.md": text.encode() for name, text in zip(names, contents, strict=True)}
    expected[f"exchanges/{second}-001-architect-escape.md"] = b"Do it."
    assert {name: data for name, data in pair.files().items() if name.startswith("exchanges/")} == expected
    assert [path.name for path in pair.root.iterdir()] == [".relay"]
    assert list(state.items())[:5] == [
        ("status", "completed"),
        ("activeTaskId", task),
        ("activeTaskTitle", "Feat X"),
        ("iteration", 3),
        ("lastActionBy", "architect"),
    ]
    assert first["state.json"].decode() == json.dumps(state, indent=2) + "\n"
    tasks = read_lines(pair.path / "tasks.jsonl")
    assert [line["id"] for line in tasks] == [task, second]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", tasks[0].pop("createdAt"))
    assert tasks[0] == {"id": task, "title": "Feat X", "status": "planning"}
    assert pair.store.log.read_bytes().startswith(first["pair.jsonl"])
    kept = [line.get("decision") or line.get("status") or line["content"] for line in read_lines(pair.store.log)]
    assert kept[:6] == ["Greet people.", "REJECT", "FAILED", "REJECT", "COMPLETED", "APPROVE"]


async def test_refusals_explain_themselves_and_change_nothing(pair):
    async with connect(pair.root) as agent:
        assert "call plan_task" in await agent.refused("submit_report", taskId="a", content="x", status="FAILED")
        assert "title: it is empty" in await agent.refused("plan_task", title=" \n", description="x")
        assert "description: Field required" in await agent.refused("plan_task", title="x")
        assert not pair.path.exists()

        task = await agent.plan()
        before = pair.files()
        good = {"taskId": task, "content": "x", "decision": "REJECT"}
        for change, reason in [
            ({"decision": "APPROVE"}, "no report to approve"),
            ({"decision": "reject"}, "'APPROVE' or 'REJECT'"),
            ({"content": "  "}, "content: it is empty"),
            ({"content": "## EXECUTE\n"}, "content: it is empty"),
            ({"content": 5}, "content: Input should be a valid string"),
            ({"content": "x" * 100_001}, "at most 100000"),
            ({"taskId": "../x"}, "taskId: String should match"),
            ({"taskId": "other"}, "not the active task"),
        ]:
            assert reason in await agent.refused("submit_directive", **good | change)
        assert "Architect's turn" in await agent.refused("submit_report", taskId=task, content="x", status="FAILED")
        assert "status is planning" in await agent.refused("plan_task", title="x", description="x")
        assert "no tool nothing" in await agent.refused("nothing")
        assert "role:" in await agent.refused("await_turn")
        assert pair.files() == before

        assert await agent.call("cancel_task", taskId=task, reason="Not needed.") == f"Task {task} cancelled"
        assert (pair.state["status"], pair.state["activeTaskId"]) == ("idle", None)
        assert pair.store.history(task)[-1].content == "Not needed."

        with pair.store.log.open("a") as log:
            log.write(">>>>>>> theirs\n")
        assert "pair.jsonl: line 3 is invalid" in await agent.refused("plan_task", title="x", description="x")


async def test_resources_and_prompts_follow_the_task_and_can_be_overridden(pair):
    (below := pair.root / "src/deep").mkdir(parents=True)
    pair.plan(description="Say {{ hello }}.")
    pair.direct("```\n# Now\n```")
    async with connect(below) as agent:
        listed = {resource.uri for resource in (await agent.client.list_resources()).resources}
        assert listed == {f"relay://{a}/{b}" for a in ("prompts", "context") for b in ("architect", "engineer")}
        context = await agent.context("engineer")
        assert (context["role"], context["state"]) == ("engineer", pair.state)
        assert (context["description"], context["lastExchangeContent"]) == ("Say {{ hello }}.", "```\n# Now\n```")
        assert context["instructions"].startswith("ACT:")
        assert (await agent.context("architect"))["instructions"].startswith("WAIT:")

        architect, engineer = [await agent.read(f"relay://prompts/{role}") for role in ("architect", "engineer")]
        assert "change no file" in architect and "change no file" not in engineer
        assert "Say {{ hello }}." in engineer and "````\n```\n# Now\n```\n````" in engineer
        assert [prompt.name for prompt in (await agent.client.list_prompts()).prompts] == ["architect", "engineer"]
        assert (await agent.client.get_prompt("engineer")).messages[0].content.text == engineer

        (pair.path / "prompts").mkdir()
        (pair.path / "prompts/Engineer.MD").write_bytes("Be {% brief.\r\nVery.\r\n".encode("utf-16"))
        own = await agent.read("relay://prompts/engineer")
        assert own.startswith("Be {% brief.\nVery.\n") and pair.task in own and "You are the Engineer" not in own
        (pair.path / "prompts/architect.md").write_text("\n")
        with pytest.raises(MCPError, match=r"architect\.md is empty"):
            await agent.client.get_prompt("architect")
        with pytest.raises(MCPError, match="No such resource"):
            await agent.read("relay://context/owner")


async def test_pinned_servers_keep_to_their_role_and_wake_each_other(pair, tmp_path):
    async with (
        connect(tmp_path, "--root", pair.root, "--role", "architect") as architect,
        connect(pair.root, env={"RELAY_ROLE": "engineer"}) as engineer,
    ):
        assert [tool.name for tool in (await engineer.client.list_tools()).tools] == ["submit_report", "await_turn"]
        assert "is the Engineer's" in await engineer.refused("plan_task", title="x", description="x")
        assert "pinned" in await engineer.refused("await_turn", role="architect")
        assert json.loads(await engineer.call("await_turn", timeoutSeconds=0.1))["instructions"].startswith("WAIT:")
        heard = []

        async def wait():
            heard.append(json.loads(await engineer.call("await_turn", timeoutSeconds=3600)))

        async with anyio.create_task_group() as group:
            group.start_soon(wait)
            task = await architect.plan()
            assert (await engineer.context("engineer"))["state"]["status"] == "planning"
            assert not heard
            await architect.direct(task, "Your move.")
        assert heard[0]["instructions"].startswith("ACT:") and heard[0]["lastExchangeContent"] == "Your move."
        assert "no tool" in await architect.refused("submit_report", taskId=task, content="x", status="COMPLETED")
        await engineer.report(task)
        assert "no tool" in await engineer.refused("submit_directive", taskId=task, content="x", decision="APPROVE")
        assert json.loads(await architect.call("await_turn"))["reportStatus"] == "COMPLETED"


async def test_two_servers_race_200_times_with_one_winner_each(pair):
    async with connect(pair.root) as one, connect(pair.root) as other:
        winners = []
        for number in range(200):
            answers = {}

            async def enter(agent, text, number=number, answers=answers):
                task = {"taskId": pair.task, "content": text}
                tool, arguments = [
                    ("plan_task", {"title": "Race", "description": text}),
                    ("submit_directive", task | {"decision": "REJECT"}),
                    ("submit_report", task | {"status": "COMPLETED"}),
                    ("submit_directive", task | {"decision": "APPROVE"}),
                ][number % 4]
                answers[text] = (await agent.attempt(tool, **arguments))[0]

            async with anyio.create_task_group() as group:
                group.start_soon(enter, one, f"one {number}")
                group.start_soon(enter, other, f"other {number}")
            assert sorted(answers.values()) == [False, True]
            winners.append(max(answers, key=answers.get))
    assert [line["content"] for line in read_lines(pair.store.log)] == winners
    assert {path.read_text() for path in pair.store.exchanges.iterdir()} == set(winners) - set(winners[::4])
    assert len(read_lines(pair.path / "tasks.jsonl")) == 50


async def test_slow_checks_block_no_other_call_and_outlast_a_client_that_gives_up(pair):
    pair.configure("echo noise; echo $$ > started; until [ -e go ]; do sleep 0.02; done; rm go")
    task = pair.plan().task_id
    pair.direct()
    started = pair.root / "started"
    async with connect(pair.root) as agent:
        async with anyio.create_task_group() as group:
            group.start_soon(agent.report, task)
            await until(started.exists)
            assert (await agent.context("architect"))["instructions"].startswith("WAIT:")
            group.cancel_scope.cancel()
        (pair.root / "go").touch()
        context = json.loads(await agent.call("await_turn", role="architect"))
        assert [(check["passed"], check["output"]) for check in context["checks"]] == [(True, "noise")]

        pair.direct()
        started.unlink()
        answers = []

        async def report():
            answers.append(await agent.refused("submit_report", taskId=task, content="Late.", status="COMPLETED"))

        async with anyio.create_task_group() as group:
            group.start_soon(report)
            await until(started.exists)
            await agent.call("cancel_task", taskId=task)
            (pair.root / "go").touch()
        assert "status is idle" in answers[0]

        task = await agent.plan()
        await agent.direct(task)
        started.unlink()
        async with anyio.create_task_group() as group:
            group.start_soon(agent.report, task)
            check = int(await until(lambda: started.exists() and started.read_text()))
            group.cancel_scope.cancel()
    wait_for(lambda: not is_running(check), "the check to end with its server")
    assert pair.state["status"] == "waiting_for_engineer"
