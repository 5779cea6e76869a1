"""The supervisor's side of `relay round try`: the judge's gates and measuring, on work that is not submitted.

A trial decides nothing and is not recorded. It meets no sealed check, hidden constraint, reviewer or panel.
"""

import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from relay.supervisor.config.models import Config
from relay.supervisor.errors import RelayError, Stop
from relay.supervisor.evaluate.evaluator import Evaluator, LocalEvaluator
from relay.supervisor.evaluate.results import CheckResult, Measurement
from relay.supervisor.evaluate.workspace import SetupFailed, SetupOutage, Workspace
from relay.supervisor.gates import checks, run_gates
from relay.supervisor.process.runner import Runner
from relay.supervisor.ratchet.builder.in_session.assignment import Assignment
from relay.supervisor.ratchet.builder.in_session.outbox import Outbox
from relay.supervisor.ratchet.builder.in_session.trial import TrialReport, TrialRequest, report_path
from relay.supervisor.ratchet.builder.job import RoundPlan
from relay.supervisor.ratchet.judge.judging import GatedRound, MeasuredRound, MergedRound
from relay.supervisor.ratchet.judge.measure.stage import measure
from relay.supervisor.ratchet.judge.remote import RemoteEvaluator
from relay.supervisor.ratchet.judge.stages import candidate_for
from relay.supervisor.ratchet.record.lines import Champion, Submission
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.remote.executor import Executor
from relay.supervisor.report import results
from relay.supervisor.report.status import columns
from relay.supervisor.store import files
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.secrets import hide
from relay.supervisor.text import plain, some, timestamp

_MEASURING_SECONDS = 180
"""A builder waits for it, with its deadline running."""


class Trials:
    """One session's, one at a time. Each has a thread of its own, so the session's limits hold meanwhile."""

    def __init__(
        self, state: RunState, beside: Runner, plan: RoundPlan, assignment: Assignment, champion: Measurement | None
    ) -> None:
        """`beside` is the session's runner, whose sandbox and machine a trial on this machine shares."""
        self._state, self._paths = replace(state, stated_config=_for_trials(state.stated_config)), state.paths
        self._beside, self._plan, self._assignment, self._measurement = beside, plan, assignment, champion
        self._clone, self._session, self._champion = Path(assignment.clone), assignment.session, assignment.champion
        self._request: TrialRequest | None = None
        self._running: tuple[threading.Thread, Runner] | None = None

    def attend(self) -> None:
        """A newer request calls off the trial of an older one."""
        request = TrialRequest.read(Outbox(self._clone))
        if request and request != self._request:
            self._call_off()
            sandbox = None if self._state.config.judge_executor.is_remote else self._beside.sandbox
            runner = Runner(self._beside.listing, grace=self._beside.grace, sandbox=sandbox)
            runner.share.machine = self._beside.share.machine
            thread = threading.Thread(target=self._answer, args=(request, runner), daemon=True)
            self._request, self._running = request, (thread, runner)
            thread.start()

    def close(self) -> None:
        self._call_off()
        files.remove(report_path(self._paths.board, self._session))

    def _call_off(self) -> None:
        if self._running:
            (thread, runner), self._running = self._running, None
            with runner:
                runner.interrupts.interrupt()
                thread.join()

    def _answer(self, request: TrialRequest, runner: Runner) -> None:
        try:
            commit, evaluator = self._import(request), self._evaluator(runner)
            text = "\n".join(_report(evaluator.on_one_machine(lambda: self._judge(evaluator, commit))))
        except (SetupFailed, SetupOutage) as error:
            text = f"The trial could not be run: on the champion, setup {error.result.ending}.\n{error.result.output}"
        except (RelayError, Stop, OSError) as error:
            text = f"The trial could not be run: {error}"
        if not runner.interrupts.count:
            TrialReport(request.at, hide(plain(text))).post(self._paths.board, self._session)

    def _evaluator(self, runner: Runner) -> Evaluator:
        """It is not given the sealed checks."""
        config, git = self._state.config, self._paths.git
        if config.judge_executor.is_remote:
            return RemoteEvaluator(git, config, Executor(config.judge_executor, git.root, runner), sealed=None)
        return LocalEvaluator(git, self._paths.judging / f"trial-{self._plan.slot}", runner)

    def _import(self, request: TrialRequest) -> str:
        git, pack = self._paths.git, Outbox(self._clone).pack(Path(request.pack).name)
        if not pack.is_file():
            raise RelayError("its files are gone.")
        with pack.open("rb") as objects:
            git.raw("unpack-objects", "-q", stdin=objects)
        Clone(git, self._clone).hand_over_lfs()
        commit, parent = git.resolve(f"{request.commit}^{{commit}}", f"{request.commit}^")[:2]
        if not commit or parent != self._champion:
            raise RelayError("its commit is not one change on top of the champion.")
        return commit

    def _judge(self, evaluator: Evaluator, commit: str) -> MeasuredRound:
        state, plan = self._state, self._plan
        workspace = Workspace(evaluator, state.config, champion=self._champion, git=state.paths.git)
        before = self._measurement or checks.measure_base(workspace, self._champion)
        work = Submission(
            kind="round",
            at=timestamp(),
            round=plan.round,
            session=plan.session,
            commit=commit,
            tree=state.paths.git("rev-parse", f"{commit}^{{tree}}"),
            summary="A trial",
            promote=True,
            rework=plan.rework,
            task=plan.task.given if plan.task else None,
        )
        base = Champion(0, self._champion, self._assignment.champion_tree, None, None, None)
        merged = MergedRound(work, base, before.model_copy(update={"sealed": []}))
        return measure(state, workspace, GatedRound(merged, run_gates(candidate_for(state, workspace, merged))))


def _for_trials(config: Config) -> Config:
    judge = config.judge
    update = {
        "constraints": [one for one in judge.constraints if not one.hidden],
        "max_seconds": min(judge.max_seconds, _MEASURING_SECONDS),
    }
    return config.model_copy(update={"judge": judge.model_copy(update=update)})


def _report(measured: MeasuredRound) -> Iterator[str]:
    evidence, decision = measured.evidence, measured.decision
    yield from map(_describe, evidence.challenger.checks)
    if rows := [*evidence.results, *evidence.constraints]:
        yield from columns([results.COLUMNS, *map(results.cells, rows)])
    if not decision:
        yield "No command stands in its way. A reviewer or the panel would decide."
    elif decision.promoted:
        yield f"So far it would win: {decision.reason}."
    else:
        yield f"It would not win: {decision.reason}.\n{decision.detail}".rstrip()
    yield "This was only a trial. What you submit is judged afresh, and in full."


def _describe(result: CheckResult) -> str:
    if result.result == "pass":
        return f"`{result.name}` passed."
    failing = [name for name, outcome in result.tests.items() if outcome == "fail"]
    return f"`{result.name}` {result.ending}." + (f" These tests failed: {some(failing, 20)}." if failing else "")
