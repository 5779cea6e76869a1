"""`relay rework`."""

import click

from relay.cli.verdicts import started_run, users_words
from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.status.choosing import wins_named
from relay.supervisor.ratchet.status.resume import as_last_started, how_to_resume
from relay.supervisor.ratchet.status.views import workflow
from relay.supervisor.store.inbox import ReworkRequest


@click.command("rework")
@click.argument("name", metavar="ROUND|TASK")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
def command(name: str, words: tuple[str, ...]) -> None:
    """Have a builder change a won round or a task as TEXT says, and a reviewer hold it to that."""
    state, text = started_run(), users_words(" ".join(words), "text")
    paths, win = state.paths, wins_named(state, name)[-1]
    if (number := win.verdict.round) in state.history.gone:
        raise RelayError(
            f"The champion no longer holds round {number}.", remedy=f"`relay accept {number}` restores it."
        )
    if all((one.round, one.text) != (number, text) for one in state.history.open_reworks):
        paths.engine.inbox.put(ReworkRequest(round=number, text=text))
    then = "the live run takes it up" if workflow(paths).status().is_live else how_to_resume(as_last_started(paths))
    click.echo(f"The next builder reworks {win.name}, and {then}.")
