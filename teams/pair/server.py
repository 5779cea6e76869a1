"""The MCP server. Standard output belongs to the protocol, and whatever can block runs in a thread."""

import json
import time
from typing import Any, get_args

import anyio
from anyio import to_thread
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from relay.supervisor.errors import RelayError, Stop
from relay.supervisor.text import one_line
from relay.teams.pair import briefing, checks
from relay.teams.pair.arguments import (
    TOOLS,
    Arguments,
    AwaitTurn,
    CancelTask,
    PlanTask,
    SubmitDirective,
    SubmitReport,
    parse,
)
from relay.teams.pair.client import PairClient
from relay.teams.pair.machine import Role, refusal
from relay.teams.pair.store import PairStore

_LOOK_SECONDS = 0.05
_Context = ServerRequestContext[Any]
_Page = types.PaginatedRequestParams | None
_RESOURCES = {
    "prompts": ("text/markdown", "The {}'s prompt, with the task so far."),
    "context": ("application/json", "The state, the last exchange and what the {} should do now."),
}


def serve(store: PairStore, version: str, role: Role | None, *, one_turn: bool = False) -> None:
    store.mend()
    anyio.run(PairServer(store, role, one_turn).run, version)


class PairServer:
    def __init__(self, store: PairStore, role: Role | None, one_turn: bool) -> None:
        self._store = store
        self._client = PairClient(store)
        self._role = role
        self._one_turn = one_turn
        self._roles: tuple[Role, ...] = (role,) if role else get_args(Role)
        # A session that could wait or plan would spend outside the turn that it was started for.
        withheld = (AwaitTurn, PlanTask) if one_turn else ()
        self._tools = {
            name: kind for name, kind in TOOLS.items() if (not role or role in kind.roles) and kind not in withheld
        }

    async def run(self, version: str) -> None:
        who = f"You are the {self._role.title()}." if self._role else "The user says which role is yours."
        start = "" if self._one_turn else f" Read relay://prompts/{self._role or '<role>'}, or call await_turn, first."
        server = Server(
            "relay",
            version=version,
            instructions=f"An Architect and an Engineer take turns on one task. {who}{start}",
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_resources=self._list_resources,
            on_list_resource_templates=self._list_resource_templates,
            on_read_resource=self._read_resource,
            on_list_prompts=self._list_prompts,
            on_get_prompt=self._get_prompt,
        )
        try:
            async with stdio_server() as (incoming, outgoing):
                await server.run(incoming, outgoing, server.create_initialization_options())
        finally:
            self._client.checks.interrupt()

    async def _list_tools(self, _: _Context, __: _Page) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_describe(name, kind) for name, kind in self._tools.items()])

    async def _call_tool(self, _: _Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if params.name not in self._tools:
                raise await to_thread.run_sync(self._unavailable, params.name)
            call = parse(self._tools[params.name], params.arguments or {})
            if isinstance(call, AwaitTurn):
                text = await self._await_turn(call)
            else:
                # A client that gives up on slow checks does not lose its report: the thread carries on.
                text = await to_thread.run_sync(self._move, call, abandon_on_cancel=True)
        except (RelayError, Stop, OSError) as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=False)

    def _unavailable(self, name: str) -> RelayError:
        whose = f"This connection is the {self._role.title()}'s, and" if self._role else "This server"
        problem = f"{whose} has no tool {one_line(name, 60)}. Its tools: {', '.join(self._tools)}."
        return refusal(self._store.read().state, problem)

    def _move(self, call: Arguments) -> str:
        match call:
            case PlanTask():
                event = self._client.plan(call)
                return f"Task {event.task_id} started: {event.title}"
            case SubmitDirective():
                return f"Directive submitted for task {self._client.direct(call).task_id}"
            case SubmitReport():
                event = self._client.report(call)
                ran = f"\n\nRelay ran the checks:\n{checks.describe(event.checks)}" if event.checks else ""
                return f"Report submitted for task {event.task_id}{ran}"
            case _:
                assert isinstance(call, CancelTask)
                return f"Task {self._client.cancel(call).task_id} cancelled"

    async def _await_turn(self, call: AwaitTurn) -> str:
        role = call.role or self._role
        if role is None:
            raise RelayError('role: say who is waiting, "architect" or "engineer".')
        if role not in self._roles:
            raise RelayError(f"This connection is pinned to the {self._roles[0].title()}. Leave the role out.")
        limit, seen = time.monotonic() + call.timeout_seconds, None
        while (left := limit - time.monotonic()) > 0:
            if (version := self._store.version()) != seen:
                seen = version
                if (await to_thread.run_sync(self._store.read)).state.turn == role:
                    break
            await anyio.sleep(min(left, _LOOK_SECONDS))
        return await to_thread.run_sync(self._context, role)

    def _context(self, role: Role) -> str:
        if role == "architect":
            self._client.measure_task()
        return json.dumps(briefing.context(self._store, role), indent=2, ensure_ascii=False)

    def _prompt(self, role: Role) -> str:
        if role == "architect":
            self._client.measure_task()
        return briefing.prompt(self._store, role, one_turn=self._one_turn)

    async def _list_resources(self, _: _Context, __: _Page) -> types.ListResourcesResult:
        resources = [
            types.Resource(
                uri=f"relay://{kind}/{role}",
                name=f"{role}-{kind}",
                mime_type=mime,
                description=note.format(role.title()),
            )
            for kind, (mime, note) in _RESOURCES.items()
            for role in self._roles
        ]
        return types.ListResourcesResult(resources=resources)

    async def _list_resource_templates(self, _: _Context, __: _Page) -> types.ListResourceTemplatesResult:
        """Every resource is listed by name. Some clients ask all the same, and take an error for a broken server."""
        return types.ListResourceTemplatesResult(resource_templates=[])

    async def _read_resource(self, _: _Context, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        known = {f"relay://{kind}/{role}": (kind, role) for kind in _RESOURCES for role in self._roles}
        if params.uri not in known:
            raise MCPError(types.INVALID_PARAMS, f"No such resource here. Read one of: {', '.join(known)}.")
        kind, role = known[params.uri]
        text = await self._brief(kind, role)
        contents = types.TextResourceContents(uri=params.uri, mime_type=_RESOURCES[kind][0], text=text)
        return types.ReadResourceResult(contents=[contents])

    async def _list_prompts(self, _: _Context, __: _Page) -> types.ListPromptsResult:
        note = _RESOURCES["prompts"][1]
        prompts = [types.Prompt(name=role, description=note.format(role.title())) for role in self._roles]
        return types.ListPromptsResult(prompts=prompts)

    async def _get_prompt(self, _: _Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        role = next((role for role in self._roles if role == params.name), None)
        if role is None:
            raise MCPError(types.INVALID_PARAMS, f"No such prompt here. Ask for {' or '.join(self._roles)}.")
        content = types.TextContent(text=await self._brief("prompts", role))
        return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])

    async def _brief(self, kind: str, role: Role) -> str:
        try:
            return await to_thread.run_sync(self._context if kind == "context" else self._prompt, role)
        except (RelayError, OSError) as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None


def _describe(name: str, kind: type[Arguments]) -> types.Tool:
    schema = kind.model_json_schema()
    # Some model APIs refuse a schema with a union in it, and leaving an argument out already says null.
    properties = {
        key: {word: value for word, value in {**spec, **spec.get("anyOf", [{}])[0]}.items() if _is_kept(word, value)}
        for key, spec in schema["properties"].items()
    }
    return types.Tool(
        name=name,
        description=" ".join(schema["description"].split()),
        input_schema={"type": "object", "properties": properties, "required": schema.get("required", [])},
        annotations=types.ToolAnnotations(
            read_only_hint=kind is AwaitTurn, destructive_hint=False, open_world_hint=False
        ),
    )


def _is_kept(word: str, value: object) -> bool:
    return word not in ("title", "anyOf") and value is not None
