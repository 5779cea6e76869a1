"""`relay show`."""

import click

from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.record.state import RunState
from relay.supervisor.ratchet.status.lookup import round_story


@click.command("show")
@click.argument("number", metavar="[ROUND]", type=click.IntRange(min=0), required=False)
def command(number: int | None) -> None:
    """Show a round's summary, verdict, votes, cost and diff: the latest, or number ROUND."""
    for line in round_story(RunState.read(RunPaths.discover()), number):
        click.echo(line)
