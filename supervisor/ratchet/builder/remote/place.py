"""A builder slot whose sessions run on other machines, each in a job of its own."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path

from relay.supervisor.harness.instructions import builders_carry
from relay.supervisor.ratchet.builder.in_session.assignment import Assignment
from relay.supervisor.ratchet.builder.in_session.board import Board
from relay.supervisor.ratchet.builder.order import Order
from relay.supervisor.ratchet.builder.remote.messages import CarriedOn, CarryOn, Prepare, Ready, Start
from relay.supervisor.ratchet.builder.remote.mirror import Mirror
from relay.supervisor.ratchet.builder.remote.session import RemoteSession
from relay.supervisor.ratchet.record.lines import Champion
from relay.supervisor.ratchet.record.sessions import BUILDER
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.remote.executor import Executor
from relay.supervisor.remote.job import RemoteJob
from relay.supervisor.remote.messages import JobSettings
from relay.supervisor.remote.upload import upload
from relay.supervisor.session.engine import Engine
from relay.supervisor.session.live import Allowance
from relay.supervisor.session.spec import Outcome, SessionSpec, Ticket
from relay.supervisor.store.git import Git

_WRAP_UP_SECONDS = 20
_PATH_VARIABLES = ("RELAY_ROOT", "RELAY_WORKTREE")


class Place:
    """A worker whose clone holds the champion and its setup. Nothing has been spent yet."""

    def __init__(self, job: RemoteJob, git: Git, champion: Champion, ready: Ready) -> None:
        self.champion = champion
        self._job, self._git, self._ready = job, git, ready

    def deadline(self, usual: float) -> float:
        """Early enough for the session to be ended, and its work sent, within the job's time limit."""
        if (left := self._job.seconds_left()) is None:
            return usual
        return min(usual, max(left - self._job.runner.grace - _WRAP_UP_SECONDS, left / 2, 1))

    def carry_on(self, assignment: Assignment) -> str | None:
        """As `resume.carry_on` does, in the clone there."""
        upload(self._job, self._git, [assignment.resumable or assignment.champion])
        return self._job.ask(CarryOn(assignment=_without_paths(assignment)), CarriedOn).tree

    def spec(self, spec: SessionSpec, assignment: Assignment, draft_ref: str) -> SessionSpec:
        """The same session, to be run there."""
        ledger = Board(Path(assignment.board)).ledger.read_bytes()
        is_known = hashlib.sha256(ledger[: self._ready.ledger_bytes]).hexdigest() == self._ready.ledger_digest
        known = self._ready.ledger_bytes if is_known else 0

        def run(ticket: Ticket, folder: Path, allowance: Allowance) -> Outcome:
            mirror = Mirror(self._job, self._git, assignment, draft_ref)
            session = RemoteSession(self._job, spec, ticket, folder, allowance, mirror)
            start = Start(
                ticket=ticket.model_copy(update={"cwd": Path(), "scratch": Path(), "context": {}}),
                prompt=spec.prompt,
                env={name: value for name, value in spec.env.items() if name not in _PATH_VARIABLES},
                budget_usd=allowance.lease.budget_usd,
                left=session.left,
                assignment=_without_paths(assignment),
                ledger_from=known,
                draft_seconds=self._job.config.silence_seconds / 2,
            )
            self._job.send(start, BytesIO(ledger[known:]))
            return session.follow()

        return replace(spec, elsewhere=run)


def run_elsewhere(state: RunState, engine: Engine, order: Order, run: Callable[[Order, Place], Outcome]) -> Outcome:
    """A node that is lost before the session starts is replaced. One that is lost later is part of the outcome."""
    git, config = state.paths.git, state.config
    executor = Executor(config.executor, git.root, engine.runner, partial(engine.obstacle, BUILDER))

    def attempt() -> Outcome:
        job = executor.start("builder", "a builder", JobSettings.of(config, [order.harness]))
        champion = state.history.champion  # Only now, since it may change during a long wait in the queue.
        try:
            upload(job, git, [champion.commit], builders_carry(config))
            place = Place(job, git, champion, job.ask(Prepare(champion=champion.commit), Ready))
            return run(replace(order, deadline=place.deadline(state.account.deadline(BUILDER))), place)
        finally:
            job.end()

    return executor.retry_lost(attempt, config.session)


def _without_paths(assignment: Assignment) -> Assignment:
    return assignment._replace(root="", git_directory="", clone="", board="")
