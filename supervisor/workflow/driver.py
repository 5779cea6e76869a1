"""One supervisor's time with a run, from the lock to its last word. Every workflow goes like this:

with lock(workflow):
    ...  # Read the record, and refuse what cannot work.
    with drive(account, config, Announcer(workflow, terminal)) as driver:
        try:
            for lost in driver.recover():
                ...  # Write its line.
            driver.begin()
            ...  # Run sessions on driver.engine, until it raises Stop.
        except Stop as stop:
            driver.end(stop)
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from relay.supervisor import upgrade
from relay.supervisor.budget.account import Account
from relay.supervisor.config.models import Config
from relay.supervisor.errors import Exit, Stop
from relay.supervisor.process import ownership
from relay.supervisor.process.watcher import Activity, Watcher
from relay.supervisor.report.terminal import Terminal
from relay.supervisor.report.view import State
from relay.supervisor.session.engine import Engine, hold_lock
from relay.supervisor.session.spec import Outcome
from relay.supervisor.store import files, temporary
from relay.supervisor.text import one_line, timestamp
from relay.supervisor.workflow.state import SupervisorStatus, Workflow

_KEPT_WARNINGS = 8


class Announcer(Watcher):
    """Tells the terminal what the engine does, and other processes how the supervisor stands."""

    def __init__(self, workflow: Workflow, terminal: Terminal) -> None:
        self.workflow = workflow
        self.terminal = terminal
        self.keep_time: Callable[[], None] = lambda: None
        me = ownership.myself()
        self.status = SupervisorStatus(
            state="running", reason="starting", pid=me.pid, process_start=me.start, run=workflow.run
        )

    def start(self) -> None:
        self.update_status()

    def update_status(self, **changes: object) -> None:
        self.status = self.status.model_copy(update=changes)
        self.workflow.save_status(self.status)

    def close(self, ending: State, reason: str) -> None:
        self.update_status(state=ending, reason=reason, waiting_until=None)

    def say(self, text: str) -> None:
        self.terminal.say(text)

    def warn(self, text: str) -> None:
        """A warning that belongs to no session or verdict."""
        self.say(f"Warning: {text}.")
        warnings = [*self.status.warnings, (timestamp(), text)][-_KEPT_WARNINGS:]
        self.status = self.status.model_copy(update={"warnings": warnings})

    def began(self, activity: Activity) -> None:
        if activity.kind == "wait":
            self.update_status(state="waiting", reason=activity.label, waiting_until=activity.until)
        elif self.status.state == "waiting":
            self.update_status(state="running", reason="", waiting_until=None)
        self._mind_the_clock(activity)
        self.terminal.began(activity)

    def tick(self, activity: Activity) -> None:
        self._mind_the_clock(activity)
        self.terminal.tick(activity)

    def _mind_the_clock(self, activity: Activity) -> None:
        """A session and a wait keep their own time."""
        if activity.kind == "command":
            self.keep_time()


class Driver:
    def __init__(self, engine: Engine, announcer: Announcer) -> None:
        self.engine = engine
        self.announcer = announcer
        self.has_begun = False

    def recover(self) -> list[Outcome]:
        """End what a dead supervisor left running. Returns its sessions that still need a line."""
        self.announcer.start()
        lost = self.engine.recover()
        temporary.delete_abandoned()
        return lost

    def begin(self) -> None:
        """The start has succeeded. From here on, the notify command hears of a failure too."""
        self.announcer.update_status(reason="")
        self.has_begun = True

    def end(self, stop: Stop, *, notify: bool = True, **details: object) -> None:
        """`details` go to the notify command."""
        self.announcer.close("paused" if stop.code == Exit.PAUSED else "stopped", stop.reason)
        if notify:
            self.engine.notify("stop", reason=stop.reason, exit_code=stop.code, **details)

    def fail(self, error: Exception) -> None:
        """Say why the supervisor gave up, as far as the machine still allows."""
        reason = one_line(str(error), 600)
        with suppress(Exception):
            self.announcer.close("stopped", reason)
        if self.has_begun:
            with suppress(Exception):
                self.engine.notify("stop", reason=reason, exit_code=getattr(error, "code", Exit.FAILURE))


@contextmanager
def lock(workflow: Workflow) -> Iterator[None]:
    """One supervisor at a time, whichever of the workflow's runs it is for.

    A stop is used up once its supervisor has ended in good order. If that one crashed, the next obeys it. Used stops
    are listed before the lock is taken, so one that is meant for this supervisor cannot be among them.
    """
    stops, last = workflow.shared.inbox.stops(), workflow.status()
    with hold_lock(workflow.shared):
        moved = upgrade.move_stop(replace(workflow, run=last.run).paths)
        if last.state != "crashed":
            for path in (*stops, *moved):
                files.remove(path)
        yield


@contextmanager
def drive(account: Account, config: Config, announcer: Announcer) -> Iterator[Driver]:
    """The caller holds the lock."""
    announcer.keep_time = account.keep_time
    announcer.status = announcer.status.model_copy(update={"sandbox": config.sandbox, "caps_at_start": config.caps})
    with Engine.open(account, config, announcer) as engine:
        driver = Driver(engine, announcer)
        try:
            yield driver
        except Exception as error:
            driver.fail(error)
            raise
