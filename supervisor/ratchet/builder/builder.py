"""One builder slot: make its clone ready, run a session there, and find out from the disk what the session did."""

import json
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from relay.supervisor.budget.log import SessionLine
from relay.supervisor.budget.reservations import Lease
from relay.supervisor.errors import RelayError, Stop
from relay.supervisor.evaluate.requests import Recipe
from relay.supervisor.evaluate.setup import Setup
from relay.supervisor.harness.instructions import builders_carry
from relay.supervisor.process import turns
from relay.supervisor.ratchet import boundary, stops
from relay.supervisor.ratchet.backlog import moves_the_list_on, task_work
from relay.supervisor.ratchet.builder import handover
from relay.supervisor.ratchet.builder.edits import Edits
from relay.supervisor.ratchet.builder.in_session.assignment import Assignment
from relay.supervisor.ratchet.builder.in_session.board import Board
from relay.supervisor.ratchet.builder.in_session.resume import carry_on
from relay.supervisor.ratchet.builder.in_session.snapshot import left_out
from relay.supervisor.ratchet.builder.intake import BuilderContext, Intake
from relay.supervisor.ratchet.builder.order import Order, planned_order
from relay.supervisor.ratchet.builder.session import session_spec
from relay.supervisor.ratchet.record import notes
from relay.supervisor.ratchet.record.lines import Champion, NoChange, Submission
from relay.supervisor.ratchet.record.paths import ref
from relay.supervisor.ratchet.record.sessions import BUILDER, RoundFields
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.session.engine import Engine
from relay.supervisor.session.spec import Outcome, SessionSpec
from relay.supervisor.store import files
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.clone.contents import salvage
from relay.supervisor.store.git import GitError

if TYPE_CHECKING:
    from relay.supervisor.ratchet.builder.remote.place import Place


def spec(state: RunState) -> SessionSpec:
    """The next builder's session. Nothing is written."""
    return session_spec(state, planned_order(state))


class Builder:
    def __init__(self, state: RunState, engine: Engine, board: Board, edits: Edits, slot: int, *, once: bool) -> None:
        self.state = state
        self.engine = engine
        self.once = once
        carry = builders_carry(state.config)
        self.clone = Clone(state.paths.git, state.paths.slot_clone(slot), carry)
        self._board = board
        self._edits = edits
        self._intake: Intake | None = None
        self._clean_at: str | None = None
        """The commit that the clone is known to hold, with nothing else."""

    def run(self, order: Order, lease: Lease) -> Outcome:
        if self.state.config.executor.is_remote:
            # Most runs have no executor, and need none of this in memory.
            from relay.supervisor.ratchet.builder.remote.place import run_elsewhere

            return run_elsewhere(
                self.state, self.engine, order, lambda timed, place: self._session(timed, lease, place.champion, place)
            )
        champion = self.state.history.champion
        with turns.aside():
            self._prepare(champion.commit)
        return self._session(order, lease, champion)

    def _session(self, order: Order, lease: Lease, champion: Champion, place: "Place | None" = None) -> Outcome:
        paths, ledger = self.state.paths, self.state.ledger
        if stop := self.engine.obstacle(BUILDER):  # Making the clone ready takes time.
            raise stop
        self._board.copy_ledger(paths.ledger)
        assignment, carried = self._assign(order, champion, place)
        if carried and order.task:
            order = replace(order, task=replace(order.task, is_resumed=True))
        context = BuilderContext(
            round_start=ledger.history.rounds,
            notes=list(order.notes),
            marks=self._edits.inputs(),
            round=order.round,
            base=champion.commit,
            clone=self.clone.path,
            ledger_offset=ledger.follower.offset,
            slot=order.slot,
            builder=order.builder,
            resolves=order.resolves,
            is_remote=place is not None,
            task=order.task.given if order.task else None,
            carried=carried,
        )
        self._intake = intake = Intake(paths, ledger, order.session, context)
        try:
            with intake.outbox.opened() as doorbell, self._trials(assignment) as attend_trials:
                spec = session_spec(self.state, order)
                spec = replace(spec, context=context.model_dump(mode="json"), doorbell=doorbell)
                spec = replace(spec, on_activity=lambda: self._attend(intake, order.round, attend_trials))
                if place:
                    spec = place.spec(spec, assignment, self._unsubmitted_ref(order.session))
                return self.engine.run_reserved(spec, lease)
        finally:
            with suppress(OSError):
                Assignment.withdraw(self.clone.path)

    def conclude(self, outcome: Outcome) -> tuple[SessionLine, Stop | None]:
        """Check the boundary and write the session's line. Returns it, with the stop for any fault."""
        state, history = self.state, self.state.history
        number, context = outcome.ticket.session, BuilderContext.model_validate(outcome.ticket.context)
        facts = boundary.gather(state, context.marks, mend=True)
        findings = boundary.assess(facts)
        intake, self._intake = self._intake or Intake(state.paths, state.ledger, number, context), None
        try:
            intake.collect()
        except RelayError:
            if not findings.faults:
                raise  # The ticket stays, so the next start takes the submission. After a fault it is saved below.
        if facts.config and not findings.faults:
            self._edits.take(facts.config.caps)
        submitted = next((one for one in history.waiting.values() if one.session == number), None)
        last = submitted or intake.no_change
        warnings = [*findings.warnings, *intake.warnings]
        clone = Clone(state.paths.git, context.clone or self.clone.path, self.clone.carry)
        if context.is_remote:
            unsubmitted = self._last_draft(number, warnings)
        else:
            unsubmitted = self._save_unsubmitted(clone, number, context, submitted, warnings)
        outcome.left_traces = unsubmitted is not None
        never_ran = outcome.exit_code and not (outcome.killed or outcome.progress.turns or unsubmitted)
        if intake.rounds > 1:
            warnings.append("two rounds were submitted in one session; the last is judged")
        if submitted and not (submitted.handover or intake.has_notes):
            warnings.append("the handover is stale: the session left no notes")
        had_its_chance, worked, work = not (outcome.is_excused or never_ran), submitted is not None, None
        if context.task and state.tasks:
            work = task_work(context.task, last, had_its_chance=had_its_chance)
            worked = worked or moves_the_list_on(state.tasks, work, state.sessions.tasks.empty_in_a_row)
        fields = RoundFields(
            round_start=context.round_start,
            round_end=history.rounds,
            round=context.number,
            unsubmitted=unsubmitted,
            # A session that was refused or cut short has not had its round, so its notes go to the next.
            notes=context.notes if last or had_its_chance else [],
            task=work,
            slot=context.slot,
            builder=context.builder,
            **(asdict(facts.inputs_now) if facts.inputs_now else {}),
        )
        stop = findings.stop or stops.round_cap(state)
        line = self.engine.record(
            outcome,
            worked=worked,
            reason=f"needs the user: {work.question}" if work and work.question else _ending(last, outcome),
            faults=findings.faults,
            warnings=warnings,
            fields=fields.model_dump(exclude_defaults=True),
            stop=stop or (stops.ONCE if self.once and not self.engine.obstacle() else None),
            next_roles=stops.roles_of_a_round(state.config),
        )
        notes.discard(state.paths, fields.notes)
        report = {"session": number, "faults": line.faults, "warnings": line.warnings, "verdict": line.verdict}
        report |= {"reason": line.reason, "round_start": fields.round_start, "round_end": fields.round_end}
        files.replace(state.paths.engine.session(number) / "boundary.json", json.dumps(report, indent=2), durable=False)
        return line, findings.stop

    def _assign(self, order: Order, champion: Champion, place: "Place | None") -> tuple[Assignment, str | None]:
        """Tell `relay round` what the session is for. The tree is that of an earlier attempt that it carries on."""
        paths, task, carried = self.state.paths, order.task, None
        earlier = handover.resumable(self.state.history, self.state.sessions, order.resolves)
        job = Assignment(
            root=str(paths.root),
            git_directory=str(paths.git.directory),
            clone=str(self.clone.path),
            board=str(paths.board),
            session=order.session,
            round=order.round,
            champion=champion.commit,
            champion_tree=champion.tree,
            leave_out=left_out(self.state.config),
            resumable=earlier[1] if earlier else None,
            offers_trials=self.state.config.judge_executor.is_remote,
        )
        if task:
            job = job._replace(task=task.given.id, task_list=task.list_name, leave_out=[*job.leave_out, task.list_name])
        if task and not order.resolves:
            job = job._replace(resumable=task.work.commit if task.work else None)
            if task.work and task.work.carry_on:
                carried = place.carry_on(job) if place else carry_on(job)
        job = job._replace(is_resumed=carried is not None)
        job.write()
        return job, carried

    def _prepare(self, champion: str) -> None:
        if self._clean_at == champion and self.clone.is_as_made():
            self.clone.reuse()
        else:
            self.clone.clean(champion)
        self._clean_at = None
        self.clone.folder(self.state.config.directory)
        if failed := Setup(self.clone, Recipe.of(self.state.config), self.engine.runner).for_building(champion):
            self.engine.runner.watcher.say(f"Warning: setup {failed.ending} in the builder's clone.")

    def _attend(self, intake: Intake, number: int, attend_trials: Callable[[], None]) -> None:
        """A submission that cannot be imported now stays in the outbox, and is tried again when the session ends."""
        with suppress(OSError, RelayError), intake.outbox.answering():
            if idea := intake.outbox.read_intention():
                self._board.post_intention(number, idea)
            intake.collect()
            attend_trials()

    @contextmanager
    def _trials(self, assignment: Assignment) -> Iterator[Callable[[], None]]:
        if not assignment.offers_trials:
            yield lambda: None
            return
        from relay.supervisor.ratchet.builder.remote.trials import Trials

        with closing(Trials(self.state.paths, self.state.config, assignment)) as trials:
            yield trials.attend

    def _unsubmitted_ref(self, session: int) -> str:
        return ref(self.state.history.run, f"unsubmitted/{session}")

    def _last_draft(self, session: int, warnings: list[str]) -> str | None:
        """A remote session's unsubmitted work was saved as it arrived."""
        if commit := self.state.paths.git.resolve(saved := self._unsubmitted_ref(session))[0]:
            warnings.append(f"unsubmitted work is saved as {saved}")
        return commit

    def _save_unsubmitted(
        self, clone: Clone, session: int, context: BuilderContext, submitted: Submission | None, warnings: list[str]
    ) -> str | None:
        history = self.state.history
        if not history.champions:
            return None
        base = context.base or history.champion.commit
        parent, saved = submitted.commit if submitted else base, self._unsubmitted_ref(session)
        try:
            clone.unlock()
            with turns.aside():
                condition = clone.condition()
            if not condition.is_dirty and condition.head == parent:
                self._clean_at = parent if clone.path == self.clone.path else None
                return None
            task_list = [self.state.tasks.name] if self.state.tasks else []
            with turns.aside():
                taken = salvage(clone, base, [*left_out(self.state.config), *task_list])
            warnings.extend([warning for warning in taken.warnings if warning not in warnings])
            if taken.tree in (context.carried, *clone.git.resolve(f"{parent}^{{tree}}")):
                return None
            commit = clone.publish(taken.tree, parent, f"Unsubmitted work of session {session}\n", saved)
        except GitError as error:
            warnings.append(f"the clone could not be read, so any unsubmitted work is not saved: {error}")
            return None
        warnings.append(f"unsubmitted work is saved as {saved}")
        return commit


def _ending(last: Submission | NoChange | None, outcome: Outcome) -> str:
    if isinstance(last, Submission):
        return f"submitted round {last.round}" + (f", then killed: {outcome.killed}" if outcome.killed else "")
    if last:
        return f"no change: {last.summary}"
    return "submitted nothing" if outcome.has_ended_its_turn and not outcome.killed else ""
