"""`relay check`."""

import time

import click

from relay.supervisor.errors import Exit
from relay.supervisor.ratchet import boundary
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.store.lock import is_held
from relay.supervisor.text import counted, plain


@click.command("check")
def command() -> int:
    """Run the boundary check alone. It changes nothing, and exits 4 on a fault."""
    paths = RunPaths.discover()
    # A live supervisor may write between two of the reads. A real fault is still there a moment later.
    for _ in range(3):
        state = RunState.read(paths)
        findings = boundary.check(state)
        if not findings.faults or not is_held(paths.engine.lock):
            break
        time.sleep(0.2)
    for kind, found in (("Fault", findings.faults), ("Warning", findings.warnings)):
        for text in found:
            click.echo(plain(f"{kind}: {text}."))
    if findings.faults:
        return Exit.FAULT
    history = state.history
    if history.start:
        rounds = counted(history.rounds, "round")
        click.echo(f"The record is intact: {rounds}; the champion is {history.champion_name}.")
    else:
        click.echo("No run has started here.")
    return Exit.OK
