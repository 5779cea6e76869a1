"""The supervisor's end of one job: start a worker, wait out the queue, talk to it, and leave nothing behind."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import IO, TypeVar

from pydantic import BaseModel

from relay.supervisor.config.models import ExecutorConfig
from relay.supervisor.errors import Exit, RelayError, Stop
from relay.supervisor.process import slurm
from relay.supervisor.process.ownership import Process
from relay.supervisor.process.runner import TICK_SECONDS, Runner
from relay.supervisor.process.slurm import SlurmJob
from relay.supervisor.process.watcher import Activity
from relay.supervisor.remote.channel import BrokenChannel, Envelope
from relay.supervisor.remote.launcher import Launcher
from relay.supervisor.remote.messages import (
    PROTOCOL,
    CancelJob,
    Hello,
    JobKind,
    Refused,
    Welcome,
    WorkerActivity,
    WorkerNotice,
)
from relay.supervisor.store.secrets import hide
from relay.supervisor.text import duration, local_time, one_line

# A job that starts within this time was never really waiting.
QUEUE_SECONDS = 3.0
_EXIT_SECONDS = 5.0
INSTALL = "Install the same version of Relay there, with `relay` on the PATH of a shell that is not interactive."

M = TypeVar("M", bound=BaseModel)
Obstacle = Callable[[], Stop | None]
"""Asked while a job waits. A Stop that it returns ends the wait."""


class NodeLost(Exception):
    """The job ended, or went silent, before it returned a result. That says nothing about the work."""


class OutOfTime(NodeLost):
    """Slurm ended the job at its time limit."""


class RemoteJob:
    """Any of its methods may raise NodeLost."""

    def __init__(self, config: ExecutorConfig, runner: Runner, launcher: Launcher, name: str, purpose: str) -> None:
        self.config = config
        self.runner = runner
        self.purpose = purpose
        self.hello: Hello | None = None
        self.queue_seconds = 0.0
        self.overhear: Callable[[Envelope], bool] = lambda _: False
        """Sees each message first, and says whether it took it. For news that may come between question and answer."""
        self._launcher = launcher
        self._channel = launcher.channel
        self._name = name
        self._slurm_job: SlurmJob | None = None
        self._is_lost = False
        self._is_cancelled = False

    @property
    def node(self) -> str:
        return one_line(self.hello.node, 60) if self.hello else ""

    @property
    def exit_code(self) -> int | None:
        return self._launcher.exit_code

    @property
    def bytes_sent(self) -> int:
        return self._channel.bytes_sent

    def seconds_left(self) -> float | None:
        """Until the scheduler ends the job, where that is known."""
        return slurm.seconds_left(self._slurm_job) if self._slurm_job else None

    def greet(self, kind: JobKind, project: str, obstacle: Obstacle) -> None:
        with self.distrusting():
            self.hello = hello = self._wait_in_queue(obstacle).open(Hello)
        self._enlist(hello.slurm_job)
        silence, grace = self.config.silence_seconds, self.runner.grace
        self.send(Welcome(protocol=PROTOCOL, kind=kind, project=project, silence_seconds=silence, grace_seconds=grace))
        if hello.protocol != PROTOCOL:
            theirs = f"Relay {one_line(hello.version, 40)} on {self.node} speaks protocol {hello.protocol}"
            raise RelayError(f"{theirs}, and this Relay speaks protocol {PROTOCOL}.", Exit.HARNESS, remedy=INSTALL)
        self._channel.start_beating()
        if self.queue_seconds >= QUEUE_SECONDS:
            waited = duration(self.queue_seconds)
            self.runner.watcher.say(f"The job for {self.purpose} started on {self.node} after {waited} in the queue.")
            self.runner.watcher.began(Activity("command", f"{self.purpose} on {self.node}"))

    def send(self, message: BaseModel, file: IO[bytes] | None = None) -> None:
        self._channel.send(message, file)

    def ask(self, question: BaseModel, answer: type[M], file: IO[bytes] | None = None) -> M:
        self.send(question, file)
        return self.open(self.wait(), answer)

    def wait(self) -> Envelope:
        """For the next message. A pause raises Stop."""
        while not (envelope := self.receive()):
            self.runner.interrupts.raise_if_paused()
        return envelope

    def open(self, envelope: Envelope, model: type[M]) -> M:
        with self.distrusting():
            return envelope.open(model)

    @contextmanager
    def distrusting(self) -> Iterator[None]:
        """A worker that says what no Relay would counts as lost."""
        try:
            yield
        except BrokenChannel as broken:
            raise self.lose(str(broken)) from None

    def receive(self) -> Envelope | None:
        """The next message that is for the caller. None after about a second without one, or after a signal."""
        with self.distrusting():
            envelope = self._take()
        if not envelope:
            if self._channel.silence > self.config.silence_seconds:
                raise self.lose(f"was silent for {duration(self.config.silence_seconds)}")
        elif envelope.holds(Refused):
            refused = self.open(envelope, Refused)
            raise RelayError(f"On {self.node}: {one_line(refused.message, 1000)}", refused.code)
        elif envelope.holds(WorkerNotice):
            self.runner.watcher.say(one_line(self.open(envelope, WorkerNotice).text, 1000))
        elif envelope.holds(WorkerActivity):
            self._show(self.open(envelope, WorkerActivity))
        elif not envelope.holds(Hello):  # The worker repeats that until it has been welcomed.
            with self.distrusting():
                return None if self.overhear(envelope) else envelope
        return None

    def cancel(self) -> None:
        if not self._is_cancelled:
            self._is_cancelled = True
            self.send(CancelJob())

    def lose(self, how: str) -> NodeLost:
        self._is_lost = True
        who = f"the worker on {self.node}" if self.hello else f"`{self.config.program}`"
        if not self.hello and self.exit_code is not None:
            how = f"exited {self.exit_code}"
        stderr = self._launcher.stderr
        if slurm.met_time_limit(stderr):
            return OutOfTime(f"Slurm ended the job for {self.purpose} at its time limit")
        # With a terminal, the far side's complaints arrive on standard output.
        printed = "" if self.hello else hide(self._channel.banner)
        complaint = one_line(f"{printed[-300:]} {stderr[-300:]}", 600)
        return NodeLost(f"{who} {how} ({complaint})" if complaint else f"{who} {how}")

    def end(self) -> None:
        """A worker whose input ends exits by itself. One that is queued, lost or slow to do so is cancelled."""
        self._channel.hang_up()
        if self.hello and not self._is_lost:
            self._wait_for_exit(self.runner.grace + _EXIT_SECONDS)
        if self._launcher.is_running or self._is_lost:
            self._enlist(slurm.queued_id(self._launcher.stderr))
            self._launcher.interrupt()
            if self._slurm_job:
                slurm.cancel(self._slurm_job)
            self._wait_for_exit(float("inf"))
        self._launcher.discard()

    def _wait_for_exit(self, seconds: float) -> None:
        limit = time.monotonic() + seconds
        while self._launcher.is_running and time.monotonic() < limit:
            self.runner.rest(0.01)

    def _take(self) -> Envelope | None:
        if envelope := self._channel.take():
            return envelope
        self.runner.rest(TICK_SECONDS, self._channel.doorbell)
        return self._channel.take()

    def _wait_in_queue(self, obstacle: Obstacle) -> Envelope:
        began, watcher, shown = time.monotonic(), self.runner.watcher, ""
        since = local_time(time.time())
        while not (envelope := self._take()):
            self.runner.interrupts.raise_if_paused()
            self._enlist(slurm.queued_id(self._launcher.stderr))
            if (waited := time.monotonic() - began) < QUEUE_SECONDS:
                continue
            if stop := obstacle():
                raise stop
            place = f"Slurm job {self._slurm_job.id} in the queue" if self._slurm_job else "a worker to start"
            activity = Activity("wait", f"{place} ({self.purpose}, since {since})", waited)
            if activity.label != shown:
                shown = activity.label
                watcher.say(f"Waiting for {shown}.")
                watcher.began(activity)
            watcher.tick(activity)
        self.queue_seconds = time.monotonic() - began
        return envelope

    def _enlist(self, job_id: str | None) -> None:
        if self.config.name == "slurm" and job_id and job_id.isdigit() and not self._slurm_job:
            self._slurm_job = SlurmJob(job_id, self._name)
            # A job whose `srun` was gone at once still needs its row. No process has that id.
            self._slurm_job.enlist(self.runner.listing, self._launcher.process or Process(0, "gone", "srun"))

    def _show(self, doing: WorkerActivity) -> None:
        activity = replace(doing.activity, label=f"{one_line(doing.activity.label)} on {self.node}")
        if doing.has_just_begun:
            self.runner.watcher.began(activity)
        else:
            self.runner.watcher.tick(activity)
