"""relay.json's checks, run in the project itself."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from relay.supervisor.config.load import config_path, load_config
from relay.supervisor.config.models import Config
from relay.supervisor.evaluate import commands
from relay.supervisor.evaluate.requests import CheckRequest
from relay.supervisor.evaluate.results import CheckResult
from relay.supervisor.process import ownership
from relay.supervisor.process.runner import Runner
from relay.supervisor.session.sandboxing import sandbox_for_checks
from relay.supervisor.store.lock import locked
from relay.supervisor.text import one_line, plain
from relay.teams.pair.store import PairStore

_OUTPUT_IN_ALL = 12_000
_OUTPUT_EACH = 3000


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


def describe(results: tuple[CheckResult, ...]) -> str:
    """A line for each check, with the output of those that fail."""
    lines = []
    for result in results:
        lines.append(f"{'PASS' if result.result == 'pass' else 'FAIL'}: {result.name} ({result.ending})")
        if result.result != "pass":
            lines += [f"    {line}" for line in result.output.splitlines()]
    return "\n".join(lines)
