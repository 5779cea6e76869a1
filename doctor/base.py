"""What a check is, what it may look at and what it reports."""

import json
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

from relay.supervisor.budget.flags import CapFlags
from relay.supervisor.config.load import Overrides, config_path, load_config
from relay.supervisor.config.models import Config, HarnessConfig
from relay.supervisor.errors import RelayError
from relay.supervisor.init.sources import is_code
from relay.supervisor.process.policy import Sandbox
from relay.supervisor.process.runner import Runner
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.session.sandboxing import sandbox_for
from relay.supervisor.store.git import Git
from relay.supervisor.store.temporary import temporary_folder
from relay.teams.settings import load_team_config
from relay.teams.team import find_teams

Status = Literal["pass", "warn", "fail", "skip"]
T = TypeVar("T")
_GRAVITY: tuple[Status, ...] = ("fail", "warn", "pass", "skip")


@dataclass(frozen=True)
class Finding:
    status: Status
    detail: str
    """What was found and why it matters."""
    fix: str = ""
    """What to do about it."""
    repair: Callable[[], object] | None = None
    """What `--fix` does. It must lose nothing and touch nothing but Relay's own files."""
    was_repaired: bool = False


def passed(detail: str) -> Finding:
    return Finding("pass", detail)


def skipped(detail: str) -> Finding:
    return Finding("skip", detail)


def warned(detail: str, fix: str, repair: Callable[[], object] | None = None) -> Finding:
    return Finding("warn", detail, fix, repair)


def failed(detail: str, fix: str, repair: Callable[[], object] | None = None) -> Finding:
    return Finding("fail", detail, fix, repair)


def worst(findings: Iterable[Finding], otherwise: str = "There is nothing to check.") -> Finding:
    """Several findings as one: all those of the gravest status, joined. With none, a skip."""
    every = list(findings) or [skipped(otherwise)]
    status = min((finding.status for finding in every), key=_GRAVITY.index)
    kept = [finding for finding in every if finding.status == status]
    repairs = [finding.repair for finding in kept if finding.repair]
    return Finding(
        status,
        "\n".join(dict.fromkeys(finding.detail for finding in kept)),
        "\n".join(dict.fromkeys(finding.fix for finding in kept if finding.fix)),
        (lambda: [repair() for repair in repairs]) if repairs else None,
    )


class Context:
    """The project as the checks see it. Each part is worked out when first asked for, and may raise RelayError."""

    def __init__(self, start: Path, overrides: Overrides | None = None, *, is_preflight: bool = False) -> None:
        self.start = start
        self.overrides = overrides or Overrides()
        self.is_preflight = is_preflight
        """`relay run` is asking: it holds the lock, and what is reported can reach the builder."""
        self.cleanup = ExitStack()
        self._results: dict[Callable[..., Any], Any] = {}

    @cached_property
    def paths(self) -> RunPaths:
        return RunPaths.discover(self.start)

    @property
    def git(self) -> Git:
        return self.paths.git

    @property
    def root(self) -> Path:
        return self.git.root

    @cached_property
    def config(self) -> Config:
        """relay.json with the flags applied."""
        if self.is_only_for_teams:
            return load_team_config(self.root, self.overrides)
        config = load_config(self.root)
        if config.detect:
            with suppress(RelayError):  # Another check explains a record that cannot be read.
                return self.state.config
        earlier = CapFlags.read(self.paths.engine).updated(CapFlags(), config.caps)
        return self.overrides.apply(earlier.apply(config))

    @property
    def harnesses(self) -> list[HarnessConfig]:
        """Those that run on this machine. A probe job looks at the others."""
        config = self.config
        if not config.executor.is_remote:
            return config.harnesses
        nobody = HarnessConfig(name="stand-in")
        return [one for one in config.model_copy(update={"builders": [nobody]}).harnesses if one is not nobody]

    @cached_property
    def state(self) -> RunState:
        return RunState.read(self.paths, self.overrides)

    @cached_property
    def champion(self) -> str:
        """The champion's commit, or the one that a first run would start from."""
        if self.paths.has_run:
            with suppress(OSError, ValueError, KeyError, TypeError):
                return str(json.loads(self.paths.champion.read_bytes())["commit"])
        return self.git("rev-parse", "--verify", "HEAD^{commit}")

    @cached_property
    def tracked(self) -> list[str]:
        """The champion's files."""
        return self.git.paths("ls-tree", "-rz", "--name-only", "--end-of-options", self.champion)

    @cached_property
    def has_code(self) -> bool:
        return any(map(is_code, self.tracked))

    @property
    def is_before_init(self) -> bool:
        return not (config_path(self.root).exists() or self.paths.gauntlet.exists() or self.paths.has_run)

    @cached_property
    def is_only_for_teams(self) -> bool:
        """A pair or a chain has run here, and they need nothing of what `relay init` writes."""
        has_ratchet = self.is_preflight or self.paths.gauntlet.exists() or self.paths.has_run
        return not has_ratchet and bool(find_teams(self.root))

    @property
    def is_resuming(self) -> bool:
        """Slow advice that the run's first start gave is then left out."""
        return self.is_preflight and self.paths.has_run

    @cached_property
    def scratch(self) -> Path:
        """An empty folder outside the repository, removed when the doctor ends."""
        return self.cleanup.enter_context(temporary_folder("relay-doctor-"))

    @cached_property
    def sandbox(self) -> Sandbox | None:
        return sandbox_for(self.config, self.root)

    @cached_property
    def runner(self) -> Runner:
        return self.cleanup.enter_context(Runner(self.scratch / "ownership.md", sandbox=self.sandbox, grace=2))

    def once(self, work: Callable[["Context"], T]) -> T:
        """The result of `work`, shared between the checks that need it."""
        if work not in self._results:
            self._results[work] = work(self)
        return cast(T, self._results[work])


@dataclass(frozen=True)
class Check:
    id: str
    """Public: it names the check on the command line and in the JSON."""
    purpose: str
    """One line that says what holds when it passes."""
    look: Callable[[Context], Finding]
    """A RelayError or OSError that it raises counts as a failure."""
    needs: tuple[str, ...] = ("config",)
    """It is skipped when one of these earlier checks failed or was skipped for that reason."""
    in_preflight: bool = True
    """False when `relay run` has a step of its own for this."""
    needs_init: bool = False
    """It looks at a file that `relay init` writes, so before that it would only repeat what "config" says."""
