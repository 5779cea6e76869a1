"""How a run starts and ends. loop.py puts these steps in order, with the rounds between them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from relay.supervisor import upgrade
from relay.supervisor.budget.log import SessionLine
from relay.supervisor.budget.spend import Cost
from relay.supervisor.config.load import Overrides
from relay.supervisor.errors import Exit, RelayError, Stop
from relay.supervisor.ratchet import boundary, stops, tester
from relay.supervisor.ratchet.builder.prompt import planned_spec
from relay.supervisor.ratchet.deliver import delivery, pull_request
from relay.supervisor.ratchet.judge import baseline, full_pass
from relay.supervisor.ratchet.judge.evaluators import evaluator_for
from relay.supervisor.ratchet.judge.measure import overall
from relay.supervisor.ratchet.record.bar import sealed_digest
from relay.supervisor.ratchet.record.measurements import Measurements
from relay.supervisor.ratchet.record.mirror import mirror_sealed_checks, mirror_user_files
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.schedule.rounds import Rounds
from relay.supervisor.ratchet.schedule.scheduler import Layout
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.ratchet.status import summary, views
from relay.supervisor.ratchet.status.reporter import Reporter
from relay.supervisor.report.terminal import Terminal
from relay.supervisor.report.view import State
from relay.supervisor.text import counted, one_line
from relay.supervisor.workflow.driver import Driver, drive, lock


class Run:
    def __init__(
        self, state: RunState, driver: Driver, reporter: Reporter, layout: Layout, *, once: bool = False
    ) -> None:
        self.state = state
        self.driver = driver
        self.engine = engine = driver.engine
        self.reporter = reporter
        self.evaluator = evaluator_for(state.paths, state.config, engine.runner, engine)
        self._once = once
        self._has_verified = False
        self.rounds = Rounds(state, engine, reporter, layout, once=once)

    def recover(self) -> None:
        """Give a session whose supervisor died its line. A fault that it left is found by `check`."""
        lost = self.driver.recover()
        self.state.ledger.clear_stale_ref_locks()
        champion = self.state.history.champion.commit if self.state.history.champions else ""
        for outcome in lost:
            upgrade.complete_ticket(outcome.ticket, self.state.paths.builder_clone, champion)
            self.rounds.conclude_lost(outcome)

    def check(self) -> None:
        findings = boundary.assess(boundary.gather(self.state, mend=True))
        for warning in findings.warnings:
            self.reporter.warn(warning)
        if findings.stop:
            self.reporter.note_faults(findings.faults)
            raise findings.stop

    def begin(self) -> None:
        state, reporter = self.state, self.reporter
        planned_spec(state)  # A broken prompt template is refused before anything is written.
        if not state.history.start:
            if uncommitted := delivery.uncommitted(state.paths.git):
                listed = one_line(", ".join(uncommitted), 120)
                reporter.warn(
                    f"uncommitted work is not part of round 0 ({counted(len(uncommitted), 'path')}: {listed})"
                )
            baseline.begin(state, self.evaluator)
        mirror_user_files(state.paths)
        mirror_sealed_checks(state.paths)
        champion = state.history.champion
        for warning in baseline.warnings(state, self.evaluator):
            reporter.warn(warning)
        reporter.read_shortfall()
        for warning in reporter.shortfall.warnings:
            reporter.warn(warning)
        reporter.say(f"The champion is {state.history.champion_name}, commit {champion.commit[:12]}.")
        reporter.say(f"Caps: {state.cap_flags.describe(state.account.caps)}.")
        if state.tasks and state.tasks.problem:
            reporter.warn(state.tasks.problem)
        self.driver.begin()

    @property
    def must_verify_tasks(self) -> bool:
        """A command that failed for a cause outside the repository gets another chance at each start."""
        if not (tasks := self.state.tasks):
            return False
        may_be_mended = not self._has_verified and any(one.needs_user for one in tasks.reopened.values())
        return may_be_mended or not tasks.is_verified

    def verify_tasks(self) -> None:
        """Run the Verify commands of all finished tasks on the champion, and reopen those that fail."""
        tasks = self.state.tasks
        assert tasks
        if claims := tasks.claims():
            self.reporter.say(
                f"Running the Verify commands of {counted(len(claims), 'finished task')} on the champion."
            )
        full_pass.verify_all(self.state, tasks, self.evaluator, self.check)
        self._has_verified = True
        for key, undone in tasks.reopened.items():
            if task := tasks.task_list.by_key.get(key) or self.state.history.tasks.done.get(key):
                self.reporter.say(
                    f"The task {task.id} is open again: round {undone.round} had done it, but {undone.reason}."
                )
        self.reporter.refresh()

    @property
    def must_try_the_whole(self) -> bool:
        return stops.awaits_a_tester(self.state)

    def try_the_whole(self) -> None:
        tasks = self.state.tasks
        assert tasks
        known = len(tasks.task_list.tasks)
        self.reporter.session_ended(tester.try_the_whole(self.state, tasks, self.engine))
        self.check()
        for task in tasks.task_list.tasks[known:]:
            self.reporter.say(f"The tester adds the task {task.id}: {task.title}")

    def verify_changed_champion(self) -> None:
        """After a command of the user's, which has succeeded whatever happens here."""
        with suppress(Stop, RelayError):
            if self.state.tasks:
                self.state.tasks.reload()
            if self.must_verify_tasks:
                self.verify_tasks()

    def before_delivery(self, stop: Stop) -> Stop:
        """Whatever ends the run, what it delivers has true ticks. A pause or a fault meanwhile replaces the stop."""
        if stop.code in (Exit.PAUSED, Exit.FAULT) or self._once or not self.driver.has_begun:
            return stop
        try:
            if self.must_verify_tasks:
                self.verify_tasks()
        except Stop as raised:
            if raised.code in (Exit.PAUSED, Exit.FAULT):
                return raised
            self.reporter.warn("the Verify commands have not all run on the champion. The next start does that")
        return stop

    def stop_after_one(self, line: SessionLine, before: Cost) -> Stop:
        spent = self.state.account.spent
        cost = Cost(spent.tokens - before.tokens, spent.usd - before.usd, spent.seconds - before.seconds)
        for sentence in summary.after_once(self.state, line, cost):
            self.reporter.say(sentence)
        obstacle = self.engine.obstacle()
        return obstacle if obstacle and obstacle.code != Exit.OK else stops.ONCE

    def finish(self, stop: Stop) -> list[str]:
        """Deliver, and write the last reports. Returns the closing summary."""
        state, is_paused = self.state, stop.code == Exit.PAUSED
        if self.driver.has_begun and stop.code != Exit.FAULT:
            self.rounds.apply_requests()  # Such as the stop that a slot saw first.
        delivers = self.driver.has_begun and not is_paused and not self._once
        delivered = delivery.deliver(state.paths, state.history) if delivers else None
        compared = self._compare_with_round_0() if delivers and stop.code == Exit.OK else []
        if state.history.start:
            with suppress(RelayError, ValueError, KeyError):  # After a fault, the record may not be readable.
                pull_request.write(state)
            champion = {"round": state.history.champion.round, "commit": state.history.champion.commit}
            self.driver.end(stop, notify=True, champion=champion, **views.notified_tasks(state))
        else:
            self.driver.end(stop, notify=False)
        ending, *rest = summary.at_the_end(state, stop, delivered)
        ungated = [f"Warning: {warning}." for warning in self.reporter.shortfall.warnings if not is_paused]
        return [ending, *compared, *rest, *ungated]

    def _compare_with_round_0(self) -> list[str]:
        """The run is over and delivered, so a pause or a failure here costs only the comparison."""
        with suppress(Stop, RelayError):
            return self.evaluator.on_one_machine(lambda: overall.against_round_0(self.state, self.evaluator))
        return []

    def close(self, ending: State, reason: str) -> None:
        self.reporter.close(ending, reason)


@contextmanager
def open_run(paths: RunPaths, overrides: Overrides, terminal: Terminal, *, once: bool = False) -> Iterator[Run]:
    """Take the lock, read the record and start the engine."""
    with lock(views.workflow(paths)):
        state = _read_upgraded(paths, overrides)
        if state.tasks:
            with suppress(RelayError):  # The doctor explains a list that cannot be read.
                state.tasks.reload()
        state.cap_flags.without("rounds").save(paths.engine)  # Like --parallel, --max-rounds is for one start.
        layout = Layout.of(1 if once else state.config.parallel)
        reporter = Reporter(state, terminal, overrides, lists_slots=len(layout.every) > 1)
        with drive(state.account, state.config, reporter) as driver:
            yield Run(state, driver, reporter, layout, once=once)


def _read_upgraded(paths: RunPaths, overrides: Overrides) -> RunState:
    state = RunState.read(paths, overrides)
    upgrade.move_state_folder(paths.clones)
    upgrade.move_requests(paths.engine)
    upgrade.undo_unfinished_submit(paths.engine, paths.git, paths.ledger)
    if state.history.start:
        champion, write = state.history.champion.commit, Measurements(paths, state.config).write
        upgrade.move_measurement(paths.engine, state.config, champion, sealed_digest(paths.sealed), write)
    return state
