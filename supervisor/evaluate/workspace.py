"""An evaluator's two clones, while one round is judged or one champion is measured."""

from collections.abc import Sequence
from pathlib import Path

from relay.supervisor.config.models import Config, Constraint
from relay.supervisor.evaluate import detect
from relay.supervisor.evaluate.evaluator import Evaluator
from relay.supervisor.evaluate.requests import (
    CheckRequest,
    CloneName,
    CommandRequest,
    PrepareRequest,
    Recipe,
    ScoreRequest,
    SealedRequest,
)
from relay.supervisor.evaluate.results import FILLED_THE_DISK, CheckResult, Score
from relay.supervisor.store.git import Git
from relay.supervisor.text import one_line


class SetupFailed(Exception):
    """Twice on one commit. For a challenger, it works on the champion."""

    def __init__(self, result: CheckResult) -> None:
        self.result = result


class SetupOutage(Exception):
    """Setup fails on the champion, where it used to work."""

    def __init__(self, result: CheckResult) -> None:
        said = one_line(result.output.rpartition("\n")[2])
        super().__init__(f"it {result.ending}: {said}" if said else f"it {result.ending}")
        self.result = result


class Workspace:
    """It knows what each clone holds, and prepares it as the next command needs.

    Any method can raise SetupFailed or SetupOutage.
    """

    def __init__(
        self,
        evaluator: Evaluator,
        config: Config,
        sealed: Sequence[str] = (),
        champion: str | None = None,
        git: Git | None = None,
    ) -> None:
        """`sealed` names the sealed checks in their folder. `champion` is a commit on which setup has worked.

        With `git`, which holds the commits, `detect` applies.
        """
        self._git = git
        self._evaluator = evaluator
        self._config = config
        self._champion = champion
        self._timeout = config.judge.timeout_seconds
        self._holds: dict[CloneName, tuple[str, str]] = {}
        """Each clone's commit, and the kind of command that has run on it."""
        self.checks = CheckRequest.every(config)
        self.sealed_checks = [SealedRequest(command=name, timeout_seconds=self._timeout) for name in sealed]
        self.directory = config.directory
        self.is_remote = evaluator.is_remote
        self.has_run_commands = False
        self.warnings: list[str] = []

    def set_up(self, commit: str) -> None:
        if self._recipe(commit).setup:
            self.prepare(commit)

    def check(self, commit: str, clone: CloneName, request: CheckRequest | SealedRequest) -> CheckResult:
        request = request.model_copy(update={"clone": clone})
        if isinstance(request, SealedRequest):
            self.prepare(commit, clone, "sealed checks")
            result = self._evaluator.sealed_check(request)
        else:
            self.prepare(commit, clone, "checks")
            result = self._evaluator.check(request)
        if result.ending == FILLED_THE_DISK:
            self._holds.pop(clone)
        return result

    def score(self, commit: str, clone: CloneName, seed: int, constraint: Constraint | None = None) -> Score:
        """One run of the metric, or of a constraint's command. It is read for every constraint that shares it."""
        request, purpose = (
            ScoreRequest.of(self._config.judge, constraint),
            f"constraint {constraint.name}" if constraint else "metric",
        )
        # With a stated `repeats`, the metric runs back to back.
        if self._holds.get(clone) == (commit, purpose) and not self._config.judge.repeats:
            recipe = self._recipe(commit)
            self._evaluator.prepare(PrepareRequest(commit=commit, recipe=recipe, clone=clone, between_runs=True))
        self.prepare(commit, clone, purpose)
        score = self._evaluator.score(request.model_copy(update={"clone": clone, "env": {"RELAY_SEED": str(seed)}}))
        if score.problem == FILLED_THE_DISK:
            self._holds.pop(clone)
        return score

    def verify(self, commit: str, clone: CloneName, command: str) -> CheckResult:
        """A task's own proof."""
        self.prepare(commit, clone, "verify")
        request = CheckRequest(command=command, label="Verify", timeout_seconds=self._timeout, clone=clone)
        return self._evaluator.check(request)

    def capture(self, commit: str, target: Path) -> CheckResult:
        assert self._config.judge.capture
        self.prepare(commit, purpose="capture")
        request = CommandRequest(command=self._config.judge.capture, label="capture", timeout_seconds=self._timeout)
        return self._evaluator.capture(request, target)

    def probe(self, commit: str, clone: CloneName, command: str, seed: int, target: Path) -> CheckResult:
        """A command of `judge.same`. Like a capture, it leaves its files in `target`."""
        self.prepare(commit, clone, "same")
        env = {"RELAY_SEED": str(seed)}
        request = CommandRequest(
            command=command, label="judge.same", timeout_seconds=self._timeout, clone=clone, env=env
        )
        result = self._evaluator.capture(request, target)
        if result.ending == FILLED_THE_DISK:
            self._holds.pop(clone)
        return result

    def forget_clones(self) -> None:
        """The evaluator has moved to another machine."""
        self._holds.clear()

    def begin_again(self, clone: CloneName) -> None:
        """Clear the clone before its next command, if any has run in it."""
        if clone in self._holds and self._holds[clone][1]:
            del self._holds[clone]

    def prepare(self, commit: str, clone: CloneName = "one", purpose: str = "") -> None:
        """Commands of one purpose never meet what those of another wrote."""
        if self._holds.pop(clone, None) not in ((commit, ""), (commit, purpose)):
            self.has_run_commands = True
            if failed := self._prepare(commit, clone):
                self._prepare_again(commit, clone, failed)
        self._holds[clone] = commit, purpose

    def _prepare_again(self, commit: str, clone: CloneName, failed: CheckResult) -> None:
        """A challenger is to blame only if it fails both before and after setup has worked on the champion."""
        if self._champion and (broken := self._prepare(self._champion, clone, from_nothing=True)):
            raise SetupOutage(broken)
        if commit != self._champion and (again := self._prepare(commit, clone, from_nothing=True)):
            raise SetupFailed(again)
        self.warnings.append(f"setup flaked: it {failed.ending}, and then worked on the same commit")

    def _prepare(self, commit: str, clone: CloneName, *, from_nothing: bool = False) -> CheckResult | None:
        request = PrepareRequest(commit=commit, recipe=self._recipe(commit), clone=clone, from_nothing=from_nothing)
        return self._evaluator.prepare(request)

    def _recipe(self, commit: str) -> Recipe:
        return detect.recipe(self._config, self._git, commit) if self._git else Recipe.of(self._config)
