"""relay.json's checks, run in the project itself."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from relay.supervisor.config.load import config_path, load_config
from relay.supervisor.config.models import Config
from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.evaluate import commands
from relay.supervisor.evaluate.requests import CheckRequest
from relay.supervisor.evaluate.results import CheckResult
from relay.supervisor.process import ownership
from relay.supervisor.process.runner import Runner
from relay.supervisor.session.sandboxing import sandbox_for_checks
from relay.supervisor.store import files
from relay.supervisor.store.lock import locked
from relay.supervisor.store.model import Model
from relay.supervisor.text import one_line, plain
from relay.teams.disk import read_state
from relay.teams.pair.store import PairStore

_OUTPUT_IN_ALL = 12_000
_OUTPUT_EACH = 3000


class CheckSettings(Model):
    """What relay.json says of the checks, in a form that can be stored."""

    checks: str
    """A digest of their commands, which may hold a secret."""
    directory: str | None = None
    """None where it was not recorded."""
    shown: Sequence[str] = ()

    def still_hold_in(self, now: "CheckSettings") -> bool:
        return self.checks == now.checks and self.directory in (None, now.directory)


class PairChecks:
    def __init__(self, store: PairStore, hide: Callable[[str], str]) -> None:
        self._store = store
        self._hide = hide
        self._runner: Runner | None = None

    def configured(self) -> Config | None:
        """Read afresh for each call, because a server outlives edits to relay.json."""
        root = self._store.root
        config = load_config(root) if config_path(root).exists() else None
        return config if config and config.checks else None

    def commands(self) -> list[str]:
        config = self.configured()
        return [check.command for check in config.checks] if config else []

    def settings(self, config: Config | None) -> CheckSettings:
        lines = [check.command for check in config.checks] if config else []
        return CheckSettings(
            checks=hashlib.sha256(repr(lines).encode()).hexdigest(),
            directory=(config.directory or "") if config and lines else "",
            shown=[one_line(self._hide(line), 300) for line in lines],
        )

    def note_change(self, before: CheckSettings) -> bool:
        """Whether a session has changed the checks. If so, nothing is approved until the user has settled that."""
        with suppress(RelayError):
            if before.still_hold_in(self.settings(self.configured())):
                return False
        files.replace(self._users_settings, before.model_dump_json())
        return True

    def refuse_unaccepted(self) -> None:
        if not (before := read_state(self._users_settings, CheckSettings)):
            return
        if not before.still_hold_in(now := self.settings(self.configured())):
            problem = (
                f"A session changed the checks in relay.json. They were {_named(before)}, and are now {_named(now)}."
            )
            remedy = "The user must put them back, or accept them with `relay pair run --accept-checks`."
            raise RelayError(problem, Exit.FAULT, remedy=remedy)
        self.accept()

    def accept(self) -> None:
        files.remove(self._users_settings)

    @property
    def _users_settings(self) -> Path:
        """Outside the project, and for all its tasks: neither `git clean` nor a new task makes Relay forget."""
        return self._store.team.workflow().shared.private / "checks-before.json"

    @contextmanager
    def alone(self, config: Config) -> Iterator[None]:
        """One run at a time in a project. This is not the state's lock, so other calls go on meanwhile."""
        longest = sum(one.timeout_seconds + config.session.grace_seconds for one in CheckRequest.every(config))
        refusal = "Another call is still running the checks. Nothing was changed. Try again."
        with locked(self._store.local("checks.lock"), timeout=longest + 30, refusal=refusal):
            yield

    def run(self, config: Config, runner: Runner | None = None) -> tuple[CheckResult, ...]:
        """A supervisor lends its runner, so that the checks are shown and can be paused."""
        share, results = min(_OUTPUT_EACH, _OUTPUT_IN_ALL // len(config.checks) + 2), []
        with nullcontext(runner) if runner else self._own_runner(config) as runner:
            for request in CheckRequest.every(config):
                # Reading a JUnit report begins by deleting the old one, which here would be the user's.
                request = request.model_copy(update={"junit": None, "output_limit": share})
                result = commands.run_check(runner, self._store.root / (config.directory or ""), request)
                result.name, result.output = one_line(self._hide(result.name)), self._hide(plain(result.output))
                results.append(result)
        return tuple(results)

    @contextmanager
    def _own_runner(self, config: Config) -> Iterator[Runner]:
        sandbox = sandbox_for_checks(config, self._store.root)
        with Runner(self._store.local("ownership.md"), sandbox=sandbox, grace=config.session.grace_seconds) as runner:
            self._runner = runner
            try:
                runner.end_leftovers()
                ownership.trim(runner.listing)
                yield runner
            finally:
                self._runner = None

    def interrupt(self) -> None:
        """From another thread: end the running check, which makes `run` raise Stop."""
        if runner := self._runner:
            runner.interrupts.interrupt()


def _named(settings: CheckSettings) -> str:
    named = ", ".join(f"`{line}`" for line in settings.shown) or (
        "not recorded" if settings.directory is None else "none"
    )
    return f"{named} in {one_line(settings.directory)}" if settings.directory else named


def describe(results: tuple[CheckResult, ...]) -> str:
    """A line for each check, with the output of those that fail."""
    lines = []
    for result in results:
        lines.append(f"{'PASS' if result.result == 'pass' else 'FAIL'}: {result.name} ({result.ending})")
        if result.result != "pass":
            lines += [f"    {line}" for line in result.output.splitlines()]
    return "\n".join(lines)
