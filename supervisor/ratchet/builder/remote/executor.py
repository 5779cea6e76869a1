"""Building on other machines, with a job there for each session. worker.py is the other end."""

import hashlib
from collections.abc import Callable
from functools import partial
from io import BytesIO
from pathlib import Path

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.instructions import builders_carry
from relay.supervisor.ratchet.builder.in_session.assignment import Assignment
from relay.supervisor.ratchet.builder.in_session.board import Board
from relay.supervisor.ratchet.builder.job import BuildJob
from relay.supervisor.ratchet.builder.remote.messages import CarriedOn, CarryOn, CloneReady, PrepareClone, StartSession
from relay.supervisor.ratchet.builder.remote.outbox import RemoteOutbox
from relay.supervisor.ratchet.builder.remote.session import RemoteSession
from relay.supervisor.ratchet.record.paths import ref
from relay.supervisor.ratchet.record.sessions import BUILDER
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.remote.executor import Executor
from relay.supervisor.remote.job import RemoteJob
from relay.supervisor.remote.messages import JobSettings
from relay.supervisor.remote.upload import upload
from relay.supervisor.session.engine import Engine
from relay.supervisor.session.live import Allowance
from relay.supervisor.session.spec import Outcome, Ticket

_WRAP_UP_SECONDS = 20
_PATH_VARIABLES = ("RELAY_ROOT", "RELAY_WORKTREE", "RELAY_TOOLS")


class RemoteExecutor:
    _worker: RemoteJob
    _ready: CloneReady

    def __init__(self, state: RunState, board: Board) -> None:
        self._git, self._config, self._history, self._board = state.paths.git, state.config, state.history, board

    def with_machine(self, engine: Engine, harness: HarnessConfig, work: Callable[[], Outcome]) -> Outcome:
        """A node that is lost before the session starts is replaced. One that is lost later is part of the outcome."""
        config = self._config
        executor = Executor(config.executor, self._git.root, engine.runner, partial(engine.obstacle, BUILDER))

        def attempt() -> Outcome:
            self._worker = executor.start("builder", "a builder", JobSettings.of(config, [harness]))
            try:
                return work()
            finally:
                self._worker.end()

        return executor.retry_lost(attempt, config.session)

    def prepare(self, engine: Engine, champion: str) -> None:
        upload(self._worker, self._git, [champion], builders_carry(self._config))
        self._ready = self._worker.ask(PrepareClone(champion=champion), CloneReady)

    def carry_on(self, assignment: Assignment) -> str | None:
        upload(self._worker, self._git, [assignment.resumable or assignment.champion])
        return self._worker.ask(CarryOn(assignment=_without_paths(assignment)), CarriedOn).tree

    def deadline(self, usual: float) -> float:
        """Early enough for the session to be ended, and its work sent, within the job's time limit."""
        if (left := self._worker.seconds_left()) is None:
            return usual
        return min(usual, max(left - self._worker.runner.grace - _WRAP_UP_SECONDS, left / 2, 1))

    def run(self, engine: Engine, job: BuildJob, attend: Callable[[], None]) -> Outcome:
        spec, worker, ledger = job.spec, self._worker, self._board.ledger_contents()
        is_known = hashlib.sha256(ledger[: self._ready.ledger_bytes]).hexdigest() == self._ready.ledger_digest
        known = self._ready.ledger_bytes if is_known else 0
        draft_ref = ref(self._history.run, f"unsubmitted/{job.lease.session}")
        outbox = RemoteOutbox(worker, self._git, job.assignment, draft_ref, attend)

        def follow(ticket: Ticket, allowance: Allowance) -> Outcome:
            session = RemoteSession(
                worker, spec.harness, ticket, engine.paths.session(ticket.session), allowance, outbox, job.tools
            )
            start = StartSession(
                ticket=ticket.model_copy(update={"cwd": Path(), "scratch": Path(), "context": {}}),
                prompt=spec.prompt,
                env={name: value for name, value in spec.env.items() if name not in _PATH_VARIABLES},
                budget_usd=job.lease.budget_usd,
                left=session.left,
                assignment=_without_paths(job.assignment),
                ledger_from=known,
                draft_seconds=worker.config.silence_seconds / 2,
            )
            worker.send(start, BytesIO(ledger[known:]))
            worker.send(*job.tools.pack())
            return session.follow()

        return engine.run_reserved(spec, job.lease, follow)


def _without_paths(assignment: Assignment) -> Assignment:
    return assignment._replace(root="", git_directory="", clone="", board="")
