"""`relay note`."""

import click

from relay.supervisor.config.load import load_config
from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.store.inbox import NOTE_LIMIT, NoteRequest
from relay.supervisor.text import plain


@click.command("note")
@click.argument("text", nargs=-1, required=True)
def command(text: tuple[str, ...]) -> None:
    """Put TEXT in the next round's prompt, once."""
    paths = RunPaths.discover()
    if not paths.has_run:
        load_config(paths.root)
    note = " ".join(text).strip()
    if not note:
        raise RelayError("The note is blank. Write what the next builder should know.")
    if len(note) > NOTE_LIMIT:
        raise RelayError(f"The note is longer than the limit of {NOTE_LIMIT} characters. Put it in gauntlet/brief.md.")
    paths.engine.inbox.put(NoteRequest(text=plain(note)))
    click.echo("The next round's builder will read it.")
