"""Running setup, the checks and the metric on a clean checkout of an exact commit."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median

from relay.supervisor.config.models import Check, Config
from relay.supervisor.evaluate import junit
from relay.supervisor.evaluate.results import UNRUNNABLE, CheckResult, Measurement, Score, find_score
from relay.supervisor.evaluate.setup import Setup
from relay.supervisor.process.runner import CommandResult, Runner
from relay.supervisor.ratchet.record import bar
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.store import files
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.files import delete


def _run_of(name: str, result: CommandResult) -> CheckResult:
    outcome: junit.Result = "pass" if result.passed else "fail"
    return CheckResult(
        name=name, result=outcome, exit_code=result.exit_code, ending=result.ending, output=result.tail()
    )


class Evaluator:
    """Its checkouts are shared, so only one may be in use for a repository at a time."""

    def __init__(self, paths: RunPaths, config: Config, runner: Runner) -> None:
        self.paths = paths
        self.config = config
        self.runner = runner
        self.clone = Clone(paths.git, paths.judging / "one")
        self._second = Clone(paths.git, paths.judging / "two")
        self._cache = paths.engine.private / "champion-measurement.json"
        self._sealed_copy = paths.engine.private / "sealed-run"

    def champion(self, commit: str, *, fresh: bool = False) -> Measurement:
        """Measured once and remembered. `fresh` measures again, for when the machine may have changed."""
        known = self.recall(commit)
        if known and not fresh:
            return known
        measurement = Measurement()
        for _ in self.gates(commit, known or Measurement(), measurement):
            pass
        if self.config.judge.kind == "metric" and not measurement.setup:
            measurement.score = self.sample_scores(commit, None)[0]
        self.remember(commit, measurement)
        return measurement

    def remember(self, commit: str, measurement: Measurement) -> None:
        if measurement == Measurement():
            return
        # Durable, since it alone remembers the tests that have vanished.
        is_precious = any(run.vanished for run in measurement.checks)
        files.replace(self._cache, f"{self._key(commit)}\n{measurement.model_dump_json()}", durable=is_precious)

    def gates(self, commit: str, champion: Measurement, into: Measurement) -> Iterator[None]:
        """Fill `into`, pausing after each step, so that the caller can stop at the first loss."""
        config, sealed = self.config, bar.sealed_checks(self.paths.sealed)
        if not (config.setup or config.checks or sealed or config.judge.kind == "metric"):
            return
        into.setup = self.prepare(commit)
        yield
        if into.setup:
            return
        for number, check in enumerate(config.checks):
            run = self._check(check, f"check {number + 1}")
            into.checks.append(run.after(champion.checks[number]) if champion.checks else run)
            yield
        if sealed:
            # Apart from the rest: what they leave behind must not show in output that the builder gets to read.
            if failed := self.prepare(commit, self._second):
                into.setup = failed.model_copy(update={"output": ""})
            else:
                into.sealed = self._sealed_checks()
            yield

    def prepare(self, commit: str, clone: Clone | None = None) -> CheckResult | None:
        """Returns a setup that failed."""
        failed = Setup(clone or self.clone, self.config, self.runner).for_judging(commit)
        return _run_of(self.config.setup or "", failed) if failed else None

    def sample_scores(self, commit: str, rival: str | None) -> tuple[Score, Score | None]:
        """Score the commit that has just been through the gates. With repeats, score its rival too, in alternation."""
        repeats = self.config.judge.repeats
        if self.config.checks and (failed := self.prepare(commit)):  # Clears away what the checks wrote.
            return Score(problem=f"could not run: setup {failed.ending}", output=failed.output), None
        if repeats == 1 or not rival or self.prepare(rival, self._second):
            return _median([self._score(self.clone) for _ in range(repeats)]), None
        pairs = []
        for _ in range(repeats):
            pairs.append((self._score(self._second), self._score(self.clone)))
            if pairs[-1][1].value is None:
                break
        return _median([new for _, new in pairs]), _median([old for old, _ in pairs])

    def _check(self, check: Check, label: str) -> CheckResult:
        path = self.clone.path
        if check.junit:
            delete(path / check.junit)  # A committed report proves nothing.
        timeout = check.timeout_seconds or self.config.judge.timeout_seconds
        run = _run_of(check.command, self.runner.command(check.command, path, timeout=timeout, label=label))
        if check.junit:
            try:
                run.tests = junit.read_report(path / check.junit, path)
            except ValueError as error:
                run.report_problem = str(error)
        return run

    def _sealed_checks(self) -> list[CheckResult]:
        """From a copy, so that a check which writes beside itself does not change a frozen thing."""
        delete(self._sealed_copy)
        shutil.copytree(self.paths.sealed, self._sealed_copy, ignore_dangling_symlinks=True)
        return [self._sealed_check(path) for path in bar.sealed_checks(self._sealed_copy)]

    def _sealed_check(self, path: Path) -> CheckResult:
        argv, timeout = ["/bin/sh", "-c", '"$0"', str(path)], self.config.judge.timeout_seconds
        result = self.runner.command(argv, self._second.path, timeout=timeout, label="sealed check", anonymous=True)
        run = _run_of(path.relative_to(self._sealed_copy).as_posix(), result)
        if result.exit_code in UNRUNNABLE and not result.timed_out:
            run.result = "unrunnable"
        return run

    def _score(self, clone: Clone) -> Score:
        judge = self.config.judge
        assert judge.command
        result = self.runner.command(judge.command, clone.path, timeout=judge.timeout_seconds, label="metric")
        problem = result.ending
        if result.passed:
            try:
                return Score(value=find_score(result.stdout, result.stderr, judge.pattern), exit_code=0)
            except ValueError as error:
                problem = str(error)
        return Score(problem=problem, exit_code=result.exit_code, output=result.tail())

    def _key(self, commit: str) -> str:
        config = self.config.model_dump(include={"setup", "checks", "judge"})
        return bar.digest(commit, config, bar.sealed_digest(self.paths.sealed))

    def recall(self, commit: str) -> Measurement | None:
        with suppress(OSError, ValueError):
            key, _, stored = self._cache.read_text().partition("\n")
            if key == self._key(commit):
                return Measurement.model_validate_json(stored)
        return None

    def forget(self) -> None:
        files.remove(self._cache)


def _median(scores: list[Score]) -> Score:
    """One repeat without a score spoils the lot."""
    values = [score.value for score in scores if score.value is not None]
    spoiled = next((score for score in scores if score.value is None), None)
    return spoiled or Score(value=median(values), exit_code=0)
