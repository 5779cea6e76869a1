"""The run."""

from collections.abc import Callable
from typing import NoReturn

from relay.supervisor.config.load import Overrides
from relay.supervisor.config.models import Config
from relay.supervisor.errors import Exit, Stop
from relay.supervisor.process.runner import Runner
from relay.supervisor.ratchet import stops
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.run import Run, open_run
from relay.supervisor.ratchet.schedule.scheduler import (
    End,
    Idle,
    StartBuilding,
    StartDetecting,
    StartJudging,
    StartOverruling,
    WaitOutHold,
    next_action,
)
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
                    history = run.state.history
                    if not (history.pending or history.to_overrule or run.must_verify_tasks or run.must_try_the_whole):
                        run.rounds.wait_out_hold()  # A run that is already at a cap has not started.
                    ready()
                with run.rounds.slots:
                    _play(run, once)
            except Stop as raised:
                stop = stops.final(run.state, run.before_delivery(raised))
                code, summary = stop.code, run.finish(stop)
        # Only now is it true that the lock is free and nothing is left running.
        for line in summary:
            terminal.say(line)
    return code


def _play(run: Run, once: bool) -> NoReturn:
    rounds, before = run.rounds, run.state.account.spent
    while True:
        action = next_action(rounds.situation())
        if (
            once
            and rounds.last_line
            and not rounds.ending
            and not isinstance(action, StartDetecting | StartOverruling | StartJudging | Idle)
        ):
            raise run.stop_after_one(rounds.last_line, before)
        match action:
            case StartDetecting():
                rounds.detect(action)
            case StartOverruling():
                rounds.overrule(action)
            case StartJudging():
                rounds.judge(action)
            case StartBuilding():
                before = run.state.account.spent
                rounds.build(action)
            case WaitOutHold():
                rounds.wait_out_hold()
            case Idle():
                rounds.idle(action)
            case End(stop) if stop.code == Exit.OK and run.must_verify_tasks:
                run.verify_tasks()  # It may reopen some, and then the run goes on.
            case End(stop) if stop.code == Exit.OK and run.must_try_the_whole:
                run.try_the_whole()  # What the tester finds becomes tasks.
            case End(stop):
                raise stop
