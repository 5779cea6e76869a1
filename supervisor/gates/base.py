"""What a gate is given, and what it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from relay.supervisor.config.models import Config
from relay.supervisor.evaluate.results import CheckResult, Measurement
from relay.supervisor.evaluate.workspace import Workspace
from relay.supervisor.store.git import Git


@dataclass(frozen=True)
class Candidate:
    """A commit, and the base that it must not fall behind. The base may be any commit."""

    git: Git
    config: Config
    workspace: Workspace
    commit: str
    base: str
    before: Measurement
    """The base's."""
    task_list: str | None = None
    """A path that Relay itself has changed in the commit."""
    counts_passes: bool = False
    """Whether a check that the base fails can decide the round too, so that it is rerun like the others."""
    allows_missing_tests: bool = False
    """Whether a test that vanished or is skipped is left to a reviewer, instead of being a loss."""
    original: str | None = None
    """The commit that `judge.same` compares with. Without one, that gate is left out."""
    passes: dict[str, list[list[CheckResult]]] = field(default_factory=dict)
    """Each pass so far through the checks, and through the sealed checks. They can be weighed again without a run."""

    @cached_property
    def changed(self) -> list[str]:
        return [path for path in self.git.changed_paths(self.base, self.commit) if not is_list(path, self.task_list)]

    @cached_property
    def added(self) -> list[str]:
        return self.git.paths(
            "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=A", self.base, self.commit
        )


def is_list(path: str, task_list: str | None) -> bool:
    """A list is a file or a folder."""
    return bool(task_list) and f"{path}/".startswith(f"{task_list}/")


@dataclass(frozen=True)
class Loss:
    reason: str
    detail: str = ""
    """Output that shows why."""
    kind: str = ""
    """With `names` and `run`, it lets the chain say the same in its own words. A new gate need not set them."""
    names: Sequence[str] = ()
    """The paths or tests at fault."""
    run: CheckResult | None = None

    @classmethod
    def of_setup(cls, failed: CheckResult) -> "Loss":
        return cls(f"setup {failed.ending}", failed.output, "setup", run=failed)


@dataclass
class GateResults:
    """Of one candidate. Each gate adds what it has found."""

    measurement: Measurement = field(default_factory=Measurement)
    missing_tests: list[str] = field(default_factory=list)
    """Only if the candidate allows them."""
    loss: Loss | None = None


Gate = Callable[[Candidate, GateResults], Loss | None]
