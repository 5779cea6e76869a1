"""`relay stop`."""

import click

from relay.cli.workflows import workflows


@click.command("stop")
@click.option("--now", is_flag=True, help="Pause at once, as Ctrl+C does.")
def command(now: bool) -> None:
    """End the run once the rounds in work are judged, or a team's once its present session has ended."""
    live = [one for one in workflows() if one.status().is_live]
    if not live:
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
