"""`relay stop`."""

import click

from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.status.views import workflow


@click.command("stop")
@click.option("--now", is_flag=True, help="Pause at once, as Ctrl+C does.")
def command(now: bool) -> None:
    """End the run once the present round is judged."""
    ratchet = workflow(RunPaths.discover())
    if not ratchet.status().is_live:
        click.echo("No supervisor is running here.")
    elif now:
        ratchet.pause()
        click.echo("Paused. The command that started the run resumes it, with the same flags.")
    else:
        ratchet.ask_to_stop()
        click.echo("The run will stop after this round. `relay stop --now` pauses it at once.")
