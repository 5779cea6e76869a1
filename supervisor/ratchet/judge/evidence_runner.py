"""Turning what judging needs to know into requests to an evaluator."""

from collections.abc import Iterator
from pathlib import Path

from relay.supervisor.config.models import Config
from relay.supervisor.evaluate.evaluator import Evaluator, LocalEvaluator
from relay.supervisor.evaluate.requests import (
    CheckRequest,
    CloneName,
    CommandRequest,
    PrepareRequest,
    Recipe,
    ScoreRequest,
    SealedRequest,
)
from relay.supervisor.evaluate.results import CheckResult, Measurement, Score
from relay.supervisor.process.runner import Runner
from relay.supervisor.ratchet.judge.modes import mode_of
from relay.supervisor.ratchet.record import bar
from relay.supervisor.ratchet.record.paths import RunPaths


def local_evaluator(paths: RunPaths, runner: Runner, slot: int = 0) -> LocalEvaluator:
    folder = paths.judging / f"slot-{slot}" if slot else paths.judging
    return LocalEvaluator(paths.git, folder, runner, paths.sealed)


class EvidenceRunner:
    """For one judging, or one measuring of a champion. It knows what the clones hold, and prepares them as needed."""

    def __init__(self, evaluator: Evaluator, config: Config, sealed: Path) -> None:
        self._evaluator = evaluator
        self._config = config
        self._timeout = config.judge.timeout_seconds
        self._sealed = [path.relative_to(sealed).as_posix() for path in bar.sealed_checks(sealed)]
        self._holds: dict[CloneName, tuple[str, str]] = {}
        """Each clone's commit, and the kind of command that has run on it."""
        self.has_run_commands = False

    @property
    def has_nothing_to_run(self) -> bool:
        config = self._config
        return not (config.setup or config.checks or self._sealed or mode_of(config).metric(config))

    def gates(self, commit: str, champion: Measurement | None) -> Iterator[Measurement]:
        """The measurement after each step, so that the caller can stop at the first loss."""
        found = Measurement()
        if self.has_nothing_to_run:
            return
        found.setup = self.prepare(commit)
        yield found
        if found.setup:
            return
        for number, request in enumerate(CheckRequest.every(self._config)):
            self.prepare(commit, purpose="checks")
            result = self._evaluator.check(request)
            found.checks.append(result.after(champion.checks[number]) if champion and champion.checks else result)
            yield found
        if not self._sealed:
            return
        # Apart from the rest: what they leave behind must not show in output that the builder gets to read.
        if failed := self.prepare(commit, "two", "sealed checks"):
            found.setup = failed.model_copy(update={"output": ""})
        else:
            requests = [
                SealedRequest(command=name, timeout_seconds=self._timeout, clone="two") for name in self._sealed
            ]
            found.sealed = [self._evaluator.sealed_check(request) for request in requests]
        yield found

    def score(self, commit: str, clone: CloneName, seed: int) -> Score:
        """One run of the metric."""
        judge = self._config.judge
        assert judge.command
        if failed := self.prepare(commit, clone, "metric"):
            return Score(problem=f"could not run: setup {failed.ending}", output=failed.output)
        request = ScoreRequest(
            command=judge.command,
            label="metric",
            timeout_seconds=self._timeout,
            clone=clone,
            env={"RELAY_SEED": str(seed)},
            pattern=judge.pattern,
        )
        return self._evaluator.score(request)

    def capture(self, commit: str, target: Path) -> CheckResult:
        assert self._config.judge.capture
        self.prepare(commit, purpose="capture")
        request = CommandRequest(command=self._config.judge.capture, label="capture", timeout_seconds=self._timeout)
        return self._evaluator.capture(request, target)

    def prepare(self, commit: str, clone: CloneName = "one", purpose: str = "") -> CheckResult | None:
        """Commands of one purpose never meet what those of another wrote. Returns a setup that failed."""
        if self._holds.pop(clone, None) not in ((commit, ""), (commit, purpose)):
            self.has_run_commands = True
            request = PrepareRequest(commit=commit, recipe=Recipe.of(self._config), clone=clone)
            if failed := self._evaluator.prepare(request):
                return failed
        self._holds[clone] = commit, purpose
        return None
