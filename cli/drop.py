"""`relay drop`."""

import click

from relay.cli.verdicts import overrule, started_run, users_words
from relay.supervisor.ratchet.status.choosing import wins_named
from relay.supervisor.store.inbox import DropRequest


@click.command("drop")
@click.argument("name", metavar="ROUND|TASK")
@click.option("--reason", required=True, metavar="TEXT", help="Why. Later builders and reviewers are told.")
def command(name: str, reason: str) -> int:
    """Take a won round or a task out of the champion, and keep what came later.

    The result goes through the gates and is measured again. If later work needs it, nothing is changed.
    """
    state, reason = started_run(), users_words(reason, "reason")
    rounds = [win.verdict.round for win in wins_named(state, name)]
    if held := [number for number in rounds if number not in state.history.gone]:
        return overrule(state, DropRequest(rounds=held, reason=reason))
    click.echo(f"Round {rounds[-1]} is out of the champion already.")
    return overrule(state, None)
