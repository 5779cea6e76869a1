"""An evaluator on another machine: the one that the supervisor holds, and the worker that does what it is asked."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from relay.supervisor.config.models import Config
from relay.supervisor.errors import Stop
from relay.supervisor.evaluate.evaluator import LocalEvaluator
from relay.supervisor.evaluate.requests import (
    CheckRequest,
    CloneName,
    CommandRequest,
    PrepareRequest,
    ScoreRequest,
    SealedRequest,
)
from relay.supervisor.evaluate.results import CheckResult, Score
from relay.supervisor.harness.instructions import builders_carry
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.remote import transfer
from relay.supervisor.remote.channel import BrokenChannel
from relay.supervisor.remote.executor import Executor
from relay.supervisor.remote.job import NodeLost, OutOfTime, RemoteJob
from relay.supervisor.remote.messages import JobSettings
from relay.supervisor.remote.transfer import FileBatch
from relay.supervisor.remote.upload import upload
from relay.supervisor.remote.worker import Worker
from relay.supervisor.store import files
from relay.supervisor.store.git import Git
from relay.supervisor.store.model import Model

T = TypeVar("T")
M = TypeVar("M", bound=Model)
R = TypeVar("R", CheckResult, Score)

_TRIES = 3
_KILLED = f"killed its worker {_TRIES} times, as a job's memory limit does"


class _LostInRound(Exception):
    """The worker was lost while it ran a command on the challenger, which may have killed it."""


class PrepareReply(Model):
    failed_setup: CheckResult | None


class RemoteEvaluator:
    """Its requests are made inside `on_one_machine`. The first of them starts the job.

    A lost worker is an outage, except that a command on `challenger` has failed once it has lost a few of them.
    """

    is_remote = True

    def __init__(
        self, origin: Git, config: Config, executor: Executor, sealed: Path | None, challenger: str | None = None
    ) -> None:
        self._origin = origin
        self._config = config
        self._executor = executor
        self._sealed = sealed
        self._challenger = challenger
        self._holds: dict[CloneName, str] = {}
        self._workers_lost: Counter[str] = Counter()
        self._is_inside = False
        self._job: RemoteJob | None = None
        self._commits_sent: set[str] = set()
        self._has_sent_sealed = False

    def on_one_machine(self, work: Callable[[], T]) -> T:
        if self._is_inside:
            return work()
        while True:
            with suppress(_LostInRound):
                return self._executor.retry_lost(lambda: self._attempt(work), self._config.session)

    def prepare(self, request: PrepareRequest) -> CheckResult | None:
        if request.commit not in self._commits_sent:
            # A builder on the same machine shares these files, and a shorter list would remove some of its own.
            carried = None if self._commits_sent else builders_carry(self._config)
            upload(self._started(), self._origin, [request.commit], carried)
            self._commits_sent.add(request.commit)
        self._holds[request.clone] = request.commit
        reply = self._ask(request, request.recipe.setup or "setup", PrepareReply)
        return reply.failed_setup if reply else _killed("setup")

    def check(self, request: CheckRequest) -> CheckResult:
        return self._ask(request, request.command, CheckResult) or _killed(request.command)

    def sealed_check(self, request: SealedRequest) -> CheckResult:
        self._send_sealed()
        return self._ask(request, request.command, CheckResult) or _killed(request.command)

    def score(self, request: ScoreRequest) -> Score:
        if request.is_hidden:
            self._send_sealed()
        return self._ask(request, request.command, Score) or Score(problem=_KILLED)

    def capture(self, request: CommandRequest, target: Path) -> CheckResult:
        job, draft = self._started(), target.with_name(f".{target.name}.received")
        if not (result := self._ask(request, request.command, CheckResult)):
            return _killed(request.command)
        envelope = job.wait()
        files.delete(draft)
        with job.distrusting():
            transfer.unpack(draft, envelope.open(FileBatch), envelope.file)
        files.move_folder(draft, target)
        return result

    def _ask(self, request: PrepareRequest | CommandRequest, command: str, answer: type[M]) -> M | None:
        """None for a command of the challenger's that has used up its tries."""
        job = self._started()
        if self._holds[request.clone] != self._challenger:
            return job.ask(request, answer)
        if self._workers_lost[command] >= _TRIES:
            return None
        try:
            return job.ask(request, answer)
        except OutOfTime:
            raise
        except NodeLost as lost:
            self._workers_lost[command] += 1
            job.runner.watcher.say(f"Warning: {lost}. The job is started again; {_TRIES} such losses fail a command.")
            raise _LostInRound from None

    def _attempt(self, work: Callable[[], T]) -> T:
        self._is_inside = True
        try:
            return work()
        finally:
            job, self._job, self._is_inside = self._job, None, False
            self._commits_sent, self._has_sent_sealed = set(), False
            if job:
                job.end()

    def _started(self) -> RemoteJob:
        assert self._is_inside
        self._job = self._job or self._executor.start("evaluation", "an evaluation", JobSettings.of(self._config))
        return self._job

    def _send_sealed(self) -> None:
        """Only to a job that gets as far as needing them."""
        if self._sealed and not self._has_sent_sealed:
            self._started().send(*transfer.pack(self._sealed, transfer.scan(self._sealed, follow_links=True)))
            self._has_sent_sealed = True


def _killed(command: str) -> CheckResult:
    return CheckResult(name=command, result="fail", ending=_KILLED)


def serve_evaluation(worker: Worker) -> None:
    paths = RunPaths(worker.cache.git)
    with worker.clone_number(paths.judging) as number:
        folder = paths.judging / str(number)
        # A worker that was killed could not remove its sealed checks.
        _remove_sealed(folder)
        try:
            evaluator = LocalEvaluator(paths.git, folder, worker.runner, folder / "sealed-received")
            while True:
                _answer(worker, evaluator, folder)
        finally:
            with suppress(OSError):
                _remove_sealed(folder)


def _answer(worker: Worker, evaluator: LocalEvaluator, folder: Path) -> None:
    envelope, link = worker.receive(), worker.link
    if envelope.holds(PrepareRequest):
        failed = evaluator.prepare(envelope.open(PrepareRequest))
        link.send(PrepareReply(failed_setup=failed and _genuine(worker, failed)))
    elif envelope.holds(CheckRequest):
        link.send(_genuine(worker, evaluator.check(envelope.open(CheckRequest))))
    elif envelope.holds(SealedRequest):
        link.send(_genuine(worker, evaluator.sealed_check(envelope.open(SealedRequest))))
    elif envelope.holds(ScoreRequest):
        link.send(_genuine(worker, evaluator.score(envelope.open(ScoreRequest))))
    elif envelope.holds(CommandRequest):
        captured = worker.scratch / "captured"
        files.delete(captured)
        link.send(_genuine(worker, evaluator.capture(envelope.open(CommandRequest), captured)))
        link.send(*transfer.pack(captured, transfer.scan(captured)))
    elif envelope.holds(FileBatch):
        transfer.unpack(folder / "sealed-received", envelope.open(FileBatch), envelope.file)
    else:
        raise BrokenChannel(f"asked for {envelope.kind}")


def _genuine(worker: Worker, result: R) -> R:
    """A command that died with its job has not failed, and must not be reported as if it had."""
    if worker.was_signalled(result.exit_code):
        raise Stop("the job was ended")
    return result


def _remove_sealed(folder: Path) -> None:
    for path in folder.glob("sealed*"):
        files.delete(path)
