"""A real `relay mcp` behind the SDK's client, and the same moves made in this process."""

import json
import os
from contextlib import asynccontextmanager

from mcp import Client, StdioServerParameters

from relay.teams.pair.arguments import CancelTask, PlanTask, SubmitDirective, SubmitReport
from relay.teams.pair.client import PairClient
from relay.teams.pair.store import PairStore
from tests.support import RELAY


class Agent:
    def __init__(self, client):
        self.client = client

    async def attempt(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        (block,) = result.content
        return not result.is_error, block.text

    async def call(self, tool, **arguments):
        accepted, text = await self.attempt(tool, **arguments)
        assert accepted, text
        return text

    async def refused(self, tool, **arguments):
        accepted, text = await self.attempt(tool, **arguments)
        assert not accepted, text
        return text

    async def plan(self, title="Feat X", description="Greet people."):
        return (await self.call("plan_task", title=title, description=description)).split()[1]

    async def direct(self, task, content="Do it.", decision="REJECT"):
        return await self.call("submit_directive", taskId=task, content=content, decision=decision)

    async def report(self, task, content="Done.", status="COMPLETED"):
        return await self.call("submit_report", taskId=task, content=content, status=status)

    async def read(self, uri):
        return (await self.client.read_resource(uri)).contents[0].text

    async def context(self, role):
        return json.loads(await self.read(f"relay://context/{role}"))


@asynccontextmanager
async def connect(cwd, *flags, argv=(RELAY, "mcp"), env=None):
    program, *args = map(str, (*argv, *flags))
    server = StdioServerParameters(command=program, args=args, cwd=cwd, env={**os.environ, **(env or {})})
    async with Client(server) as client:
        yield Agent(client)


class Pair:
    def __init__(self, root):
        self.root = root
        self.path = root / ".relay"
        self.store = PairStore(root)
        self.client = PairClient(self.store)

    @property
    def state(self):
        return json.loads((self.path / "state.json").read_text())

    @property
    def task(self):
        return self.store.read().state.active_task_id

    def files(self):
        """What git would see."""
        found = {str(path.relative_to(self.path)): path for path in self.path.rglob("*") if path.is_file()}
        return {name: path.read_bytes() for name, path in found.items() if not name.startswith("pair-run/")}

    def configure(self, *checks, **more):
        (self.root / "relay.json").write_text(json.dumps({"version": 1, "checks": checks, **more}))

    def plan(self, title="Feat X", description="Greet people."):
        return self.client.plan(PlanTask(title=title, description=description))

    def direct(self, content="Do it."):
        return self.client.direct(SubmitDirective(task_id=self.task, content=content, decision="REJECT"))

    def report(self, content="Done.", status="COMPLETED"):
        return self.client.report(SubmitReport(task_id=self.task, content=content, status=status))

    def approve(self, looks_first=True):
        if looks_first:
            self.client.measure_task()
        return self.client.direct(SubmitDirective(task_id=self.task, content="Good.", decision="APPROVE"))

    def cancel(self, reason=""):
        return self.client.cancel(CancelTask(task_id=self.task, reason=reason))

    def until_review(self, status="COMPLETED"):
        self.plan()
        self.direct()
        return self.report(status=status)
