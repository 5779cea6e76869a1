"""relay chain run"""

import click

from relay.cli.chain import refuse_agents, with_paths
from relay.cli.options import override_options
from relay.supervisor.budget.flags import CapFlags
from relay.supervisor.config.load import Overrides
from relay.teams.chain import run as running
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.mcp_sdk import require_mcp_sdk

_COUNT = click.IntRange(min=1)


@click.command()
@click.argument("problem", required=False)
@click.option(
    "--max-verdicts",
    type=_COUNT,
    metavar="N",
    help="Ask the Owner when one behaviour has failed this many examinations. By default 5.",
)
@click.option("--audit-every", type=_COUNT, metavar="N", help="Also have a model audit each N new messages.")
@click.option("--dry-run", is_flag=True, help="Print the next spawn. Start nothing and write nothing.")
@override_options
@with_paths
def run(
    paths: ChainPaths,
    problem: str | None,
    max_verdicts: int | None,
    dry_run: bool,
    audit_every: int | None,
    overrides: Overrides,
) -> int:
    """Take PROBLEM from a wish to proven code, with you as the Owner.

    The same command, or one without PROBLEM, carries on after a pause, a cap or a crash. Caps hold for the problem.
    The Builder works in a private clone, with approvals off.
    """
    refuse_agents()
    given = CapFlags(caps=dict(overrides.caps), max_verdicts=max_verdicts)
    if dry_run:
        click.echo(running.preview(paths, problem, overrides, given))
        return 0
    require_mcp_sdk()
    return running.run(paths, problem, overrides, given, audit_every)
