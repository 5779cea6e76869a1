"""What the checks, the sealed checks and the metric said about one commit."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from relay.supervisor.evaluate.junit import JunitReport, Result, Todos, align
from relay.supervisor.store.model import Model
from relay.supervisor.text import one_line, some

UNRUNNABLE = (77, 126, 127)
FILLED_THE_DISK = "filled the disk"
GEOMETRIC_MEAN = "geomean"
"""The last row of a suite's table."""
ENDED_EARLY = "exited 0 before its tests had run to the end"
WHOLE = ""
"""Stands for a check's own exit code, among the names of its tests."""


class CheckResult(Model):
    """One command's run."""

    name: str
    result: Result
    exit_code: int | None = None
    ending: str = ""
    output: str = ""
    """Its last lines."""
    tests: dict[str, Result] = Field(default_factory=dict)
    vanished: list[str] = Field(default_factory=list)
    report_problem: str = ""
    reached_summary: bool = False
    """Whether its output has the count with which a test runner ends."""
    faults: list[str] = Field(default_factory=list)
    """What its report lists beside the tests: hooks that failed, and files that did not load or build."""
    todos: list[Todos] = Field(default_factory=list)
    flaked: list[str] = Field(default_factory=list)
    """What both passed and failed in the runs behind this result."""
    flaky: list[str] = Field(default_factory=list)
    """Those, and what flaked for earlier champions."""

    def after(self, champion: "CheckResult") -> "CheckResult":
        """A test that vanished, or that used to run and is now skipped, has failed, and so has its check."""
        tests = align(
            JunitReport(tests=self.tests, todos=self.todos), JunitReport(tests=champion.tests, todos=champion.todos)
        )
        ran = [name for name, result in champion.tests.items() if result != "skip"]
        gone = [name for name in ran if tests.get(name, "skip") == "skip"]
        if not gone and self.result == "pass" and self._ended_early(champion):
            return self.model_copy(update={"tests": tests, "result": "fail", "ending": ENDED_EARLY})
        if not gone:
            return self.model_copy(update={"tests": tests})
        tests |= dict.fromkeys(gone, "fail")
        return self.model_copy(update={"tests": tests, "vanished": gone, "result": "fail"})

    def _ended_early(self, champion: "CheckResult") -> bool:
        """Where the champion's code did not load or build, no test of its own can go missing to show this."""
        if champion.faults and (self.report_problem or set(self.faults) - set(champion.faults)):
            return True
        return champion.reached_summary and not self.reached_summary


class Score(Model):
    value: float | None = None
    problem: str = ""
    exit_code: int | None = None
    output: str = ""
    seconds: float = 0
    """How long the command took."""
    unit: str | None = None
    """Empty for a bare number. The first release did not note it."""
    samples: list[float] = Field(default_factory=list)
    """The runs behind a champion's score, which tell its noise."""
    is_exact: bool = False
    pair_noise: float | None = None
    """The noise that was left within pairs, which share a seed, when it won."""
    results: dict[str, float] = Field(default_factory=dict)
    """A suite's, in `unit`. The value is their geometric mean."""
    constraints: dict[str, "Score"] = Field(default_factory=dict)
    """What one run printed for each constraint that has its command."""
    times_printed: int = 0
    """How many scores the output held. Zero when that is not known."""


class BestValue(Model):
    """The best value so far of a constraint or of a suite's result, with the champion that had it."""

    commit: str
    score: Score


class ComparedResult(Model):
    """One of a suite's results, or a constraint, on two commits."""

    name: str
    against: str
    """The commit that gave `before`."""
    before: float | None
    after: float | None
    unit: str = ""
    better: Literal["lower", "higher"] = "lower"
    change: float | None = None
    """As a share of `before`, whichever way is better."""
    interval: tuple[float, float] | None = None
    """The change's, at 95%. Only for values that vary and were measured in pairs."""
    pairs: int = 0
    outcome: Literal["held", "unsettled", "failed"] | None = None
    """Against its best champion. None where it was not tested."""


class Measurement(Model):
    """It holds sealed checks' names and output, so it is stored only where the guard denies reading."""

    setup: CheckResult | None = None
    """Only a setup that failed. Nothing else was run then."""
    checks: list[CheckResult] = Field(default_factory=list)
    sealed: list[CheckResult] = Field(default_factory=list)
    score: Score | None = None
    suite: dict[str, BestValue] = Field(default_factory=dict)
    constraints: dict[str, BestValue] = Field(default_factory=dict)

    def results(self) -> Iterator[Result]:
        """A check with a report counts as its tests. It adds a failure of its own only if none of them failed."""
        for run in (*self.checks, *self.sealed):
            tests = [result for result in run.tests.values() if result != "skip"]
            yield from tests
            if not tests or (run.result != "pass" and "fail" not in tests):
                yield run.result

    @property
    def passed(self) -> int:
        return sum(result == "pass" for result in self.results())

    @property
    def total(self) -> int:
        return sum(1 for _ in self.results())

    @property
    def all_pass(self) -> bool:
        return self.setup is None and self.passed == self.total

    @property
    def warnings(self) -> list[str]:
        found = [
            f"the report of `{one_line(run.name, 80)}` {run.report_problem}"
            for run in self.checks
            if run.report_problem and not (run.exit_code and run.vanished)  # Its own failure is the cause.
        ]
        for run in self.checks:
            if run.flaked:
                tests = "" if run.flaked == [WHOLE] else f" in {some(run.flaked, 3)}"
                found.append(f"`{one_line(run.name, 80)}` flaked{tests}: it passed and failed on the same commit")
        if count := sum(bool(run.flaked) for run in self.sealed):
            found.append(f"{count} of {len(self.sealed)} sealed checks flaked on the same commit")
        if count := sum(run.result == "unrunnable" for run in self.sealed):
            found.append(f"{count} of {len(self.sealed)} sealed checks were unrunnable; `relay doctor` says which")
        return found
