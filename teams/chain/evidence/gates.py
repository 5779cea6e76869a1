"""What a commit must pass before its evidence counts or it is delivered: `protect`, `setup` and `checks`."""

from collections.abc import Sequence

from relay.hooks.patterns import matches
from relay.supervisor.config.models import Config
from relay.supervisor.evaluate import runner_settings
from relay.supervisor.evaluate.evaluator import Evaluator
from relay.supervisor.evaluate.flakes import ChallengerRuns, ChampionRuns
from relay.supervisor.evaluate.requests import CheckRequest, PrepareRequest, Recipe
from relay.supervisor.evaluate.results import CheckResult, Measurement
from relay.supervisor.store.git import Git
from relay.supervisor.text import counted, one_line, some
from relay.teams.chain.evidence.runner import presentable
from relay.teams.chain.protocol.stamps import FailedGate
from relay.teams.settings import project_secrets


class Gates:
    """As in the ratchet, a check that already failed before the work does not count against it."""

    def __init__(self, user: Git, config: Config, evaluator: Evaluator) -> None:
        self._user = user
        self._config = config
        self._evaluator = evaluator
        self._passed: set[tuple[str, str]] = set()
        self._baselines: dict[str, list[CheckResult]] = {}

    def failure(self, base: str, commit: str) -> FailedGate | None:
        if commit == base or (base, commit) in self._passed:
            return None
        if failed := self._protected(base, commit) or self._checked(base, commit):
            return failed
        self._passed.add((base, commit))
        return None

    def _protected(self, base: str, commit: str) -> FailedGate | None:
        protect, changed = self._config.protect, self._user.changed_paths(base, commit)
        if touched := [path for path in changed if any(matches(path, pattern) for pattern in protect)]:
            return FailedGate("it changes protected files", one_line(some(touched, 10), 1000))
        if protect and (touched := runner_settings.changed(self._user, base, commit, changed, protect)):
            reason = "it changes the test runner's configuration, which is protected with the tests"
            return FailedGate(reason, one_line(some(touched, 10), 1000))
        return None

    def _checked(self, base: str, commit: str) -> FailedGate | None:
        if not (self._config.setup or self._config.checks):
            return None
        first = self._measure(commit)
        if first.setup:
            return self._failed(f"the project's setup {first.setup.ending} on it", "", first.setup)
        if first.all_pass and not any(check.junit for check in self._config.checks):
            return None
        every = [ChallengerRuns(before, counts_passes=False) for before in self._baseline(base)]
        for runs, result in zip(every, first.checks, strict=True):
            runs.add(result)
        self._repeat(commit, every)
        while any(runs.wants_the_champions for runs in every) and (results := self._measure(base).checks):
            for runs, result in zip(every, results, strict=True):
                if runs.wants_the_champions:
                    runs.add_the_champions(result)
            self._repeat(commit, every)
        return next(filter(None, (self._loss(runs.champion, runs.result()) for runs in every)), None)

    def _baseline(self, base: str) -> list[CheckResult]:
        """Where setup fails on the base, nothing is known to have failed there, so every check must pass."""
        if base not in self._baselines:
            every = [ChampionRuns() for _ in self._config.checks]
            self._repeat(base, every)
            self._baselines[base] = [one.result() if one.runs else CheckResult(name="", result="pass") for one in every]
        return self._baselines[base]

    def _repeat(self, commit: str, every: Sequence[ChampionRuns | ChallengerRuns]) -> None:
        """Run the checks until a failure can be told from a flake."""
        while any(runs.wants_another for runs in every) and (results := self._measure(commit).checks):
            for runs, result in zip(every, results, strict=True):
                if runs.wants_another:
                    runs.add(result)

    def _loss(self, before: CheckResult, after: CheckResult) -> FailedGate | None:
        passed = [name for name, result in before.tests.items() if result == "pass"]
        if broken := [name for name in passed if after.tests.get(name) != "pass"]:
            reason = f"it fails or drops {counted(len(broken), 'test')} that passed before"
            return self._failed(reason, some(broken, 10), after)
        if before.result == "pass" and after.result != "pass":
            return self._failed("it fails a check that passed before", f"`{after.name}` {after.ending}", after)
        return None

    def _failed(self, reason: str, which: str, result: CheckResult) -> FailedGate:
        return FailedGate(reason, presentable(f"{which}\n{result.output}".strip(), project_secrets(self._user.root)))

    def _measure(self, commit: str) -> Measurement:
        """One run of every check, on a clean clone."""
        setup = self._evaluator.prepare(PrepareRequest(commit=commit, recipe=Recipe.of(self._config)))
        checks = [] if setup else [self._evaluator.check(request) for request in CheckRequest.every(self._config)]
        return Measurement(setup=setup, checks=checks)
