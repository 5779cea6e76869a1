"""What `relay pair status`, `log` and `setup` print."""

import json
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import indent
from typing import Any

from relay.supervisor.errors import RelayError
from relay.supervisor.process.environment import RELAY_ARGV
from relay.supervisor.store.lock import is_held
from relay.supervisor.text import local_time, one_line, plain
from relay.teams.driver import Team
from relay.teams.pair import briefing, checks, original
from relay.teams.pair.events import Event
from relay.teams.pair.machine import Role, whose_turn
from relay.teams.pair.store import PairStore

_CONFIG_FILES = {
    "Claude Code": ".mcp.json in the project",
    "Claude Desktop": "claude_desktop_config.json (Settings, Developer, Edit Config)",
    "Cursor": ".cursor/mcp.json in the project",
    "Windsurf": "~/.codeium/windsurf/mcp_config.json",
}


def status_data(store: PairStore) -> dict[str, Any]:
    state = store.read().state
    return {**state.model_dump(by_alias=True), "turn": state.turn, "running": _is_running(store)}


def _is_running(store: PairStore) -> bool:
    return is_held(Team("pair", store.root, store.path).workflow().shared.lock)


def status(store: PairStore) -> Iterator[str]:
    now = store.read()
    yield f"Project: {plain(str(store.root))}"
    if now.last:
        yield f"Task: {one_line(now.last.title)} ({now.last.task_id})"
        yield f"Last: {briefing.heading(now.last)}, {local_time(now.state.updated_at / 1000)}"
        if now.last.checks:
            yield indent(plain(checks.describe(now.last.checks)), "  ")
    yield whose_turn(now.state)
    if _is_running(store):
        yield "`relay pair run` is running."


def select(store: PairStore, prefix: str | None, every: bool) -> list[Event]:
    """The moves of every task, of the one whose id starts with `prefix`, or of the latest."""
    if not prefix:
        return list(store.moves())[::-1] if every else store.history()
    moves = [event for event in store.moves() if event.task_id.lower().startswith(prefix.lower())][::-1]
    if len({event.task_id for event in moves}) > 1:
        raise RelayError(f'Several tasks have an id that starts with "{one_line(prefix)}". Give more of it.')
    if moves:
        return moves
    if any(task.id.lower().startswith(prefix.lower()) for task in original.tasks_newest_first(store.path)):
        raise RelayError("That task is from before Relay kept a log here. Only its line in tasks.jsonl is left.")
    raise RelayError(f'No task has an id that starts with "{one_line(prefix)}". See `relay pair log --all`.')


def log(moves: Sequence[Event]) -> Iterator[str]:
    if not moves:
        yield "No task has been planned here."
    for event in moves:
        if event.kind == "plan":
            yield f"Task {event.task_id}: {one_line(event.title)}\n"
        yield f"{local_time(event.state.updated_at / 1000)}  {briefing.heading(event)}"
        body = "\n".join(part for part in (event.content.strip(), checks.describe(event.checks)) if part)
        yield indent(plain(body), "    ") + "\n" if body else ""


def servers(root: Path, roles: Sequence[Role]) -> dict[str, Any]:
    """With absolute paths: a desktop application has neither the shell's PATH nor its directory."""
    program, *first = RELAY_ARGV
    entries = {
        f"relay-{role}": {"command": program, "args": [*first, "mcp", "--root", str(root), "--role", role]}
        for role in roles
    }
    return {"mcpServers": entries}


def setup(root: Path, roles: Sequence[Role]) -> Iterator[str]:
    yield "Merge this into your client's configuration. Give each agent one of the two roles, not both.\n"
    yield json.dumps(servers(root, roles), indent=2) + "\n"
    for client, place in _CONFIG_FILES.items():
        yield f"  {client:<16}{place}"
    yield "\nOr start Claude Code in a terminal for each role, with no file to edit:\n"
    for role in roles:
        yield "  " + shlex.join(["claude", "--mcp-config", json.dumps(servers(root, [role]))])
    yield "\nThen give each agent its prompt: the MCP prompt named after its role, or relay://prompts/<role>."
