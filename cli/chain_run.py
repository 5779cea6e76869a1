"""relay chain run"""

import click

from relay.cli.chain import refuse_agents, with_paths
from relay.cli.options import override_options
from relay.supervisor.config.load import Overrides
from relay.teams.chain import run as running
from relay.teams.chain.dispatcher import Limits
from relay.teams.chain.mail.paths import ChainPaths

_COUNT = click.IntRange(min=1)


@click.command()
@click.argument("problem", required=False)
@click.option(
    "--max-verdicts",
    type=_COUNT,
    default=5,
    show_default=True,
    metavar="N",
    help="Ask the Owner when one behaviour has failed this many examinations.",
)
@click.option("--audit-every", type=_COUNT, metavar="N", help="Also have a model audit each N new messages.")
@override_options
@with_paths
def run(
    paths: ChainPaths, problem: str | None, max_verdicts: int, audit_every: int | None, overrides: Overrides
) -> int:
    """Take PROBLEM from a wish to proven code, with you as the Owner.

    The same command, or one without PROBLEM, carries on after a pause, a cap or a crash. The caps count one problem.
    The Builder works in a private clone, with approvals off.
    """
    refuse_agents()
    return running.run(paths, problem, overrides, Limits(max_verdicts, audit_every))
