"""relay chain: the group, and the commands that move messages."""

import json
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from relay.supervisor.errors import RelayError
from relay.supervisor.store import user_files
from relay.supervisor.text import counted, plain
from relay.teams.chain.mail.mailboxes import Mailboxes, open_mailboxes
from relay.teams.chain.mail.paths import ChainPaths, launched_role
from relay.teams.chain.mail.verify import accept, verify
from relay.teams.chain.protocol import display, refusals
from relay.teams.chain.protocol.message import MAX_BODY_BYTES, Rejected
from relay.teams.chain.roles.client import RoleClient, acting_role
from relay.teams.mcp_sdk import require_mcp_sdk

# Each has its namesake in that module, which is imported only when it is needed.
_ELSEWHERE = {"run": "chain_run", **dict.fromkeys(("show", "trace", "audit", "status", "replay"), "chain_reports")}
_root_option = click.option(
    "--root",
    type=click.Path(file_okay=False, path_type=Path),
    help="The chain's state folder. By default RELAY_HOME, or else the project's .relay.",
)
_as_option = click.option("--as", "role", metavar="ROLE", help="Who you are. A launched agent's role is fixed.")


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_ELSEWHERE, *self.commands]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _ELSEWHERE:
            found: click.Command = getattr(import_module(f"relay.cli.{_ELSEWHERE[cmd_name]}"), cmd_name)
            return found
        return super().get_command(ctx, cmd_name)


def with_paths(function: Callable[..., int | None]) -> Callable[..., int | None]:
    """Adds `--root`, passes the folder on, and reports a refusal the way the original tool does."""

    @_root_option
    @wraps(function)
    def wrapper(root: Path | None, **options: Any) -> int | None:
        try:
            return function(ChainPaths.locate(root or click.get_current_context().obj), **options)
        except Rejected as error:
            click.echo(f"rejected: {plain(str(error))}", err=True)
            return error.code

    return wrapper


def refuse_agents(but: str | None = None) -> None:
    if (role := launched_role()) and role != but:
        name = click.get_current_context().info_name
        raise Rejected(f"role violation: the {role} keeps to its own edges, and `{name}` is about the whole chain.")


def _client(paths: ChainPaths, role: str | None) -> RoleClient:
    return RoleClient(open_mailboxes(paths), acting_role(role), is_launched=launched_role() is not None)


@click.group("chain", cls=_Group)
@_root_option
def command(root: Path | None) -> None:
    """Run or inspect the Relay Method chain: Owner, Interpreter, Analyst, Examiner, Builder and Sentinel."""
    click.get_current_context().obj = root


@command.command()
@with_paths
def init(paths: ChainPaths) -> None:
    """Make the state folder. What is there already is kept."""
    mailboxes = Mailboxes(paths)
    mailboxes.initialise()
    click.echo(f"initialised relay at {paths.root} for roles: {', '.join(mailboxes.topology.mailbox_roles)}")


@command.command()
@_as_option
@click.option("--to", metavar="ROLE", help="A neighbour.")
@click.option("--type", "kind", metavar="TYPE", help="One that topology.json allows on this edge.")
@click.option("--body", help="The text. Without this or --body-file, it is read from standard input.")
@click.option("--body-file", type=click.Path(allow_dash=True, readable=False), help="A file that holds the text.")
@click.option("--refs", multiple=True, metavar="IDS", help="Behaviours and expectations: B1,E2.")
@click.option("--reply", metavar="SEQ", help="The message that this answers.")
@click.option("--status", help="satisfied or unsatisfied for a behaviour-status; pass or fail for a verdict.")
@click.option("--run", metavar="COMMAND", help="For evidence: the shell command that Relay runs and records.")
@click.option("--attach", multiple=True, metavar="FILE", help="For evidence: a file to keep once the command has run.")
@click.option("--try", "instruction", metavar="TEXT", help="For evidence: how the Owner can try the behaviour.")
@click.argument("dash", required=False, type=click.Choice(["-"]), metavar="[-]")
@with_paths
def send(paths: ChainPaths, role: str | None, to: str | None, kind: str | None, **given: Any) -> None:
    """Send a message to a neighbour."""
    client = _client(paths, role)
    if not to or not kind:
        raise Rejected("send needs --as ROLE, --to ROLE and --type TYPE.")
    to, kind = to.strip().lower(), kind.strip().lower()
    refusals.check_edge(client.mailboxes.topology, client.role, to, kind)
    body = _body(given["body"], given["body_file"], given["dash"])
    reply = None if given["reply"] is None else _seq(given["reply"], "--reply")
    more = {"status": given["status"], "command": given["run"], "attachments": given["attach"]}
    click.echo(plain(client.send(to, kind, body, given["refs"], reply, instruction=given["instruction"], **more)))


@command.command()
@_as_option
@with_paths
def inbox(paths: ChainPaths, role: str | None) -> None:
    """List the messages that wait for a role."""
    client = _client(paths, role)
    click.echo("\n".join(map(display.inbox_line, client.inbox())) or f"({client.role} inbox empty)")


@command.command("next")
@_as_option
@with_paths
def next_message(paths: ChainPaths, role: str | None) -> None:
    """Print the oldest waiting message as JSON. It stays until `ack`."""
    oldest = _client(paths, role).inbox(1)
    click.echo(json.dumps(oldest[0].as_json(), indent=2) if oldest else '{"empty":true}')


@command.command()
@_as_option
@click.option("--seq", metavar="SEQ", help="The message.")
@with_paths
def ack(paths: ChainPaths, role: str | None, seq: str | None) -> None:
    """Move a handled message from the inbox to done."""
    click.echo(_client(paths, role).ack(_seq(seq or "", "--seq")))


@command.command("verify")
@with_paths
def verify_ledger(paths: ChainPaths) -> int:
    """Check the ledger's sequence, topology, hashes and anchor."""
    found = verify(paths, Mailboxes(paths.require()).topology)
    for line in (*found.problems, *(f"note: {note}" for note in found.notes)):
        click.echo(plain(line), err=True)
    click.echo(f"FAILED. {found.remedy}" if found.problems else found.summary)
    return int(bool(found.problems))


@command.command()
@click.option("--accept", "is_accepted", is_flag=True, help="First anchor the ledger as it stands, after a cut tail.")
@with_paths
def rebuild(paths: ChainPaths, is_accepted: bool) -> None:
    """Restore the mailboxes from the ledger."""
    refuse_agents()
    mailboxes = Mailboxes(paths.require())
    if is_accepted:
        click.echo(f"anchored {counted(accept(mailboxes), 'message')}")
    click.echo(f"restored {counted(mailboxes.rebuild(), 'mailbox file')}")


@command.command()
@_as_option
@with_paths
def mcp(paths: ChainPaths, role: str | None) -> None:
    """Serve one role's `send` and `read` as MCP tools over stdio."""
    require_mcp_sdk()
    from relay.teams.chain.roles.mcp_tools import serve  # noqa: PLC0415  The MCP SDK may be missing.

    serve(open_mailboxes(paths).paths, acting_role(role))


def _seq(text: str, flag: str) -> int:
    digits = text.strip().removeprefix("#")
    if not (digits.isascii() and digits.isdigit() and len(digits) < 16):
        raise Rejected(f"{flag} needs a message's seq, such as 3.")
    return int(digits)


def _body(text: str | None, file: str | None, dash: str | None) -> str:
    if sum(source is not None for source in (text, file, dash)) > 1:
        raise Rejected("the body is given twice. Use one of --body, --body-file and -.")
    if text is not None and text != "-":
        return text
    # UTF-32 takes four bytes for what UTF-8 stores in one.
    limit = 4 * MAX_BODY_BYTES
    try:
        if file not in (None, "-"):
            return user_files.read_text(Path(str(file)), limit)
        if sys.stdin is None or (sys.stdin.isatty() and (text, file, dash) == (None, None, None)):
            return ""
        if len(data := sys.stdin.buffer.read(limit + 1)) > limit:
            raise Rejected(f"the body is larger than the limit of {MAX_BODY_BYTES // 1024} KiB. Shorten it.")
        return user_files.decode(data, "Standard input")
    except RelayError as error:
        raise Rejected(str(error)) from None
