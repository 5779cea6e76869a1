"""`relay logs`."""

import click

from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.status.views import workflow
from relay.supervisor.workflow.logs import session_log, slot_log


@click.command("logs")
@click.argument("session", type=click.IntRange(min=1), required=False)
@click.option("-f", "--follow", is_flag=True, help="Keep printing: to the end of SESSION, or without one, of the run.")
@click.option("--slot", type=click.IntRange(min=0), metavar="N", help="With several builders: the latest in this slot.")
def command(session: int | None, follow: bool, slot: int | None) -> None:
    """Show a session's output readably: the latest, or number SESSION."""
    if session and slot is not None:
        raise click.UsageError("Give SESSION or --slot, not both.")
    found = workflow(RunPaths.discover())
    for line in session_log(found, session, follow=follow) if slot is None else slot_log(found, slot, follow=follow):
        click.echo(line)
