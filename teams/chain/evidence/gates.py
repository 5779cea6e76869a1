"""What a commit must pass before its evidence counts or it is delivered: `protect`, `setup` and `checks`."""

from itertools import zip_longest

from relay.hooks.patterns import matches
from relay.supervisor.config.models import Config
from relay.supervisor.evaluate.evaluator import Evaluator
from relay.supervisor.evaluate.requests import CheckRequest, PrepareRequest, Recipe
from relay.supervisor.evaluate.results import CheckResult, Measurement
from relay.supervisor.store.git import Git
from relay.supervisor.text import counted, one_line, some
from relay.teams.chain.evidence.runner import presentable
from relay.teams.chain.protocol.stamps import FailedGate


class Gates:
    """As in the ratchet, a check that already failed before the work does not count against it."""

    def __init__(self, user: Git, config: Config, evaluator: Evaluator) -> None:
        self._user = user
        self._config = config
        self._evaluator = evaluator
        self._measured: dict[str, Measurement] = {}

    def failure(self, base: str, commit: str) -> FailedGate | None:
        if commit == base:
            return None
        changed = self._user.changed_paths(base, commit)
        if touched := [path for path in changed if any(matches(path, pattern) for pattern in self._config.protect)]:
            return FailedGate("it changes protected files", one_line(some(touched, 10), 1000))
        if not (self._config.setup or self._config.checks):
            return None
        new = self._measure(commit)
        if new.setup:
            return self._failed(f"the project's setup {new.setup.ending} on it", "", new.setup)
        if new.all_pass and not any(check.junit for check in self._config.checks):
            return None
        for before, after in zip_longest(self._measure(base).checks, new.checks):
            if failed := self._loss(before, after):
                self._measured.pop(commit)  # It may have been bad luck, so new evidence gets a new run.
                return failed
        return None

    def _loss(self, before: CheckResult | None, after: CheckResult) -> FailedGate | None:
        """`before` is None where setup failed on the base, so that nothing is known to have failed there."""
        if before:
            after = after.after(before)
            passed = [name for name, result in before.tests.items() if result == "pass"]
            if broken := [name for name in passed if after.tests.get(name, "pass") != "pass"]:
                reason = f"it fails or drops {counted(len(broken), 'test')} that passed before"
                return self._failed(reason, some(broken, 10), after)
        if after.result != "pass" and (not before or before.result == "pass"):
            return self._failed("it fails a check that passed before", f"`{after.name}` {after.ending}", after)
        return None

    def _failed(self, reason: str, which: str, result: CheckResult) -> FailedGate:
        return FailedGate(reason, presentable(f"{which}\n{result.output}".strip(), self._config))

    def _measure(self, commit: str) -> Measurement:
        if commit not in self._measured:
            setup = self._evaluator.prepare(PrepareRequest(commit=commit, recipe=Recipe.of(self._config)))
            checks = [] if setup else [self._evaluator.check(request) for request in CheckRequest.every(self._config)]
            self._measured[commit] = Measurement(setup=setup, checks=checks)
        return self._measured[commit]
