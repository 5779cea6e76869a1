"""`relay stop`."""

import click

from relay.cli.workflows import workflows
from relay.supervisor.store.lock import is_held


@click.command("stop")
@click.option("--now", is_flag=True, help="Pause at once, as Ctrl+C does.")
def command(now: bool) -> None:
    """End the run once the rounds in work are judged, or a team's once its present session has ended."""
    known = workflows()
    live = [one for one in known if one.status().is_live]
    starting = [one for one in known if one not in live and is_held(one.shared.lock)]
    for one in starting:
        one.ask_to_stop()
        click.echo("Relay is busy here. If that is a run which is starting, it will stop before its first session.")
    if not (live or starting):
        click.echo("No supervisor is running here.")
    for one in live:
        is_ratchet = one.name == "ratchet"
        if now:
            one.pause()
            same = "The command that started the run resumes it, with the same flags."
            click.echo(f"Paused. {same}" if is_ratchet else f"Paused the {one.name}. `{one.command}` resumes it.")
        else:
            one.ask_to_stop()
            run = "The run will stop once every round that has begun is judged"
            when = run if is_ratchet else f"The {one.name} will stop after this session"
            click.echo(f"{when}. `relay stop --now` pauses it at once.")
