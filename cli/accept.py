"""`relay accept`."""

import click

from relay.cli.verdicts import overrule, started_run
from relay.supervisor.ratchet.record.wins import outcomes
from relay.supervisor.ratchet.status.choosing import require_judged
from relay.supervisor.store.inbox import AcceptRequest


@click.command("accept")
@click.argument("number", metavar="ROUND", type=click.IntRange(min=0))
def command(number: int) -> int:
    """Put a round that lost, or that you dropped, into the champion, and measure it again."""
    state = started_run()
    require_judged(state, number)
    if outcomes(state.paths).left_out(number):
        return overrule(state, AcceptRequest(round=number))
    click.echo(f"The champion holds round {number} already.")
    return overrule(state, None)
