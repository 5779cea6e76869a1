"""What a write call to `relay mcp` costs, in calls that do nothing, with no past task and with 10,000."""

import os
import sys
import tempfile
import time
import uuid
from pathlib import Path
from statistics import median

import anyio

from tests.teams.pair.support import Pair, connect

PAST_TASKS = 10_000
TIMED_TASKS = 100
LIMIT = 2
_CONTENT = "Change the greeting, and test it with an empty name.\n" * 20
# The SDK alone: no argument is parsed, no thread is used and no file is touched.
_IDLE_SERVER = """
import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

async def list_tools(context, params):
    return types.ListToolsResult(tools=[types.Tool(name="nothing", input_schema={"type": "object"})])

async def call_tool(context, params):
    return types.CallToolResult(content=[types.TextContent(text="")])

async def main():
    server = Server("idle", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())

anyio.run(main)
"""


def measure():
    figures = []
    for past in (0, PAST_TASKS):
        with tempfile.TemporaryDirectory(prefix="relay-bench-") as folder:
            _add_history(Pair(Path(folder)), past)
            write, nothing = anyio.run(_time_calls, folder)
        figures.append((f"pair: write call / no-op call, {past:,} past tasks", write / nothing, None))
    (_, first, _), (_, late, _) = figures
    return [*figures, (f"pair: write call with {PAST_TASKS:,} past tasks / with none", late / first, LIMIT)]


def _add_history(pair: Pair, count: int) -> None:
    """One real task, copied under new ids."""
    if not count:
        return
    task = pair.until_review().task_id
    pair.approve()
    model = pair.files()
    del model["state.json"]
    for name in model:
        (pair.path / name).unlink()
    for other in [*(str(uuid.uuid4()) for _ in range(count - 1)), task]:
        for name, data in model.items():
            with (pair.path / name.replace(task, other)).open("ab") as file:
                file.write(data.replace(task.encode(), other.encode()))
    os.sync()


async def _time_calls(root: str) -> tuple[float, float]:
    """Median seconds. The two kinds alternate, so that a busy machine slows both alike."""
    writes: list[float] = []
    nothings: list[float] = []
    async with connect(root, "--root", root) as agent, connect(root, argv=(sys.executable, "-c", _IDLE_SERVER)) as idle:

        async def timed(call):
            start = time.perf_counter()
            await idle.call("nothing")
            middle = time.perf_counter()
            answer = await call
            nothings.append(middle - start)
            writes.append(time.perf_counter() - middle)
            return answer

        for _ in range(TIMED_TASKS):
            task = await timed(agent.plan(description=_CONTENT))
            await timed(agent.direct(task, _CONTENT))
            await timed(agent.report(task, _CONTENT))
            await timed(agent.direct(task, _CONTENT, "APPROVE"))
    return median(writes), median(nothings)
