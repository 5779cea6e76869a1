"""`relay show`."""

import click

from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.status import runs
from relay.supervisor.ratchet.status.choosing import round_number
from relay.supervisor.ratchet.status.lookup import round_story, task_story


@click.command("show")
@click.argument("subject", metavar="[ROUND|TASK]", required=False)
@click.option("--run", "name", metavar="NAME", help="Another run that `relay runs` lists, such as an archived one.")
def command(subject: str | None, name: str | None) -> None:
    """Show a round's verdict, votes, cost and diff, or a task's attempts and proof. The default is the latest round."""
    state = runs.read(RunPaths.discover(), name)
    number = round_number(state, subject) if subject else None
    for line in task_story(state, subject) if subject and number is None else round_story(state, number):
        click.echo(line)
