"""`relay note`."""

import click

from relay.supervisor.config.load import load_config
from relay.supervisor.ratchet.record import notes
from relay.supervisor.ratchet.record.paths import RunPaths


@click.command("note")
@click.argument("text", nargs=-1, required=True)
def command(text: tuple[str, ...]) -> None:
    """Put TEXT in the next round's prompt, once."""
    paths = RunPaths.discover()
    if not paths.has_run:
        load_config(paths.root)
    notes.add(paths, " ".join(text))
    click.echo("The next round's builder will read it.")
