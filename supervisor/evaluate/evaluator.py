"""Setup, checks and scores on a clean clone of an exact commit. It remembers no result and compares nothing."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Protocol, TypeVar

from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.evaluate import commands
from relay.supervisor.evaluate.requests import (
    CheckRequest,
    CloneName,
    CommandRequest,
    PrepareRequest,
    ScoreRequest,
    SealedRequest,
)
from relay.supervisor.evaluate.results import FILLED_THE_DISK, CheckResult, Score
from relay.supervisor.evaluate.setup import Setup
from relay.supervisor.process.runner import Runner
from relay.supervisor.store import files
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.clone.settings_files import carried_variables
from relay.supervisor.store.files import delete
from relay.supervisor.store.git import Git, GitError
from relay.supervisor.store.secrets import hide_in_folder, known_secrets
from relay.supervisor.store.temporary import temporary_folder

_Request = TypeVar("_Request", bound=CommandRequest)
_Result = TypeVar("_Result")
_FULL_BYTES = 8 * 1024 * 1024


class Evaluator(Protocol):
    """`prepare` puts a commit into a clone, and the other requests run in what it left."""

    is_remote: bool

    def on_one_machine(self, work: Callable[[], _Result]) -> _Result:
        """The work's requests all run on one machine. If that is lost, the work is done again from its start."""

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
        self._directories: dict[CloneName, str | None] = {}

    def on_one_machine(self, work: Callable[[], _Result]) -> _Result:
        return work()

    def clone(self, name: CloneName = "one") -> Clone:
        return Clone(self._origin, self._folder / name)

    def prepare(self, request: PrepareRequest) -> CheckResult | None:
        delete(self._sealed_copy)
        self._directories[request.clone] = request.recipe.directory
        clone = Clone(self._origin, self._folder / request.clone, request.recipe.carry)
        setup = Setup(clone, request.recipe, self._runner)

        def work(env: dict[str, str]) -> CheckResult | None:
            setup.env = env
            if request.between_runs:
                setup.tidy(request.commit)
                return None
            return setup.for_judging(request.commit, from_nothing=request.from_nothing)

        if_full: CheckResult | None = _disk_failure(request.recipe.setup or "setup")
        return self._watched(request.clone, work, if_full)

    def check(self, request: CheckRequest) -> CheckResult:
        def work(env: dict[str, str]) -> CheckResult:
            return commands.run_check(self._runner, self._place(request), _with(request, env | _as_ci()))

        return self._watched(request.clone, work, _disk_failure(request.command))

    def sealed_check(self, request: SealedRequest) -> CheckResult:
        def work(env: dict[str, str]) -> CheckResult:
            asked = _with(request, env | _as_ci())
            return commands.run_sealed_check(self._runner, self._place(request), asked, self._copy_sealed())

        return self._watched(request.clone, work, _disk_failure(request.command))

    def score(self, request: ScoreRequest) -> Score:
        def work(env: dict[str, str]) -> Score:
            delete(self._sealed_copy)  # The other side's run may have written there.
            if request.is_hidden:
                env["RELAY_SEALED"] = str(self._copy_sealed())
            return commands.run_metric(self._runner, self._place(request), _with(request, env))

        return self._watched(request.clone, work, Score(problem=FILLED_THE_DISK))

    def capture(self, request: CommandRequest, target: Path) -> CheckResult:
        draft, place = self._folder / "capture", self._place(request)

        def work(env: dict[str, str]) -> CheckResult:
            delete(draft)
            draft.mkdir(parents=True)
            done = commands.run(self._runner, place, _with(request, env | {"RELAY_CAPTURE_DIR": str(draft)}))
            if done.stdout.strip():
                files.replace(draft / "stdout.txt", done.stdout, durable=False)
            return commands.result_of(request, done, place)

        result = self._watched(request.clone, work, _disk_failure(request.command))
        draft.mkdir(exist_ok=True)
        hide_in_folder(draft, known_secrets(*carried_variables(place)))
        files.move_folder(draft, target)
        return result

    def _watched(self, name: CloneName, work: Callable[[dict[str, str]], _Result], if_full: _Result) -> _Result:
        """Do the work with its own TMPDIR. If it fills the disk, its clone goes, and must be prepared again."""
        _require_room(self._folder)
        clone = self.clone(name).path
        with temporary_folder() as scratch:  # Not in the clone: the path of a socket must be short.
            try:
                result = work({"TMPDIR": str(scratch)})
                if not _full_disk(self._folder):
                    return result
            except (OSError, GitError):
                if not _full_disk(self._folder):
                    raise
        for path in (clone, self._sealed_copy, self._folder / "capture"):
            delete(path)
        _require_room(self._folder)
        clone.mkdir()
        return if_full

    def _place(self, request: CommandRequest) -> Path:
        return self.clone(request.clone).folder(self._directories.get(request.clone))

    def _copy_sealed(self) -> Path:
        """A copy, so that a check which writes beside itself does not change a frozen thing."""
        if not self._sealed_copy.exists():
            self._sealed_copy.mkdir(parents=True)
            if self._sealed and self._sealed.is_dir():
                shutil.copytree(self._sealed, self._sealed_copy, ignore_dangling_symlinks=True, dirs_exist_ok=True)
        return self._sealed_copy


def _with(request: _Request, env: dict[str, str]) -> _Request:
    return request.model_copy(update={"env": env | request.env})


def _as_ci() -> dict[str, str]:
    """Without it, test runners watch for changes, or reuse a server that the user has running."""
    return {"CI": os.environ.get("CI", "true")}


def _disk_failure(name: str) -> CheckResult:
    return CheckResult(name=name, result="fail", ending=FILLED_THE_DISK)


def _full_disk(folder: Path) -> Path | None:
    """This folder or the temporary one, if its disk has next to no room."""
    folder.mkdir(parents=True, exist_ok=True)
    places = (folder, Path(tempfile.gettempdir()))
    return next((place for place in places if shutil.disk_usage(place).free < _FULL_BYTES), None)


def _require_room(folder: Path) -> None:
    """A disk that is full through no fault of a round must not decide its verdict."""
    if place := _full_disk(folder):
        raise RelayError(f"The disk that holds {place} is full.", Exit.FAILURE, remedy="Free some room, and run again.")
