"""What several runs of one check add up to, and whether it takes another. Pure.

A check is weighed test by test. `WHOLE` stands beside its tests for the command's own exit code.
"""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass

from relay.supervisor.evaluate.junit import Result
from relay.supervisor.evaluate.results import FILLED_THE_DISK, WHOLE, CheckResult

MOST_RUNS = 6
"""A failure is a flake only if all the other runs pass."""
_RUNS_TO_BELIEVE = 3
"""That the champion fails something, or that a challenger has mended it."""
_FLAKES_KEPT = 100


@dataclass(frozen=True)
class _Tally:
    passes: int
    failures: int


class CheckRuns(ABC):
    """One check's runs on one commit. Only what failed somewhere is tallied."""

    def __init__(self) -> None:
        self.runs: list[CheckResult] = []
        self._tallies: dict[str, _Tally] = {}

    @property
    def wants_another(self) -> bool:
        if not self.runs:
            return True
        if len(self.runs) >= MOST_RUNS or self.runs[-1].ending == FILLED_THE_DISK:
            return False
        return self._is_unsettled()

    def result(self) -> CheckResult:
        """The runs as one. A check that fails has the output of a run that failed."""
        best = max(reversed(self.runs), key=lambda run: Counter(run.tests.values())["pass"])
        settled: dict[str, Result] = {name: "pass" if self._passes(name) else "fail" for name in self._tallies}
        whole = settled.pop(WHOLE)
        tests = {name: settled.get(name, result) for name, result in best.tests.items()}
        failing = {name for name, result in tests.items() if result == "fail"}
        alike = [run for run in self.runs if (run.result == "pass") == (whole == "pass")] or self.runs
        shown = max(reversed(alike), key=lambda run: len(failing & _failing(run)))
        flaked = [name for name, tally in self._tallies.items() if tally.passes and tally.failures]
        flaked = ([name for name in flaked if name != WHOLE] or flaked)[:_FLAKES_KEPT]
        update = {
            "result": "pass" if whole == "pass" else shown.result,
            "ending": shown.ending,
            "exit_code": shown.exit_code,
            "output": shown.output,
            "tests": tests,
            "vanished": [name for name in best.vanished if name in failing],
            "flaked": flaked,
            "flaky": flaked,
        }
        return best.model_copy(update=update)

    def _count(self, also: set[str]) -> None:
        # A run that wrote no report is one failure of the whole, not one of each test.
        reported = [run for run in self.runs if not run.report_problem] or self.runs
        self._tallies = {}
        for name in sorted(also.union(*map(_failing, reported))):
            results = Counter(run.tests.get(name) for run in reported)
            self._tallies[name] = _Tally(results["pass"], results["fail"])
        passes = sum(run.result == "pass" or self._is_explained(run) for run in self.runs)
        self._tallies[WHOLE] = _Tally(passes, len(self.runs) - passes)

    def _is_explained(self, run: CheckResult) -> bool:
        """Whether it failed only for tests that count as passing."""
        failing = _failing(run)
        return bool(failing) and not run.report_problem and all(map(self._passes, failing))

    @abstractmethod
    def _passes(self, name: str) -> bool: ...

    @abstractmethod
    def _is_unsettled(self) -> bool: ...


class ChampionRuns(CheckRuns):
    """What fails here gates nothing, so a failure must be shown again. What passes twice is a gate."""

    def add(self, run: CheckResult) -> None:
        if first := next((one for one in self.runs if one.tests), None):
            aligned = run.after(first)
            gone = set(aligned.vanished)
            run = run.model_copy(update={"tests": {k: v for k, v in aligned.tests.items() if k not in gone}})
        self.runs.append(run)
        self._count(set())

    def _passes(self, name: str) -> bool:
        tally = self._tallies[name]
        return not tally.failures or tally.passes >= 2

    def _is_unsettled(self) -> bool:
        enough = 2 if self.runs[-1].ending.startswith("timed out") else _RUNS_TO_BELIEVE
        failing = [tally for name, tally in self._tallies.items() if not self._passes(name)]
        return any(tally.passes or len(self.runs) < enough for tally in failing)


class ChallengerRuns(CheckRuns):
    """Two failures count, unless the champion turns out to be as unsteady. One is forgiven after five passes.

    The two may be in different tests: a race in shared code hits another test each time.
    """

    def __init__(self, champion: CheckResult, *, counts_passes: bool) -> None:
        """`counts_passes`: what gates nothing can still decide the round, so it is rerun too."""
        super().__init__()
        self.champion = champion
        self._counts_passes = counts_passes
        self._as_run: list[CheckResult] = []
        self._excused: set[str] = set()
        self._champion_runs = 0
        self._scattered: set[str] = set()

    def add(self, run: CheckResult) -> None:
        if len(self.runs) < MOST_RUNS:
            self._as_run.append(run)
            self.runs.append(run.after(self.champion))
            self._count(_failing(self.champion))

    @property
    def wants_the_champions(self) -> bool:
        """Whether another run of the champion's could show that a failure is not this round's doing."""
        if self.wants_another or self._champion_runs >= MOST_RUNS:
            return False
        if not self._champion_runs and self._newly_vanished():
            return True
        unsteady = [name for name, tally in self._tallies.items() if tally.passes and self._is_broken(name)]
        return bool(unsteady) and not self._is_hopeless()

    def add_the_champions(self, run: CheckResult) -> None:
        self._champion_runs += 1
        aligned = run.after(self.champion)
        passed = Counter(run.tests.values())["pass"]
        if run.tests and all(Counter(one.tests.values())["pass"] >= passed for one in self._as_run):
            # Tests that vanish from the champion's own report have names that change from run to run.
            renamed = self._newly_vanished() & set(aligned.vanished)
            kept = {name: result for name, result in self.champion.tests.items() if name not in renamed}
            self.champion = self.champion.model_copy(update={"tests": kept})
            self.runs = [one.after(self.champion) for one in self._as_run]
        failing = _failing(aligned) - set(aligned.vanished)
        self._excused |= failing or ({WHOLE} if run.result != "pass" else set())
        self._count(_failing(self.champion))

    def result(self) -> CheckResult:
        found = super().result()
        found.flaky = [*dict.fromkeys([*found.flaked, *self.champion.flaky])][:_FLAKES_KEPT]
        return found

    def _count(self, also: set[str]) -> None:
        self._scattered = self._steady_tests_that_failed()
        super()._count(also)

    def _steady_tests_that_failed(self) -> set[str]:
        """Empty unless that happened in two runs, and in none of the champion's."""
        hit = [{*filter(self._was_steady, _failing(run))} for run in self.runs if not run.report_problem]
        if sum(map(bool, hit)) < 2 or any(map(self._was_steady, self._excused)):
            return set()
        return set().union(*hit)

    def _passes(self, name: str) -> bool:
        tally = self._tallies[name]
        is_forgiven = tally.failures < 2 and name not in self._scattered
        return tally.passes > 0 and (is_forgiven or name in self._excused)

    def _was_steady(self, name: str) -> bool:
        return self._is_gate(name) and not self._is_known_flaky(name)

    def _is_gate(self, name: str) -> bool:
        return (self.champion.result if name == WHOLE else self.champion.tests.get(name)) == "pass"

    def _is_broken(self, name: str) -> bool:
        return self._is_gate(name) and not self._passes(name)

    def _is_known_flaky(self, name: str) -> bool:
        return bool(self.champion.flaky) if name == WHOLE else name in self.champion.flaky

    def _newly_vanished(self) -> set[str]:
        return set.intersection(*(set(run.vanished) for run in self.runs)) - set(self.champion.vanished)

    def _is_hopeless(self) -> bool:
        return any(
            self._is_gate(name) and tally.failures >= 2 and not tally.passes and not self._is_known_flaky(name)
            for name, tally in self._tallies.items()
            if name != WHOLE or not self._scattered  # The champion may yet excuse those.
        )

    def _is_unsettled(self) -> bool:
        return not self._is_hopeless() and any(self._needs_more(*entry) for entry in self._tallies.items())

    def _needs_more(self, name: str, tally: _Tally) -> bool:
        if tally.failures == 1:
            return tally.passes > 0 or self._is_gate(name) or self._counts_passes
        if tally.failures:
            return self._is_gate(name) and not tally.passes
        if name == WHOLE and len(self._tallies) > 1:
            return False  # Its tests speak for it.
        is_mended = not self._is_gate(name)
        return is_mended and len(self.runs) < (MOST_RUNS if self._is_known_flaky(name) else _RUNS_TO_BELIEVE)


def _failing(run: CheckResult) -> set[str]:
    return {name for name, result in run.tests.items() if result == "fail"}
