"""The rounds of a run: how they stand, for the scheduler, and doing what it says."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial

from relay.supervisor.budget.log import SessionLine
from relay.supervisor.budget.reservations import Lease
from relay.supervisor.errors import Exit, Stop
from relay.supervisor.ratchet import boundary, stops
from relay.supervisor.ratchet.backlog import TickedTrees, task_view
from relay.supervisor.ratchet.builder.builder import Builder
from relay.supervisor.ratchet.builder.edits import Edits
from relay.supervisor.ratchet.builder.in_session.board import Board
from relay.supervisor.ratchet.builder.order import Order, next_order, tasks_of
from relay.supervisor.ratchet.builder.roster import Roster
from relay.supervisor.ratchet.judge import stages
from relay.supervisor.ratchet.record.sessions import BUILDER
from relay.supervisor.ratchet.schedule.scheduler import Idle, Situation
from relay.supervisor.ratchet.schedule.slots import Slots
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.ratchet.status import views
from relay.supervisor.ratchet.status.reporter import Reporter
from relay.supervisor.report.tasks import sentence
from relay.supervisor.session.engine import Engine
from relay.supervisor.session.retries import Hold
from relay.supervisor.session.spec import Outcome


class Rounds:
    def __init__(self, state: RunState, engine: Engine, reporter: Reporter, *, once: bool) -> None:
        self.slots = Slots(1 if once else state.config.parallel, engine, state.paths.slots, reporter.slots.watcher)
        self.last_line: SessionLine | None = None
        """Of the builder's session that this start concluded last."""
        self._state, self._engine, self._reporter, self._once = state, engine, reporter, once
        self._roster = Roster(state.config, self.slots.count)
        self._board, self._edits = Board(state.paths.board), Edits(state.paths, state.account)
        self._ticker = TickedTrees(state.paths.git, state.tasks) if state.tasks else None
        self._builders: dict[int, Builder] = {}
        self._building: dict[int, Order] = {}
        self._judging: dict[int, int] = {}
        """Each judging slot's round."""
        self._judging_slots = [0]
        if state.config.judge_executor.is_remote:  # Each has a job of its own, so they do not disturb each other.
            self._judging_slots += range(self.slots.count + 1, 2 * self.slots.count)
        self._ending: Stop | None = None
        """Raised by some slot. What is in work may finish, and then the run ends."""
        self._may_judge = True

    def situation(self) -> Situation:
        history, config, tasks = self._state.history, self._state.config, self._state.tasks
        if tasks and (warning := tasks.reload()):
            self._reporter.warn(warning)
        roles, in_work = stops.roles_of_a_round(config), {order.round for order in self._building.values()}
        stop, is_held = self._stop(roles), False
        if not stop:
            try:
                is_held = isinstance(self._engine.choose(self._roster.preferred(history, self._building)), Hold)
            except Stop as dead_end:
                stop = dead_end
        return Situation(
            slots=self.slots.count,
            building=set(self._building),
            rounds=history.rounds + len(in_work - history.waiting.keys()),
            round_cap=self._state.account.caps.rounds,
            ready=[number for number in history.waiting if number not in {*in_work, *self._judging.values()}],
            judging=len(self._judging),
            judges=len(self._judging_slots),
            stop=stop,
            may_judge=self._may_judge and not (stop and stop.code == Exit.PAUSED),
            has_work=not tasks or bool(tasks.next_task(tasks_of(self._building.values()))),
            has_room=self._engine.budget.has_room(*roles),
            is_held=is_held,
            stagger=self._roster.stagger(time.monotonic()),
        )

    def wait_out_hold(self) -> None:
        """Raise Stop, or wait until another round may start."""
        state, roles = self._state, stops.roles_of_a_round(self._state.config)
        if stop := self._stop(roles):
            raise stop
        self._engine.admit(self._roster.preferred(state.history, self._building), *roles)

    def build(self, slot: int) -> None:
        state, alone = self._state, self.slots.count == 1
        harness = self._engine.choose(self._roster.preferred(state.history, self._building))
        if isinstance(harness, Hold):
            return
        lease = self._engine.reserve(harness, BUILDER, self._sharers())
        order = next_order(state, lease.session, harness, self._building.values())
        order = replace(order, slot=None if alone else slot, builder=self._roster.started(harness, time.monotonic()))
        self._building[slot] = order
        self._reporter.slots.assign(slot, order.round, order.builder or harness.name)
        self._start(slot, partial(self._build, slot, order, lease))

    def judge(self, number: int) -> None:
        slot = next(slot for slot in self._judging_slots if slot not in self._judging)
        self._judging[slot] = number
        self._reporter.slots.assign(slot, number, None)
        self._start(slot, partial(self._judge, slot, number))

    def idle(self, action: Idle) -> None:
        self._reporter.slots.note_queue(is_judging_behind=action.is_judging_behind)
        self._reporter.publish_slots()
        if ended := self.slots.wait(action.seconds):
            self._finish(*ended)

    def conclude(self, outcome: Outcome) -> SessionLine:
        """Write a session's line. A fault is raised once that is done."""
        if outcome.ticket.role == BUILDER:
            slot = outcome.ticket.slot if outcome.ticket.slot in self._builders else 0
            line, fault = self._builder(slot, self._engine).conclude(outcome)
        else:
            line, fault = stages.conclude(self._engine, outcome), None
        self._reporter.heard(line)
        if fault:
            self._reporter.faults = line.faults
            raise fault
        return line

    def raise_faults(self, findings: boundary.Findings) -> None:
        self._reporter.faults = findings.faults
        if findings.stop:
            raise findings.stop

    def _stop(self, roles: list[str]) -> Stop | None:
        obstacle = self._engine.obstacle(*roles)
        if self._ending and self._ending.code == Exit.FAULT:
            return self._ending
        if obstacle and obstacle.code == Exit.PAUSED:
            return obstacle
        return self._ending or stops.due(self._state) or obstacle

    def _sharers(self) -> int:
        """The sessions that may start before the next one ends, itself included. They share the dollars left."""
        if self.slots.count == 1:
            return 1
        needs_judges = len(stops.roles_of_a_round(self._state.config)) > 1
        return self.slots.count - len(self._building) + needs_judges

    def _builder(self, slot: int, engine: Engine) -> Builder:
        if slot not in self._builders:
            self._builders[slot] = Builder(self._state, engine, self._board, self._edits, slot, once=self._once)
        return self._builders[slot]

    def _start(self, slot: int, work: Callable[[], None]) -> None:
        if self.slots.count > 1:
            self.slots.start(slot, work)
        else:
            work()
            self._finish(slot, None)

    def _finish(self, slot: int, error: BaseException | None) -> None:
        was_judging = self._judging.pop(slot, None) is not None
        if (order := self._building.pop(slot, None)) and order.round not in self._state.history.waiting:
            self._board.withdraw_intention(order.round)
        self._reporter.slots.release(slot)
        if error and not isinstance(error, Stop):
            raise error
        if isinstance(error, Stop) and error.code == Exit.FAULT:
            self._ending, self._may_judge = error, False
            self.slots.call_off(self.slots.busy)
        elif isinstance(error, Stop):
            self._ending = self._ending or error
            self._may_judge = self._may_judge and not was_judging
        elif self._building and not self._ending and (reached := stops.target(self._state)):
            self._ending = reached
            self.slots.call_off(self._building)

    def _build(self, slot: int, order: Order, lease: Lease) -> None:
        try:
            self.last_line = self.conclude(self._builder(slot, self.slots.engine(slot)).run(order, lease))
        finally:
            self._engine.budget.release(lease.session)
        if order.task:
            self._tell_if_parked(self.slots.engine(slot), order.task.given.key)

    def _judge(self, slot: int, number: int) -> None:
        state, engine = self._state, self.slots.engine(slot)
        beside = partial(self._seat_beside, slot, number) if self.slots.count > 1 else None
        judging = stages.Judging(state, engine, self._ticker, self._reporter.heard, self._recheck, beside)
        submission = state.history.waiting[number]
        verdict = None
        while not verdict:
            judged = stages.assess(judging, state.history.waiting[number], state.history.champion)
            verdict = stages.record(judging, judged)
        self._board.withdraw_intention(number)
        if self._building:
            self._board.copy_ledger(state.paths.ledger)
        self._reporter.judged(verdict)
        if verdict.promoted:
            told = verdict.model_dump(include={"round", "commit", "reason", "score"})
            if submission.task and state.config.notify:
                told |= {"task": submission.task.id, **views.notified_tasks(state)}
            engine.notify("promotion", summary=submission.summary, **told)
        elif submission.task:
            self._tell_if_parked(engine, submission.task.key)

    def _tell_if_parked(self, engine: Engine, key: str) -> None:
        tasks = self._state.tasks
        if tasks and not tasks.attempts_left(key) and key in tasks.task_list.by_key:
            task = task_view(tasks, tasks.task_list.by_key[key], "parked")
            self._reporter.say(f"The task {task.id} is parked: {sentence(task.remark)}")
            engine.notify("parked", task=task.id, reason=task.remark, **views.notified_tasks(self._state))

    def _seat_beside(
        self, slot: int, number: int, hear: Callable[[Engine], SessionLine]
    ) -> AbstractContextManager[None]:
        other = 2 * self.slots.count + slot  # Past the builders' slots and the judging slots.

        def work() -> None:
            self._reporter.slots.assign(other, number, None)
            try:
                self._reporter.heard(hear(self.slots.engine(other)))
            finally:
                self._reporter.slots.release(other)

        return self.slots.beside(slot, other, work)

    def _recheck(self) -> None:
        self.raise_faults(boundary.check(self._state))
