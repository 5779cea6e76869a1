"""The rounds of a run: how they stand, for the scheduler, and doing what it says.

All of this runs on the main thread, apart from the methods under "In a slot's thread".
"""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial

from relay.supervisor.budget.log import SessionLine
from relay.supervisor.budget.reservations import Lease
from relay.supervisor.errors import Exit, Stop
from relay.supervisor.ratchet import boundary, stops, tester
from relay.supervisor.ratchet.backlog import TickedTrees, task_view
from relay.supervisor.ratchet.boundary import LinkedData
from relay.supervisor.ratchet.builder.builder import Builder, UserEdits
from relay.supervisor.ratchet.builder.in_session.board import Board
from relay.supervisor.ratchet.builder.job import RoundPlan, has_work, plan_round
from relay.supervisor.ratchet.builder.roster import Roster
from relay.supervisor.ratchet.judge import detection, overruling, stages
from relay.supervisor.ratchet.judge.evaluators import evaluator_for
from relay.supervisor.ratchet.judge.judging import Judging
from relay.supervisor.ratchet.judge.queueing import LiveQueue, QueuedRound
from relay.supervisor.ratchet.record.sessions import BUILDER, TESTER
from relay.supervisor.ratchet.schedule.scheduler import (
    Idle,
    Layout,
    Situation,
    StartBuilding,
    StartDetecting,
    StartJudging,
    StartOverruling,
    next_action,
)
from relay.supervisor.ratchet.schedule.slots import Slots
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.ratchet.status import views
from relay.supervisor.ratchet.status.reporter import Reporter
from relay.supervisor.report.tasks import sentence
from relay.supervisor.session.engine import Engine, HarnessOnHold
from relay.supervisor.session.retries import Hold
from relay.supervisor.session.spec import Outcome
from relay.supervisor.store.inbox import AcceptRequest, DropRequest


class Rounds:
    def __init__(self, state: RunState, engine: Engine, reporter: Reporter, layout: Layout, *, once: bool) -> None:
        self.slots = Slots(layout, engine, reporter.watcher_for)
        self.last_line: SessionLine | None = None
        """Of the builder's session that this start concluded last."""
        self.ending: Stop | None = None
        """Raised by some slot. What is in work may finish, and then the run ends."""
        self._state, self._engine, self._reporter, self._layout = state, engine, reporter, layout
        self._linked_data = LinkedData(state.paths.root, state.config)
        self._roster = Roster(state.config, side_by_side=len(layout.builders) > 1)
        self._board = Board(state.paths.board)
        edits = UserEdits(state)
        self._builders = {slot: Builder(state, self._board, edits, slot, once=once) for slot in {0, *layout.builders}}
        self._ticked_trees = TickedTrees(state.paths.git, state.tasks) if state.tasks else None
        self._building: dict[int, RoundPlan] = {}
        self._judging: dict[int, int] = {}
        """Each judging slot's round."""
        self._may_judge = True
        self._must_detect = False
        self._queue = LiveQueue(state.history, len(layout.judges))
        self._machine = engine.runner.share.machine

    def situation(self) -> Situation:
        """Take in what the user has changed, and say how things stand."""
        self.apply_requests()
        self._queue.follow_champion()
        if self._state.tasks and (warning := self._state.tasks.reload(self._state.lock)):
            self._reporter.warn(warning)
        self._must_detect = detection.pending(self._state) is not None
        return self._situation()

    def apply_requests(self) -> None:
        if self.ending and self.ending.code == Exit.FAULT:
            return  # They wait until the record is repaired.
        for warning in self._state.record_requests():
            self._reporter.warn(warning)

    def wait_out_hold(self) -> None:
        """Raise Stop, or wait until another round may start. No slot is at work."""
        state, roles = self._state, stops.roles_of_a_round(self._state.config)
        if stop := self._stop(roles):
            raise stop
        self._engine.admit(self._roster.preferred(state.history, self._building), *roles)

    def build(self, action: StartBuilding) -> None:
        state, slot = self._state, action.slot
        with state.lock:  # The decision and the plan are one step, since other slots may have changed the record.
            if next_action(now := self._situation()) != action:
                return
            harness = self._engine.choose(self._roster.preferred(state.history, self._building))
            if isinstance(harness, Hold):
                return
            # The sessions that may start before the next one ends share the dollars that are left.
            has_judges = len(stops.roles_of_a_round(state.config)) > 1
            sharers = {*now.free_for_building, *(self._layout.judges[:1] if has_judges else ())}
            lease = self._engine.reserve(harness, BUILDER, len(sharers))
            plan = plan_round(state, lease.session, harness, self._building.values())
        plan = replace(plan, slot=slot, builder=self._roster.started(harness, time.monotonic()))
        self._building[slot] = plan
        self._machine.count_builders(len(self._building))
        self._reporter.slots.assign(slot, plan.round, plan.builder or harness.name)
        self.slots.start(slot, partial(self._build, plan, lease))

    def judge(self, action: StartJudging) -> None:
        self._judging[action.slot] = action.round
        self._reporter.slots.assign(action.slot, action.round, None)
        queued = self._queue.join(action.round, self.slots.runner(action.slot))
        self.slots.start(action.slot, partial(self._judge, queued))

    def overrule(self, action: StartOverruling) -> None:
        request = next(iter(self._state.history.to_overrule.values()))
        self._judging[action.slot] = number = request.round if isinstance(request, AcceptRequest) else request.rounds[0]
        self._reporter.slots.assign(action.slot, number, None)
        self.slots.start(action.slot, partial(self._overrule, request))

    def detect(self, action: StartDetecting) -> None:
        self._judging[action.slot] = number = self._state.history.champion.round
        self._reporter.slots.assign(action.slot, number, None)
        self.slots.start(action.slot, self._detect)

    def idle(self, action: Idle) -> None:
        self._state.account.keep_time()
        self._reporter.publish_slots(is_judging_behind=action.is_judging_behind)
        if ended := self.slots.wait(action.seconds):
            self._finish(*ended)

    def conclude_lost(self, outcome: Outcome) -> None:
        """Write the line of a session whose supervisor died. A fault that it left is for the next boundary check."""
        if outcome.ticket.role == BUILDER:
            self._reporter.session_ended(self._builders[0].conclude(self._engine, outcome)[0])
        elif outcome.ticket.role == TESTER:
            self._reporter.session_ended(tester.conclude(self._state, self._engine, outcome))
        else:
            self._reporter.session_ended(stages.conclude(self._engine, outcome))

    def _situation(self) -> Situation:
        history, roles = self._state.history, stops.roles_of_a_round(self._state.config)
        in_work = {plan.round for plan in self._building.values()}
        with self._state.lock:
            stop, is_held = self._stop(roles), False
            if not stop:
                try:
                    is_held = isinstance(self._engine.choose(self._roster.preferred(history, self._building)), Hold)
                except Stop as dead_end:
                    stop = dead_end
            return Situation(
                layout=self._layout,
                building=set(self._building),
                judging=set(self._judging),
                rounds=history.rounds + len(in_work - history.waiting.keys()),
                round_cap=self._state.account.caps.rounds,
                ready=[number for number in history.waiting if number not in {*in_work, *self._judging.values()}],
                stop=stop,
                may_judge=self._may_judge and not (stop and stop.code == Exit.PAUSED),
                has_work=has_work(self._state, self._building.values()),
                has_room=self._engine.budget.has_room(*roles) and not self._machine.waiting_for_builders,
                is_held=is_held,
                must_detect=self._must_detect,
                must_overrule=bool(history.to_overrule),
                stagger=self._roster.stagger(time.monotonic()),
            )

    def _stop(self, roles: list[str]) -> Stop | None:
        obstacle = self._engine.obstacle(*roles)
        if self.ending and self.ending.code == Exit.FAULT:
            return self.ending
        if obstacle and obstacle.code == Exit.PAUSED:
            return obstacle
        return self.ending or stops.due(self._state) or obstacle

    def _finish(self, slot: int, error: BaseException | None) -> None:
        was_judging = self._judging.pop(slot, None) is not None
        if (plan := self._building.pop(slot, None)) and plan.round not in self._state.history.waiting:
            self._board.withdraw_intention(plan.round)
        self._machine.count_builders(len(self._building))
        self._reporter.slots.release(slot)
        with self._state.lock:
            has_requests = self._state.history.open_reworks or self._state.history.to_overrule
        if error and not isinstance(error, Stop):
            raise error
        if isinstance(error, Stop) and error.code == Exit.FAULT:
            self.ending, self._may_judge = error, False
            self.slots.call_off([*self._building, *self._judging])
        elif isinstance(error, Stop):
            self.ending = self.ending or error
            self._may_judge = self._may_judge and not was_judging
        elif self._building and not (self.ending or has_requests) and (reached := stops.target(self._state)):
            self.ending = reached
            self.slots.call_off(self._building)

    # In a slot's thread.

    def _build(self, plan: RoundPlan, lease: Lease, engine: Engine) -> None:
        builder = self._builders[plan.slot]
        try:
            line, findings = builder.conclude(engine, builder.run(engine, plan, lease))
        except HarnessOnHold:
            return  # Nothing was spent. The scheduler waits, or chooses another harness.
        finally:
            engine.budget.release(lease.session)
        self._session_ended(line)
        self._raise_faults(findings)
        self.last_line = line
        if plan.task:
            self._tell_if_parked(engine, plan.task.given.key)

    def _judge(self, queued: QueuedRound, engine: Engine) -> None:
        state, number, second_seat = self._state, queued.number, self._layout.second_seats.get(engine.slot)
        beside = partial(self._seat_beside, second_seat, number) if second_seat else None
        judging = Judging(
            state, engine, self._ticked_trees, self._session_ended, partial(self._recheck, queued), beside
        )
        submission = state.history.waiting[number]
        if not (verdict := stages.judge(judging, queued)):
            return
        self._board.withdraw_intention(number)
        self._board.copy_ledger(state.paths.ledger)
        self.slots.on_main_thread(partial(self._reporter.round_judged, submission, verdict))
        if verdict.promoted:
            told = verdict.model_dump(include={"round", "commit", "reason", "score"})
            if submission.task and state.config.notify:
                told |= {"task": submission.task.id, **views.notified_tasks(state)}
            engine.notify("promotion", summary=submission.summary, **told)
        elif submission.task:
            self._tell_if_parked(engine, submission.task.key)

    def _overrule(self, request: DropRequest | AcceptRequest, engine: Engine) -> None:
        state = self._state
        evaluator = evaluator_for(state.paths, state.config, engine.runner, engine)
        line = overruling.carry_out(state, evaluator, request, lambda: self._raise_faults(boundary.check(state)))
        self._board.copy_ledger(state.paths.ledger)
        self.slots.on_main_thread(partial(self._reporter.overruled, line))

    def _detect(self, engine: Engine) -> None:
        state = self._state
        told = detection.adopt(state, evaluator_for(state.paths, state.config, engine.runner, engine))
        self.slots.on_main_thread(partial(self._reporter.detected, told))

    def _seat_beside(
        self, slot: int, number: int, hear: Callable[[Engine], SessionLine]
    ) -> AbstractContextManager[None]:
        def work(engine: Engine) -> None:
            self.slots.on_main_thread(partial(self._reporter.slots.assign, slot, number, None))
            try:
                self._session_ended(hear(engine))
            finally:
                self.slots.on_main_thread(partial(self._reporter.slots.release, slot))

        return self.slots.beside(slot, work)

    def _tell_if_parked(self, engine: Engine, key: str) -> None:
        tasks = self._state.tasks
        with self._state.lock:
            if not tasks or tasks.attempts_left(key) or key not in tasks.task_list.by_key:
                return
            task = task_view(tasks, tasks.task_list.by_key[key], "parked")
        engine.runner.watcher.say(f"The task {task.id} is parked: {sentence(task.remark)}")
        engine.notify("parked", task=task.id, reason=task.remark, **views.notified_tasks(self._state))

    def _session_ended(self, line: SessionLine) -> None:
        self.slots.on_main_thread(partial(self._reporter.session_ended, line))

    def _recheck(self, queued: QueuedRound) -> None:
        queued.require_place()
        self._raise_faults(boundary.check(self._state))

    def _raise_faults(self, findings: boundary.Findings) -> None:
        if findings.stop:
            self.slots.on_main_thread(partial(self._reporter.note_faults, findings.faults))
            raise findings.stop
        self._linked_data.require_unchanged()
