"""Starting jobs on other machines, and trying again when one of them is lost."""

import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from relay.supervisor.backoff import Backoff
from relay.supervisor.config.models import ExecutorConfig, SessionConfig
from relay.supervisor.errors import Exit, RelayError, Stop
from relay.supervisor.process.runner import TICK_SECONDS, Runner
from relay.supervisor.process.watcher import Activity
from relay.supervisor.remote import launcher
from relay.supervisor.remote.cache import project_name
from relay.supervisor.remote.job import INSTALL, NodeLost, Obstacle, OutOfTime, RemoteJob
from relay.supervisor.remote.messages import JobKind, JobSettings
from relay.supervisor.text import duration

_LONGEST_BACKOFF = 5 * 60
_NO_SUCH_PROGRAM = (126, 127)
_MORE_TIME = (
    "Raise --time in the executor's args, or lower judge.timeout_seconds so that a command which hangs fails first. "
    "Then run `relay amend`, and run again"
)

T = TypeVar("T")

_proven: set[str] = set()
"""The executors that have started a worker. Until one has, its failure is a mistake in the settings and no outage."""


class Executor:
    """One job at a time, for one thread. `runner` is that thread's: it hears a pause, and shows what is going on."""

    def __init__(self, config: ExecutorConfig, root: Path, runner: Runner, obstacle: Obstacle = lambda: None) -> None:
        self.config = config
        self._root = root
        self._runner = runner
        self._obstacle = obstacle

    def start(self, kind: JobKind, purpose: str, settings: JobSettings) -> RemoteJob:
        """A worker that has answered. The caller ends the job."""
        self._runner.interrupts.raise_if_paused()
        name = f"relay-{uuid.uuid4().hex[:12]}"
        words, env = launcher.argv(self.config, name), launcher.variables(self.config)
        started = launcher.Launcher(self._runner.companion, words, env, self._root, purpose)
        job = RemoteJob(self.config, self._runner, started, name, purpose)
        try:
            job.greet(kind, project_name(self._root), self._obstacle)
        except BaseException as error:
            job.end()
            is_unproven = self.config.model_dump_json() not in _proven
            if isinstance(error, NodeLost) and (is_unproven or job.exit_code in _NO_SUCH_PROGRAM):
                remedy = INSTALL if job.exit_code in _NO_SUCH_PROGRAM else "Mend that, or the executor in relay.json."
                raise RelayError(f"No worker started: {error}.", Exit.HARNESS, remedy=remedy) from None
            raise
        _proven.add(self.config.model_dump_json())
        job.send(settings)
        return job

    def retry_lost(self, work: Callable[[], T], timing: SessionConfig) -> T:
        """Do the work again from its start for as long as it loses its node. It must be work that costs no money."""
        was_out_of_time = False

        def wait(seconds: float, lost: NodeLost) -> None:
            nonlocal was_out_of_time
            if isinstance(lost, OutOfTime):
                if was_out_of_time:  # The first job may have spent its time on a cold setup.
                    raise Stop(f"{lost}, twice. {_MORE_TIME}", Exit.HARNESS)
                was_out_of_time = True
            self._runner.watcher.say(f"Warning: {lost}. That counts against nobody, and the job is started again.")
            self._wait(seconds)

        try:
            return Backoff(timing.backoff_seconds, _LONGEST_BACKOFF, timing.outage_seconds).retry(work, NodeLost, wait)
        except NodeLost as lost:
            outage = f"no job has come back for {duration(timing.outage_seconds or 0)}: {lost}"
            raise Stop(f"{outage}. Check the cluster, then run again", Exit.HARNESS) from None

    def _wait(self, seconds: float) -> None:
        runner, label = self._runner, "the end of an outage of the executor"
        until, limit = time.time() + seconds, time.monotonic() + seconds
        runner.watcher.began(Activity("wait", label, 0, seconds, until))
        while (left := limit - time.monotonic()) > 0:
            runner.rest(min(left, TICK_SECONDS))
            runner.interrupts.raise_if_paused()
            if stop := self._obstacle():
                raise stop
            runner.watcher.tick(Activity("wait", label, seconds - left, seconds, until))
