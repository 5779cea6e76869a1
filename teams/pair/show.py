"""What `relay pair status`, `log` and `setup` print."""

import json
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import indent
from typing import Any

from relay.supervisor.errors import RelayError
from relay.supervisor.process.environment import RELAY_ARGV
from relay.supervisor.report.status import columns
from relay.supervisor.store.lock import is_held
from relay.supervisor.text import local_time, one_line, plain
from relay.teams.pair import briefing, changes, checks, original
from relay.teams.pair.events import PairEvent
from relay.teams.pair.machine import Role, Status
from relay.teams.pair.store import PairStore
from relay.teams.summary import TeamSummary

_STATES: dict[Status, str] = {
    "idle": "No task is open. Start one with `relay pair run`, or have the Architect call plan_task.",
    "planning": "It is the Architect's turn, to write the first directive.",
    "waiting_for_engineer": "It is the Engineer's turn, to carry out the directive.",
    "waiting_for_architect": "It is the Architect's turn, to review the report.",
    "completed": "The Architect approved the task.",
}
_CONFIG_FILES = {
    "Claude Code": ".mcp.json in the project",
    "Claude Desktop": "claude_desktop_config.json (Settings, Developer, Edit Config)",
    "Cursor": ".cursor/mcp.json in the project",
    "Windsurf": "~/.codeium/windsurf/mcp_config.json",
}


def status_data(store: PairStore) -> dict[str, Any]:
    state = store.read().state
    data = {**state.model_dump(by_alias=True), "turn": state.turn, "running": _is_running(store)}
    return data | summary.as_json() if (summary := _summary(store)) else data


def _is_running(store: PairStore) -> bool:
    return is_held(store.team.workflow().shared.lock)


def status(store: PairStore) -> Iterator[str]:
    now = store.read()
    rows = [("Project", str(store.root))]
    if now.last:
        rows.append(("Task", f"{one_line(now.last.title)} ({now.last.task_id})"))
        rows.append(("Last", f"{briefing.heading(now.last)}, {local_time(now.state.updated_at / 1000)}"))
    rows.append(("State", _STATES[now.state.status]))
    if summary := _summary(store):
        rows += summary.rows()
    yield from columns([(name, one_line(value, 1000)) for name, value in rows])
    if now.last and (findings := _findings(now.last)):
        yield "\n" + indent(plain(findings), "  ")


def _summary(store: PairStore) -> TeamSummary | None:
    """Of the latest task, if it ran unattended."""
    last = store.read().last
    workflow = store.team.workflow(last.task_id) if last else None
    return TeamSummary.read(workflow) if workflow and workflow.has_run else None


def _findings(event: PairEvent) -> str:
    """What Relay attached to a move."""
    changed = "" if event.changes is None else changes.describe(event)
    return "\n".join(filter(None, (changed, checks.describe(event.checks))))


def select(store: PairStore, prefix: str | None, every: bool) -> list[PairEvent]:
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


def log(moves: Sequence[PairEvent]) -> Iterator[str]:
    if not moves:
        yield "No task has been planned here."
    for event in moves:
        if event.kind == "plan":
            yield f"Task {event.task_id}: {one_line(event.title)}\n"
        yield f"{local_time(event.state.updated_at / 1000)}  {briefing.heading(event)}"
        body = "\n".join(part for part in (event.content.strip(), _findings(event)) if part)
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
