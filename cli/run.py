"""`relay run`."""

import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import click

from relay.cli.options import override_options, tasks_option
from relay.cli.workflows import team_runs
from relay.doctor.run import preflight
from relay.supervisor.config.load import Overrides, config_path, load_config
from relay.supervisor.config.models import MAX_SLOTS
from relay.supervisor.init import initialise, plan
from relay.supervisor.init.backlog import list_name
from relay.supervisor.loop import supervise
from relay.supervisor.process.environment import RELAY_ARGV
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.ratchet.status.preview import preview
from relay.supervisor.text import plain

_READY = "RELAY_READY_DESCRIPTOR"


@click.command("run")
@click.argument("goal", required=False)
@click.option("--once", is_flag=True, help="Run one builder session, judge its round, and say how it fitted.")
@click.option("--dry-run", is_flag=True, help="Print the next spawn. Start nothing and write nothing.")
@click.option("--detach", "detached", is_flag=True, help="Go on in the background once the start has succeeded.")
@click.option(
    "--max-rounds", type=click.IntRange(min=1), metavar="N", help="Round cap for this start. Earlier rounds count."
)
@click.option("--parallel", type=click.IntRange(1, MAX_SLOTS), metavar="N", help="Run this many builders at once.")
@click.option("--no-sandbox", is_flag=True, help="Leave the sandbox out of a new relay.json.")
@tasks_option
@override_options
def command(
    goal: str | None,
    once: bool,
    dry_run: bool,
    detached: bool,
    parallel: int | None,
    no_sandbox: bool,
    tasks: Path | None,
    overrides: Overrides,
) -> int:
    """Start or resume the run. With a GOAL or --tasks, write relay.json and gauntlet/ first."""
    paths, overrides = RunPaths.discover(), replace(overrides, parallel=parallel)
    listed = list_name(paths.root, tasks) if tasks else None
    sets_up = goal is not None or listed is not None
    sandbox = False if no_sandbox else None
    if no_sandbox and config_path(paths.root).exists() and load_config(paths.root).sandbox.enabled:
        raise click.UsageError("relay.json has the sandbox on. To turn it off, run `relay init --no-sandbox`.")
    if dry_run:
        for run in team_runs():
            click.echo(run.headline)
        planned = plan(paths, goal, overrides, tasks=listed, sandbox=sandbox) if sets_up else None
        state = RunState.read(paths, overrides, planned.config if planned else None)
        click.echo(preview(state, planned.brief if planned else None))
        return 0
    ready = _ready_signal()
    # A run whose relay.json is gone needs `relay repair`, not a new one.
    if sets_up and not ready and (config_path(paths.root).exists() or not paths.has_run):
        initialise(paths.root, goal, overrides, _say, with_caps=False, tasks=listed, sandbox=sandbox)
    if detached and not ready:
        return _detach(paths.engine.folder / "run.log", sys.argv[1:])
    return supervise(paths, overrides, preflight, once=once, ready=ready)


def _say(text: str) -> None:
    click.echo(plain(text))


def _detach(log: Path, arguments: Sequence[str]) -> int:
    """The same command again, away from the terminal, watched until its start has succeeded."""
    log.parent.mkdir(parents=True, exist_ok=True)
    listening, telling = os.pipe()
    with log.open("ab") as output, log.open("rb") as reader:
        reader.seek(0, os.SEEK_END)
        child = subprocess.Popen(
            [*RELAY_ARGV, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env={**os.environ, _READY: str(telling)},
            pass_fds=[telling],
            start_new_session=True,
        )
        os.close(telling)
        try:
            has_started = bool(os.read(listening, 1))
        except KeyboardInterrupt:
            has_started = False
            child.terminate()
        code = 0 if has_started else child.wait()
        click.echo(reader.read(), nl=False, err=not has_started)
    if has_started:
        click.echo(f"Relay goes on in the background as PID {child.pid}, and writes to {log}.")
        click.echo("`relay status` shows how it is going, and `relay stop` ends it.")
    return code if code >= 0 else 128 - code


def _ready_signal() -> Callable[[], None] | None:
    """In the detached process: how to say that the start has succeeded."""
    if _READY not in os.environ:
        return None
    descriptor = int(os.environ.pop(_READY))
    os.set_inheritable(descriptor, False)

    def ready() -> None:
        with suppress(OSError), open(descriptor, "wb") as pipe:
            pipe.write(b"!")

    return ready
