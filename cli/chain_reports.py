"""relay chain show, trace, audit, status and replay"""

import json
from dataclasses import asdict
from pathlib import Path

import click

from relay.cli.chain import in_folder, refuse_agents
from relay.cli.options import json_option
from relay.supervisor.store import files
from relay.supervisor.text import counted, one_line
from relay.teams.chain.evidence import lineage
from relay.teams.chain.mail.mailboxes import Post
from relay.teams.chain.mail.paths import Folder, launched_role
from relay.teams.chain.protocol import display
from relay.teams.chain.protocol.message import OWNER, SENTINEL, Message, Rejected
from relay.teams.chain.protocol.state import Story
from relay.teams.chain.roles.client import Desk
from relay.teams.chain.roles.sentinel import Sentinel, read_findings


@click.command()
@click.option("--role", metavar="ROLE", help="Only what this role sent or received.")
@click.option("--type", "kind", metavar="TYPE", help="Only this type.")
@click.option("--ref", metavar="IDS", help="Only messages with all of these refs: B1, or B1,E2.")
@json_option
@in_folder
def show(folder: Folder, role: str | None, kind: str | None, ref: str | None, as_json: bool) -> None:
    """Print the ledger. A launched agent gets its own edges only."""
    post = Post(folder.require())
    desk = Desk(post, launched_role() or OWNER, is_launched=launched_role() is not None)
    refs = {name.strip().lower() for name in (ref or "").split(",")} - {""}
    for message in filter(desk.may_see, post.ledger):
        is_wanted = (not role or message.touches(role.lower())) and (not kind or message.type == kind.lower())
        if is_wanted and refs <= {name.lower() for name in message.refs}:
            _print(message, as_json)


@click.command()
@click.argument("target", metavar="SEQ|COMMIT")
@json_option
@in_folder
def trace(folder: Folder, target: str, as_json: bool) -> None:
    """Follow the line from the Owner's sentence to a commit."""
    refuse_agents(but=SENTINEL)
    story = Story(Post(folder.require()).ledger)
    line = lineage.trace(story, lineage.find(story, target, folder.project))
    for message in line:
        _print(message, as_json)
    if not as_json:
        commits = dict.fromkeys(filter(None, map(lineage.commit_of, line)))
        click.echo("\n".join(f"commit {one_line(commit)}" for commit in commits) or "No commit yet.")


@click.command()
@click.option("--warn", is_flag=True, help="Also send the warnings, as the dispatcher does.")
@json_option
@in_folder
def audit(folder: Folder, warn: bool, as_json: bool) -> None:
    """Run the Sentinel's model-free pass, and print the findings."""
    refuse_agents(but=SENTINEL)
    post = Post(folder.require())
    story = Story(post.ledger)
    if warn:
        Sentinel(post, story).first_pass(warn=True, start=0)
    else:
        Sentinel(post, story).look()
    found = [one for one in read_findings(folder) if one.severity != "ok"]
    for one in found:
        line = f'#{one.seq} {one.edge} {one.severity} {one.rule}: {one.finding} "{one.quote}"'
        click.echo(json.dumps(asdict(one)) if as_json else line)
    if not as_json:
        total = f"{counted(len(found), 'finding')} in {counted(len(story.messages), 'message')}"
        click.echo(f"{total}. The report: {folder.audit / 'report.md'}")


@click.command()
@json_option
@in_folder
def status(folder: Folder, as_json: bool) -> None:
    """Show the behaviours, the spend and any open question."""
    from relay.teams.chain.status import describe, gather

    refuse_agents(but=SENTINEL)
    post = Post(folder.require())
    story = Story(post.ledger)
    click.echo(json.dumps(gather(post, story), indent=2) if as_json else "\n".join(describe(post, story)))


@click.command()
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="By default replay.html in --root."
)
@in_folder
def replay(folder: Folder, output: Path | None) -> None:
    """Write the conversation as one HTML page, and print its path."""
    from relay.teams.chain.replay import render

    refuse_agents(but=SENTINEL)
    path = output or folder.root / "replay.html"
    if path.suffix.lower() not in (".html", ".htm"):
        raise Rejected(f"{path} would be overwritten with a page. Give a name that ends in .html.")
    files.replace(path, render(Post(folder.require())), durable=False)
    click.echo(path)


def _print(message: Message, as_json: bool) -> None:
    click.echo(json.dumps(message.as_json()) if as_json else display.full(message))
