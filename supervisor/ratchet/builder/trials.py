"""The supervisor's side of `relay round try`. A trial decides nothing, meets no sealed check and is not recorded."""

import random
import threading
from pathlib import Path

from relay.supervisor.config.models import Config
from relay.supervisor.errors import RelayError, Stop
from relay.supervisor.evaluate.evaluator import Evaluator
from relay.supervisor.evaluate.requests import CheckRequest, PrepareRequest, Recipe, ScoreRequest
from relay.supervisor.evaluate.results import CheckResult
from relay.supervisor.process.runner import Runner
from relay.supervisor.ratchet.builder.in_session.assignment import Assignment
from relay.supervisor.ratchet.builder.in_session.outbox import Outbox
from relay.supervisor.ratchet.builder.in_session.trial import TrialReport, TrialRequest, report_path
from relay.supervisor.ratchet.judge.modes import mode_of
from relay.supervisor.ratchet.judge.remote import RemoteEvaluator
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.remote.executor import Executor
from relay.supervisor.store import files
from relay.supervisor.store.clone import Clone
from relay.supervisor.text import plain, some

_SEEDS = 2**31


class Trials:
    """One session's, one at a time. Each has a thread of its own, so the session's limits hold meanwhile."""

    def __init__(self, paths: RunPaths, config: Config, assignment: Assignment) -> None:
        self._paths, self._config = paths, config
        self._clone, self._session, self._champion = Path(assignment.clone), assignment.session, assignment.champion
        self._is_offered = assignment.offers_trials
        self._request: TrialRequest | None = None
        self._running: tuple[threading.Thread, Runner] | None = None

    def attend(self) -> None:
        """A newer request calls off the trial of an older one."""
        request = TrialRequest.read(Outbox(self._clone)) if self._is_offered else None
        if request and request != self._request:
            self._call_off()
            runner = Runner(self._paths.engine.ownership, grace=self._config.session.grace_seconds, sandbox=None)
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
        config, git = self._config, self._paths.git
        try:
            commit = self._import(request)
            evaluator = RemoteEvaluator(git, config, Executor(config.judge_executor, git.root, runner), sealed=None)
            text = "\n".join(evaluator.on_one_machine(lambda: self._measure(evaluator, commit)))
        except (RelayError, Stop, OSError) as error:
            text = f"The trial could not be run: {error}"
        if not runner.interrupts.count:
            TrialReport(request.at, plain(text)).post(self._paths.board, self._session)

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

    def _measure(self, evaluator: Evaluator, commit: str) -> list[str]:
        config, recipe = self._config, Recipe.of(self._config)
        if failed := evaluator.prepare(PrepareRequest(commit=commit, recipe=recipe)):
            return [_describe(failed)]
        lines = [_describe(evaluator.check(request)) for request in CheckRequest.every(config)]
        if mode_of(config).metric(config):
            judge, seed = config.judge, {"RELAY_SEED": str(random.randrange(_SEEDS))}
            for whose, version in (("Your work", commit), ("The champion", self._champion)):
                if failed := evaluator.prepare(PrepareRequest(commit=version, recipe=recipe)):
                    lines.append(_describe(failed))
                    continue
                score = evaluator.score(ScoreRequest.of(judge).model_copy(update={"env": seed}))
                if score.value is None:
                    lines.append(f"{whose} has no score: the metric {score.problem}.\n{score.output}".rstrip())
                else:
                    lines.append(f"{whose} scores {score.value:.10g}.")
            lines.append(f"That is one run of each, and {judge.better} is better. The judge measures for itself.")
        return lines or ["There are no checks and no metric to run."]


def _describe(result: CheckResult) -> str:
    if result.result == "pass":
        return f"`{result.name}` passed."
    failing = [name for name, outcome in result.tests.items() if outcome == "fail"]
    tests = f" These tests failed: {some(failing, 20)}." if failing else ""
    return f"`{result.name}` {result.ending}.{tests}\n{result.output}".rstrip()
