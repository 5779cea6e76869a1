"""relay.json's checks, run in the project itself."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from relay.supervisor.config.load import config_path, load_config
from relay.supervisor.config.models import Config
from relay.supervisor.process import ownership
from relay.supervisor.process.runner import Runner
from relay.supervisor.store.lock import locked
from relay.supervisor.text import one_line, plain
from relay.teams.pair.events import CheckResult
from relay.teams.pair.store import PairStore

_OUTPUT_IN_ALL = 12_000
_OUTPUT_EACH = 3000


class Checks:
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
        longest = sum(_timeout(config, index) + config.session.grace_seconds for index in range(len(config.checks)))
        refusal = "Another call is still running the checks. Nothing was changed. Try again."
        with locked(self._store.local("checks.lock"), timeout=longest + 30, refusal=refusal):
            yield

    def run(self, config: Config, runner: Runner | None = None) -> tuple[CheckResult, ...]:
        """A supervisor lends its runner, so that the checks are shown and can be paused."""
        share, results = min(_OUTPUT_EACH, _OUTPUT_IN_ALL // len(config.checks) + 2), []
        with nullcontext(runner) if runner else self._own_runner(config) as runner:
            for index, check in enumerate(config.checks):
                timeout = _timeout(config, index)
                done = runner.command(check.command, self._store.root, timeout=timeout, label=f"check {index + 1}")
                command, output = one_line(self._hide(check.command)), plain(done.tail(share))
                results.append(CheckResult(command=command, passed=done.passed, ending=done.ending, output=output))
        return tuple(results)

    @contextmanager
    def _own_runner(self, config: Config) -> Iterator[Runner]:
        with Runner(self._store.local("ownership.md"), grace=config.session.grace_seconds) as runner:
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
        lines.append(f"{'PASS' if result.passed else 'FAIL'}: {result.command} ({result.ending})")
        if not result.passed:
            lines += [f"    {line}" for line in result.output.splitlines()]
    return "\n".join(lines)


def _timeout(config: Config, index: int) -> float:
    return config.checks[index].timeout_seconds or config.judge.timeout_seconds
