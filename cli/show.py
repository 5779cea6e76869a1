"""`relay show`."""

import click

from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.status import runs
from relay.supervisor.ratchet.status.lookup import round_story


@click.command("show")
@click.argument("number", metavar="[ROUND]", type=click.IntRange(min=0), required=False)
@click.option("--run", "name", metavar="NAME", help="Another run that `relay runs` lists, such as an archived one.")
def command(number: int | None, name: str | None) -> None:
    """Show a round's summary, verdict, votes, cost and diff: the latest, or number ROUND."""
    for line in round_story(runs.read(RunPaths.discover(), name), number):
        click.echo(line)
