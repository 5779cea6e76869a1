"""The run."""

from collections.abc import Callable
from typing import NoReturn

from relay.supervisor.config.load import Overrides
from relay.supervisor.config.models import Config
from relay.supervisor.errors import Exit, Stop
from relay.supervisor.process.runner import Runner
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.run import Run, open_run
from relay.supervisor.report.terminal import Terminal

Preflight = Callable[[RunPaths, Config, Runner], None]


def supervise(
    paths: RunPaths,
    overrides: Overrides,
    preflight: Preflight,
    *,
    once: bool = False,
    ready: Callable[[], None] | None = None,
) -> Exit:
    """Start or resume the run, and carry it to its next stop."""
    with Terminal() as terminal:
        with open_run(paths, overrides, terminal, once=once) as run:
            try:
                run.recover()
                run.check()
                preflight(paths, run.state.config, run.engine.runner)
                run.begin()
                if ready:
                    if not run.state.history.pending:
                        run.admit()  # A run that is already at a cap has not started.
                    ready()
                _rounds(run, once)
            except Stop as stop:
                code, summary = stop.code, run.finish(stop)
        # Only now is it true that the lock is free and nothing is left running.
        for line in summary:
            terminal.say(line)
    return code


def _rounds(run: Run, once: bool) -> NoReturn:
    run.judge()  # A round may have been submitted just before the last stop.
    while True:
        run.admit()
        before = run.state.account.spent
        line = run.build()
        run.judge()
        if once:
            raise run.stop_after_one(line, before)
