"""A builder's slot: make a job, have an executor run it, and find out from the disk what the session did."""

from contextlib import closing, suppress
from dataclasses import asdict, replace
from functools import partial

from relay.supervisor.budget.log import SessionLine
from relay.supervisor.budget.reservations import Lease
from relay.supervisor.config.load import load_config
from relay.supervisor.config.models import Caps
from relay.supervisor.errors import RelayError
from relay.supervisor.harness.instructions import builders_carry
from relay.supervisor.ratchet import boundary, stops
from relay.supervisor.ratchet.builder.in_session.assignment import Assignment
from relay.supervisor.ratchet.builder.in_session.board import Board
from relay.supervisor.ratchet.builder.intake import BuilderContext, Intake
from relay.supervisor.ratchet.builder.job import BuildExecutor, BuildJob, RoundPlan, StartingPoint
from relay.supervisor.ratchet.builder.local import LocalExecutor
from relay.supervisor.ratchet.builder.prompt import session_spec
from relay.supervisor.ratchet.builder.remote.executor import RemoteExecutor
from relay.supervisor.ratchet.builder.rules import left_out
from relay.supervisor.ratchet.builder.tools import RunTools
from relay.supervisor.ratchet.builder.trials import Trials
from relay.supervisor.ratchet.record import bar
from relay.supervisor.ratchet.record.lines import NoChange, Submission
from relay.supervisor.ratchet.record.mirror import mirror_user_files
from relay.supervisor.ratchet.record.paths import ref
from relay.supervisor.ratchet.record.sessions import BUILDER, RoundFields
from relay.supervisor.ratchet.record.tasks import TaskWork
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.session.engine import Engine
from relay.supervisor.session.spec import Outcome
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.clone.contents import salvage
from relay.supervisor.store.git import GitError
from relay.supervisor.store.secrets import write_json


class UserEdits:
    """Edits to the brief and the caps while a supervisor runs. All slots share it, under the record's lock."""

    def __init__(self, state: RunState) -> None:
        self._state = state
        self._file_caps = load_config(state.paths.root).caps

    def inputs(self) -> boundary.EditableInputs:
        return boundary.editable_inputs(self._file_caps, bar.Bar.read(self._state.paths))

    def take(self, caps: Caps) -> None:
        """A session can edit relay.json, so a running supervisor lets a cap go down and never up."""
        with self._state.lock:
            before = self._file_caps.model_dump()
            self._state.account.lower_caps({cap: value for cap, value in caps if value and value != before[cap]})
            self._file_caps = caps
            mirror_user_files(self._state.paths)


class Builder:
    def __init__(self, state: RunState, board: Board, edits: UserEdits, slot: int, *, once: bool) -> None:
        self._state, self._board, self._edits, self._once = state, board, edits, once
        self._clone = Clone(state.paths.git, state.paths.numbered_clone(slot), builders_carry(state.config))
        self._local = LocalExecutor(self._clone, state.config)
        self._executor: BuildExecutor = RemoteExecutor(state, board) if state.config.executor.is_remote else self._local
        self._intake: Intake | None = None

    def run(self, engine: Engine, plan: RoundPlan, lease: Lease) -> Outcome:
        return self._executor.with_machine(engine, plan.harness, partial(self._run_job, engine, plan, lease))

    def _run_job(self, engine: Engine, plan: RoundPlan, lease: Lease) -> Outcome:
        state, executor = self._state, self._executor
        start = StartingPoint.read(state, plan)  # Only now, since the champion may change during a wait in a queue.
        executor.prepare(engine, start.champion)
        if stop := engine.obstacle(BUILDER):  # Making the clone ready takes time.
            raise stop
        assignment, carried = self._assignment(plan, start), None
        if plan.task and not plan.resolves and plan.task.work and plan.task.work.carry_on:
            carried = executor.carry_on(assignment)
            plan = replace(plan, task=replace(plan.task, is_resumed=carried is not None))
        context = self._context(plan, start, carried)
        spec = session_spec(state, plan, replace(start, deadline=executor.deadline(start.deadline)))
        job = BuildJob(
            replace(spec, context=context.model_dump(mode="json")),
            assignment._replace(is_resumed=carried is not None),
            lease,
            RunTools(state.paths.tools),
        )
        self._board.copy_ledger(state.paths.ledger)
        self._intake = intake = Intake(state.paths, state.ledger, plan.session, context)
        intake.outbox.empty()
        with closing(Trials(state, engine.runner, plan, job.assignment, start.measurement)) as trials:
            return executor.run(engine, job, partial(self._attend, intake, trials, plan.round))

    def _assignment(self, plan: RoundPlan, start: StartingPoint) -> Assignment:
        paths, config, task = self._state.paths, self._state.config, plan.task
        resumable = start.resumable
        if task and not plan.resolves:
            resumable = task.work.commit if task.work else None
        return Assignment(
            root=str(paths.root),
            git_directory=str(paths.git.directory),
            clone=str(self._clone.path),
            board=str(paths.board),
            session=plan.session,
            round=plan.round,
            champion=start.champion,
            champion_tree=start.champion_tree,
            resumable=resumable,
            leave_out=left_out(config, self._state.tasks.name if self._state.tasks else None),
            task=task.given.id if task else None,
            task_list=task.list_name if task else None,
        )

    def _context(self, plan: RoundPlan, start: StartingPoint, carried: str | None) -> BuilderContext:
        return BuilderContext(
            round_start=start.rounds,
            notes=list(plan.notes),
            marks=self._edits.inputs(),
            round=plan.round,
            base=start.champion,
            clone=self._clone.path,
            ledger_offset=start.ledger_offset,
            slot=plan.slot or None,
            builder=plan.builder,
            resolves=plan.resolves,
            is_remote=self._state.config.executor.is_remote,
            task=plan.task.given if plan.task else None,
            rework=plan.rework,
            carried=carried,
        )

    def _attend(self, intake: Intake, trials: Trials, number: int) -> None:
        """A submission that cannot be imported now stays in the outbox, and is tried again when the session ends."""
        with suppress(OSError, RelayError):
            if idea := intake.outbox.read_intention():
                self._board.post_intention(number, idea)
            intake.collect()
            trials.attend()

    def conclude(self, engine: Engine, outcome: Outcome) -> tuple[SessionLine, boundary.Findings]:
        """Check the boundary, save unsubmitted work and write the session's line."""
        state, history = self._state, self._state.history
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
        with state.lock:
            submitted = next((one for one in history.waiting.values() if one.session == number), None)
        last = submitted or intake.no_change
        warnings = [*findings.warnings, *intake.warnings]
        unsubmitted = self._save_unsubmitted(number, context, submitted, warnings)
        outcome.left_traces = unsubmitted is not None
        never_ran = outcome.exit_code and not (outcome.killed or outcome.progress.turns or unsubmitted)
        if intake.rounds > 1:
            warnings.append("two rounds were submitted in one session; the last is judged")
        if submitted and not (submitted.handover or intake.has_notes):
            warnings.append("the handover is stale: the session left no notes")
        had_its_chance, worked, work = not (outcome.is_excused or never_ran), submitted is not None, None
        if context.task and state.tasks:
            question = last.summary if isinstance(last, NoChange) else ""
            work = TaskWork(key=context.task.key, question=question, fell_short=had_its_chance and not last)
            with state.lock:
                worked = worked or state.tasks.is_moved_on_by(work)
        fields = RoundFields(
            round_start=context.round_start,
            round_end=history.rounds,
            round=context.round,
            unsubmitted=unsubmitted,
            # A session that was refused or cut short has not had its round, so its notes go to the next.
            notes=context.notes if last or had_its_chance else [],
            task=work,
            slot=context.slot,
            builder=context.builder,
            **(asdict(facts.inputs_now) if facts.inputs_now else {}),
        )
        stop = findings.stop or stops.round_cap(state)
        line = engine.record(
            outcome,
            worked=worked,
            reason=f"needs the user: {work.question}" if work and work.question else _ending(last, outcome),
            faults=findings.faults,
            warnings=warnings,
            fields=fields.model_dump(exclude_defaults=True),
            stop=stop or (stops.ONCE if self._once and not engine.obstacle() else None),
            next_roles=stops.roles_of_a_round(state.config),
        )
        report = {"session": number, "faults": line.faults, "warnings": line.warnings, "verdict": line.verdict}
        report |= {"reason": line.reason, "round_start": fields.round_start, "round_end": fields.round_end}
        write_json(state.paths.engine.session(number) / "boundary.json", report)
        return line, findings

    def _save_unsubmitted(
        self, session: int, context: BuilderContext, submitted: Submission | None, warnings: list[str]
    ) -> str | None:
        """Returns its commit, if there is any. A remote session's was saved as it arrived."""
        state = self._state
        if not state.history.champions:
            return None
        saved, commit = ref(state.history.run, f"unsubmitted/{session}"), None
        if context.is_remote:
            commit = state.paths.git.resolve(saved)[0]
        else:
            try:
                commit = self._salvage(session, context, submitted, saved, warnings)
            except GitError as error:
                warnings.append(f"the clone could not be read, so any unsubmitted work is not saved: {error}")
        if commit:
            warnings.append(f"unsubmitted work is saved as {saved}")
        return commit

    def _salvage(
        self, session: int, context: BuilderContext, submitted: Submission | None, saved: str, warnings: list[str]
    ) -> str | None:
        state = self._state
        clone = Clone(state.paths.git, context.clone, self._clone.carry)
        parent = submitted.commit if submitted else context.base
        clone.unlock()
        condition = clone.condition()
        if not condition.is_dirty and condition.head == parent:
            self._local.clean_at = parent if clone.path == self._clone.path else None
            return None
        taken = salvage(clone, context.base, left_out(state.config, state.tasks.name if state.tasks else None))
        warnings.extend([warning for warning in taken.warnings if warning not in warnings])
        if taken.tree in (context.carried, *clone.git.resolve(f"{parent}^{{tree}}")):
            return None
        return clone.publish(taken.tree, parent, f"Unsubmitted work of session {session}\n", saved)


def _ending(last: Submission | NoChange | None, outcome: Outcome) -> str:
    if isinstance(last, Submission):
        return f"submitted round {last.round}" + (f", then killed: {outcome.killed}" if outcome.killed else "")
    if last:
        return f"no change: {last.summary}"
    return "submitted nothing" if outcome.has_ended_its_turn and not outcome.killed else ""
