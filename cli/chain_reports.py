"""relay chain show, trace, audit, status and replay"""

import json
from dataclasses import asdict
from pathlib import Path

import click

from relay.cli.chain import refuse_agents, with_paths
from relay.cli.options import json_option
from relay.supervisor.store import files
from relay.supervisor.text import counted, one_line
from relay.teams.chain.evidence import lineage
from relay.teams.chain.mail.mailboxes import Mailboxes
from relay.teams.chain.mail.paths import ChainPaths, launched_role
from relay.teams.chain.protocol import display
from relay.teams.chain.protocol.message import OWNER, SENTINEL, Message, Rejected
from relay.teams.chain.protocol.state import ChainState
from relay.teams.chain.roles.client import RoleClient
from relay.teams.chain.roles.sentinel import Sentinel, read_findings


@click.command()
@click.option("--role", metavar="ROLE", help="Only what this role sent or received.")
@click.option("--type", "kind", metavar="TYPE", help="Only this type.")
@click.option("--ref", metavar="IDS", help="Only messages with all of these refs: B1, or B1,E2.")
@json_option
@with_paths
def show(paths: ChainPaths, role: str | None, kind: str | None, ref: str | None, as_json: bool) -> None:
    """Print the ledger. A launched agent gets its own edges only."""
    mailboxes = Mailboxes(paths.require())
    client = RoleClient(mailboxes, launched_role() or OWNER, is_launched=launched_role() is not None)
    refs = {name.strip().lower() for name in (ref or "").split(",")} - {""}
    for message in filter(client.may_see, mailboxes.ledger):
        is_wanted = (not role or message.touches(role.lower())) and (not kind or message.type == kind.lower())
        if is_wanted and refs <= {name.lower() for name in message.refs}:
            _print(message, as_json)


@click.command()
@click.argument("target", metavar="SEQ|COMMIT")
@json_option
@with_paths
def trace(paths: ChainPaths, target: str, as_json: bool) -> None:
    """Follow the line from the Owner's sentence to a commit."""
    refuse_agents(but=SENTINEL)
    state = ChainState(Mailboxes(paths.require()).ledger)
    line = lineage.trace(state, lineage.find(state, target, paths.project))
    for message in line:
        _print(message, as_json)
    if not as_json:
        commits = dict.fromkeys(filter(None, map(lineage.commit_of, line)))
        click.echo("\n".join(f"commit {one_line(commit)}" for commit in commits) or "No commit yet.")


@click.command()
@click.option("--warn", is_flag=True, help="Also send the warnings, as the dispatcher does.")
@json_option
@with_paths
def audit(paths: ChainPaths, warn: bool, as_json: bool) -> None:
    """Run the Sentinel's model-free pass, and print the findings."""
    refuse_agents(but=SENTINEL)
    mailboxes = Mailboxes(paths.require())
    state = ChainState(mailboxes.ledger)
    if warn:
        Sentinel(mailboxes, state).first_pass(warn=True, start=0)
    else:
        Sentinel(mailboxes, state).look()
    found = [one for one in read_findings(paths) if one.severity != "ok"]
    for one in found:
        line = f'#{one.seq} {one.edge} {one.severity} {one.rule}: {one.finding} "{one.quote}"'
        click.echo(json.dumps(asdict(one)) if as_json else line)
    if not as_json:
        total = f"{counted(len(found), 'finding')} in {counted(len(state.messages), 'message')}"
        click.echo(f"{total}. The report: {paths.audit / 'report.md'}")


@click.command()
@json_option
@with_paths
def status(paths: ChainPaths, as_json: bool) -> None:
    """Show the behaviours, the spend and any open question."""
    from relay.teams.chain.status import describe, gather

    refuse_agents(but=SENTINEL)
    mailboxes = Mailboxes(paths.require())
    state = ChainState(mailboxes.ledger)
    click.echo(json.dumps(gather(mailboxes, state), indent=2) if as_json else "\n".join(describe(mailboxes, state)))


@click.command()
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="By default replay.html in --root."
)
@with_paths
def replay(paths: ChainPaths, output: Path | None) -> None:
    """Write the conversation as one HTML page, and print its path."""
    from relay.teams.chain.replay import render

    refuse_agents(but=SENTINEL)
    path = output or paths.root / "replay.html"
    if path.suffix.lower() not in (".html", ".htm"):
        raise Rejected(f"{path} would be overwritten with a page. Give a name that ends in .html.")
    files.replace(path, render(Mailboxes(paths.require())), durable=False)
    click.echo(path)


def _print(message: Message, as_json: bool) -> None:
    click.echo(json.dumps(message.as_json()) if as_json else display.full(message))
