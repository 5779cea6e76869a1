"""`relay note`."""

import click

from relay.supervisor.config.load import load_config
from relay.supervisor.ratchet.record import notes
from relay.supervisor.ratchet.record.paths import Layout


@click.command("note")
@click.argument("text", nargs=-1, required=True)
def command(text: tuple[str, ...]) -> None:
    """Put TEXT in the next round's prompt, once."""
    layout = Layout.discover()
    if not layout.has_run:
        load_config(layout.root)
    notes.add(layout, " ".join(text))
    click.echo("The next round's builder will read it.")
