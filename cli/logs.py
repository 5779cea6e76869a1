"""`relay logs`."""

import click

from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.status.views import workflow
from relay.supervisor.workflow.logs import session_log


@click.command("logs")
@click.argument("session", type=click.IntRange(min=1), required=False)
@click.option("-f", "--follow", is_flag=True, help="Keep printing: to the end of SESSION, or without one, of the run.")
def command(session: int | None, follow: bool) -> None:
    """Show a session's output readably: the latest, or number SESSION."""
    for line in session_log(workflow(RunPaths.discover()), session, follow=follow):
        click.echo(line)
