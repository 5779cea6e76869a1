"""`relay repair`."""

import sys

import click

from relay.supervisor.errors import Exit
from relay.supervisor.ratchet import boundary
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.record.repair import Repair
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.ratchet.status.resume import as_last_started, how_to_go_on
from relay.supervisor.session.engine import hold_lock
from relay.supervisor.text import plain


@click.command("repair")
@click.option("--yes", is_flag=True, help="Do it without asking.")
def command(yes: bool) -> int:
    """Restore a damaged or deleted record from its mirror and refs. The damaged files are kept."""
    paths = RunPaths.discover()
    with hold_lock(paths.engine):
        repair = Repair(paths)
        steps = repair.plan()
        if steps:
            click.echo(plain("\n".join(["Relay will:", *(f"  {step.description}" for step in steps)])))
            if not yes and not (sys.stdin.isatty() and click.confirm("Go ahead?")):
                click.echo("Nothing was changed. `relay repair --yes` does it.")
                return Exit.FAULT
        for step in steps:
            step.apply()
        if repair.kept.exists():
            click.echo(plain(f"The damaged files are kept in {repair.kept}."))
        stop = boundary.check(RunState.read(paths)).stop if paths.has_run else None
    if stop:
        click.echo(plain(f"There is still {stop.reason}."))
        return Exit.FAULT
    click.echo(f"The record is whole again, and {_next_step(paths)}." if steps else "There is nothing to repair.")
    return Exit.OK


def _next_step(paths: RunPaths) -> str:
    state = as_last_started(paths) if paths.has_run else None
    return how_to_go_on(state) if state and state.history.start else "`relay run` starts the run"
