"""Setup, checks and scores on a clean clone of an exact commit. It remembers no result and compares nothing."""

import shutil
from pathlib import Path
from typing import Protocol

from relay.supervisor.evaluate import commands
from relay.supervisor.evaluate.requests import (
    CheckRequest,
    CloneName,
    CommandRequest,
    PrepareRequest,
    ScoreRequest,
    SealedRequest,
)
from relay.supervisor.evaluate.results import CheckResult, Score
from relay.supervisor.evaluate.setup import Setup
from relay.supervisor.process.runner import Runner
from relay.supervisor.store import files
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.files import delete
from relay.supervisor.store.git import Git


class Evaluator(Protocol):
    """`prepare` puts a commit into a clone, and the other requests run in what it left."""

    is_remote: bool

    def prepare(self, request: PrepareRequest) -> CheckResult | None:
        """Leave the commit's files and what setup makes of them, and nothing else. Returns a setup that failed."""

    def check(self, request: CheckRequest) -> CheckResult: ...

    def sealed_check(self, request: SealedRequest) -> CheckResult: ...

    def score(self, request: ScoreRequest) -> Score: ...

    def capture(self, request: CommandRequest, target: Path) -> CheckResult:
        """What the command prints or writes into $RELAY_CAPTURE_DIR becomes the folder `target`."""


class LocalEvaluator:
    """`folder` holds its clones. Evaluators that work at the same time each need their own, and their own runner."""

    is_remote = False

    def __init__(self, origin: Git, folder: Path, runner: Runner, sealed: Path | None = None) -> None:
        self._origin = origin
        self._folder = folder
        self._runner = runner
        self._sealed = sealed
        self._sealed_copy = folder / "sealed-run"

    def clone(self, name: CloneName = "one") -> Clone:
        return Clone(self._origin, self._folder / name)

    def prepare(self, request: PrepareRequest) -> CheckResult | None:
        delete(self._sealed_copy)
        return Setup(self.clone(request.clone), request.recipe, self._runner).for_judging(request.commit)

    def check(self, request: CheckRequest) -> CheckResult:
        return commands.run_check(self._runner, self._place(request), request)

    def sealed_check(self, request: SealedRequest) -> CheckResult:
        program = self._copy_sealed() / request.command
        return commands.run_sealed_check(self._runner, self._place(request), request, program)

    def score(self, request: ScoreRequest) -> Score:
        return commands.run_metric(self._runner, self._place(request), request)

    def capture(self, request: CommandRequest, target: Path) -> CheckResult:
        draft, place = self._folder / "capture", self._place(request)
        delete(draft)
        draft.mkdir(parents=True)
        request = request.model_copy(update={"env": {**request.env, "RELAY_CAPTURE_DIR": str(draft)}})
        done = commands.run(self._runner, place, request)
        if done.stdout.strip():
            files.replace(draft / "stdout.txt", done.stdout, durable=False)
        files.move_folder(draft, target)
        return commands.result_of(request, done, place)

    def _place(self, request: CommandRequest) -> Path:
        return self.clone(request.clone).path

    def _copy_sealed(self) -> Path:
        """A copy, so that a check which writes beside itself does not change a frozen thing."""
        if not self._sealed_copy.exists():
            self._sealed_copy.mkdir(parents=True)
            if self._sealed and self._sealed.is_dir():
                shutil.copytree(self._sealed, self._sealed_copy, ignore_dangling_symlinks=True, dirs_exist_ok=True)
        return self._sealed_copy
