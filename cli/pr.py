"""`relay pr`."""

import shlex

import click

from relay.supervisor.ratchet.deliver import publishing
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.text import plain


@click.command("pr")
@click.option("--dry-run", is_flag=True, help="Print the two commands and the description, and run nothing.")
def command(dry_run: bool) -> None:
    """Push the champion's branch, and open a pull request from gauntlet/pull-request.md with `gh`."""
    paths = RunPaths.discover()
    proposal = publishing.propose(RunState.read(paths))
    if dry_run:
        commands = f"  {shlex.join(proposal.push)}\n  {shlex.join(proposal.create)}"
        click.echo(plain(f"It would run:\n{commands}\nwith this description:\n\n{proposal.body}"), nl=False)
    else:
        click.echo(plain(publishing.publish(proposal, paths.root)))
