"""relay chain show, trace, audit, status and replay"""

import json
import os
from dataclasses import asdict
from pathlib import Path

import click

from relay.cli.chain import refuse_agents, with_paths
from relay.cli.options import json_option
from relay.supervisor.store.secrets import write_page
from relay.supervisor.text import counted, one_line
from relay.teams.chain.evidence import lineage
from relay.teams.chain.mail.mailboxes import Mailboxes
from relay.teams.chain.mail.paths import ChainPaths, launched_role
from relay.teams.chain.protocol import display
from relay.teams.chain.protocol.message import OWNER, SENTINEL, Message, Rejected
from relay.teams.chain.protocol.state import ChainState
from relay.teams.chain.replay import render
from relay.teams.chain.roles.client import RoleClient
from relay.teams.chain.roles.sentinel import Sentinel, all_findings
from relay.teams.chain.status import ChainStatus


@click.command()
@click.option("--role", metavar="ROLE", help="Only what this role sent or received.")
@click.option("--type", "kind", metavar="TYPE", help="Only this type.")
@click.option("--ref", metavar="IDS", help="Only messages about all of these ids: B1, or B1,E2.")
@json_option
@with_paths
def show(paths: ChainPaths, role: str | None, kind: str | None, ref: str | None, as_json: bool) -> None:
    """Print the ledger. A launched agent gets its own edges only."""
    mailboxes = Mailboxes(paths.require())
    client = RoleClient(mailboxes, launched_role() or OWNER, is_launched=launched_role() is not None)
    refs = {name.strip().lower() for name in (ref or "").split(",")} - {""}
    state = ChainState(mailboxes.ledger if refs else ())
    for message in filter(client.may_see, mailboxes.ledger):
        is_wanted = (not role or message.touches(role.lower())) and (not kind or message.type == kind.lower())
        if is_wanted and (not refs or refs <= _names(state, message)):
            _print(message, as_json)


@click.command()
@click.argument("target", metavar="SEQ|BEHAVIOUR|COMMIT")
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
    """Run the Sentinel's model-free pass, and print the findings. In Relay's own folder, new ones are recorded."""
    refuse_agents(but=SENTINEL)
    mailboxes = Mailboxes(paths.require())
    state = ChainState(mailboxes.ledger)
    is_recorded = warn or (not paths.is_foreign and os.access(paths.root, os.W_OK))
    if warn:
        Sentinel(mailboxes, state).first_pass(warn=True, start=0)
    elif is_recorded:
        Sentinel(mailboxes, state).look()
    found = all_findings(paths, state)
    for one in found:
        line = f'#{one.seq} {one.edge} {one.severity} {one.rule}: {one.finding} "{one.quote}"'
        click.echo(json.dumps(asdict(one)) if as_json else line)
    if not as_json:
        total = f"{counted(len(found), 'finding')} in {counted(len(state.messages), 'message')}"
        click.echo(f"{total}. The report: {paths.audit / 'report.md'}" if is_recorded else f"{total}.")


@click.command()
@json_option
@with_paths
def status(paths: ChainPaths, as_json: bool) -> None:
    """Show who is working, the spend, the progress and any open question."""
    refuse_agents(but=SENTINEL)
    found = ChainStatus(Mailboxes(paths.require()))
    click.echo(json.dumps(found.as_json(), indent=2) if as_json else "\n".join(found.describe()))


@click.command()
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="By default replay.html in --root."
)
@with_paths
def replay(paths: ChainPaths, output: Path | None) -> None:
    """Write the conversation as one HTML page, and print its path."""
    refuse_agents(but=SENTINEL)
    path = output or paths.root / "replay.html"
    if path.suffix.lower() not in (".html", ".htm"):
        raise Rejected(f"{path} would be overwritten with a page. Give a name that ends in .html.")
    write_page(path, render(Mailboxes(paths.require())))
    click.echo(path)


def _print(message: Message, as_json: bool) -> None:
    click.echo(
        json.dumps(message.as_json()) if as_json else (display.for_role if launched_role() else display.full)(message)
    )


def _names(state: ChainState, message: Message) -> set[str]:
    """Its refs, and the ids that its place in the conversation gives it."""
    topic = state.topics.of(message)
    return {
        name.lower() for name in (*message.refs, *topic.expectations, topic.behaviour.id if topic.behaviour else "")
    }
