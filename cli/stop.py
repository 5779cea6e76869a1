"""`relay stop`."""

import signal
import time

import click

from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.status.views import SupervisorStatus
from relay.supervisor.store import files


@click.command("stop")
@click.option("--now", is_flag=True, help="Pause at once, as Ctrl+C does.")
def command(now: bool) -> None:
    """End the run once the present round is judged."""
    paths = RunPaths.discover()
    supervisor = SupervisorStatus.read(paths).supervisor
    if not supervisor:
        click.echo("No supervisor is running here.")
    elif now:
        supervisor.signal(signal.SIGTERM)
        supervisor.signal(signal.SIGCONT)
        while supervisor.is_alive():
            time.sleep(0.05)
        click.echo("Paused. The command that started the run resumes it, with the same flags.")
    else:
        files.replace(paths.engine.stop_request, "", durable=False)
        click.echo("The run will stop after this round. `relay stop --now` pauses it at once.")
