"""`relay logs`."""

import click

from relay.cli.workflows import recency, workflows
from relay.supervisor.errors import RelayError
from relay.supervisor.workflow.logs import session_log, slot_log


@click.command("logs")
@click.argument("session", type=click.IntRange(min=1), required=False)
@click.option("-f", "--follow", is_flag=True, help="Keep printing: to the end of SESSION, or without one, of the run.")
@click.option("--slot", type=click.IntRange(min=0), metavar="N", help="With several builders: the latest in this slot.")
@click.option("--of", "name", type=click.Choice(["ratchet", "pair", "chain"]), help="By default, whichever ran last.")
def command(session: int | None, follow: bool, slot: int | None, name: str | None) -> None:
    """Show a session's output readably: the latest, or number SESSION."""
    if session and slot is not None:
        raise click.UsageError("Give SESSION or --slot, not both.")
    if not (candidates := [one for one in workflows() if name in (None, one.name)]):
        raise RelayError(f"The {name} has not run here.")
    found = max(candidates, key=recency)
    for line in session_log(found, session, follow=follow) if slot is None else slot_log(found, slot, follow=follow):
        click.echo(line)
