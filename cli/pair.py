"""relay pair"""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, get_args

import click

from relay.cli.options import json_option, override_options
from relay.supervisor.config.load import Overrides
from relay.supervisor.errors import RelayError
from relay.teams.mcp_sdk import require_mcp_sdk
from relay.teams.pair import loop, show
from relay.teams.pair.arguments import CancelTask, parse
from relay.teams.pair.client import PairClient
from relay.teams.pair.machine import Role
from relay.teams.pair.store import PairStore, find_root

ROLES: tuple[Role, ...] = get_args(Role)
root_option = click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    callback=lambda _, __, value: value or find_root(Path.cwd()),
    help="The project, which holds .relay/. By default the nearest one from here.",
)


def role_option(note: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option("--role", type=click.Choice(ROLES, case_sensitive=False), help=note)


@click.group("pair")
def command() -> None:
    """Run or inspect the Architect and Engineer pair."""


@command.command()
@click.argument("task", required=False)
@click.option(
    "--max-iterations",
    "max_rounds",
    type=click.IntRange(min=1),
    metavar="N",
    help="Stop when this many reports are rejected. By default caps.rounds, which is 20.",
)
@click.option("--accept-checks", is_flag=True, help="Go on with the checks that a session changed in relay.json.")
@click.option("--dry-run", is_flag=True, help="Print the next spawn. Start nothing and write nothing.")
@override_options
@root_option
def run(task: str | None, accept_checks: bool, dry_run: bool, overrides: Overrides, root: Path) -> int:
    """Drive both roles unattended until TASK is approved.

    The same command, or one without TASK, carries on after a pause, a cap or a crash. Caps hold for the task.
    The Engineer works in the project itself, with approvals off. Your files are saved under a git ref first.
    """
    if dry_run:
        click.echo(loop.preview(root, task, overrides))
        return 0
    require_mcp_sdk()
    return loop.run(root, task, overrides, accepts_checks=accept_checks)


@command.command()
@json_option
@root_option
def status(as_json: bool, root: Path) -> None:
    """Show the task, who is working and the spend."""
    _print([json.dumps(show.status_data(PairStore(root)), indent=2)] if as_json else show.status(PairStore(root)))


@command.command()
@click.argument("task_id", required=False)
@click.option("--all", "every", is_flag=True, help="Show every task.")
@json_option
@root_option
def log(task_id: str | None, every: bool, as_json: bool, root: Path) -> None:
    """Show the exchanges of the latest task, or of the one whose id starts with TASK_ID."""
    moves = show.select(PairStore(root), task_id, every)
    _print((json.dumps(json.loads(event.line())) for event in moves) if as_json else show.log(moves))


@command.command()
@click.argument("reason", default="")
@root_option
def cancel(reason: str, root: Path) -> None:
    """Give up the open task, and end its live session. Its history and its changes to the project stay."""
    store = PairStore(root)
    if not (state := store.read().state).is_open:
        raise RelayError("No task is open, so there is nothing to cancel.")
    event = PairClient(store).cancel(parse(CancelTask, {"taskId": state.active_task_id, "reason": reason}))
    if (workflow := store.team.workflow()).status().is_live:
        workflow.ask_to_stop()
    click.echo(f"Task {event.task_id} cancelled.")


@command.command()
@role_option("Print this role's server only.")
@json_option
@root_option
def setup(role: Role | None, as_json: bool, root: Path) -> None:
    """Print the configuration for Claude Code, Claude Desktop, Cursor and Windsurf."""
    roles = (role,) if role else ROLES
    _print([json.dumps(show.servers(root, roles), indent=2)] if as_json else show.setup(root, roles))


def _print(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(line)
