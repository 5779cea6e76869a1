"""The gates of `setup`, the checks and the sealed checks. Each check runs as often as it takes to believe its result.

A check may rely on those before it, and must not profit from what its own last run left. So each rerun starts from a
clean clone and from the first check.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count

from relay.supervisor.evaluate.requests import CheckRequest, SealedRequest
from relay.supervisor.evaluate.results import FILLED_THE_DISK, CheckResult, Measurement
from relay.supervisor.evaluate.workspace import SetupFailed, Workspace
from relay.supervisor.gates.base import Candidate, GateResults, Loss
from relay.supervisor.gates.flakes import ChallengerRuns, ChampionRuns, CheckRuns
from relay.supervisor.text import counted, one_line, some

Suite = Sequence[CheckRequest | SealedRequest]


def visible(candidate: Candidate, results: GateResults) -> Loss | None:
    candidate.workspace.set_up(candidate.commit)
    return _visible(candidate, results)


def weigh_again(candidate: Candidate, results: GateResults) -> Loss | None:
    """Both kinds, against another measurement of the base. They run only if the passes so far do not settle it."""
    results.missing_tests.clear()
    try:
        return _visible(candidate, results) or sealed(candidate, results)
    except SetupFailed as failure:
        return Loss.of_setup(failure.result)


def _visible(candidate: Candidate, results: GateResults) -> Loss | None:
    missing = results.missing_tests if candidate.allows_missing_tests else None
    pairs = on_challenger(candidate, candidate.workspace.checks, candidate.before.checks, missing)
    results.measurement.checks = [result for _, result in pairs]
    return regression(*pairs[-1]) if pairs else None


def sealed(candidate: Candidate, results: GateResults) -> Loss | None:
    pairs = on_challenger(candidate, candidate.workspace.sealed_checks, candidate.before.sealed)
    results.measurement.sealed = [result for _, result in pairs]
    return sealed_regression(*pairs[-1]) if pairs else None


def measure_base(workspace: Workspace, commit: str) -> Measurement:
    """What later commits are held against. Raises SetupFailed."""
    workspace.set_up(commit)
    checks = on_champion(workspace, workspace.checks, commit)
    return Measurement(checks=checks, sealed=on_champion(workspace, workspace.sealed_checks, commit))


def on_champion(workspace: Workspace, suite: Suite, commit: str) -> list[CheckResult]:
    every = [ChampionRuns() for _ in suite]
    while due := _due(every):
        workspace.begin_again("one")
        for request, runs in zip(suite[:due], every, strict=False):
            result = workspace.check(commit, "one", request)
            if runs.wants_another:
                runs.add(result)
    return [runs.result() for runs in every]


def on_challenger(
    candidate: Candidate, suite: Suite, old: Sequence[CheckResult], missing_tests: list[str] | None = None
) -> list[tuple[CheckResult, CheckResult]]:
    """The champion's result and the challenger's, for each check up to the first certain loss.

    With `missing_tests`, a test that vanished is added to that list, and is no loss.
    """
    workspace = candidate.workspace
    every = [ChallengerRuns(result, counts_passes=candidate.counts_passes) for result in old]
    passes = _passes(candidate, suite)
    while due := _due(every):
        for number, (runs, result) in enumerate(zip(every[:due], next(passes), strict=False)):
            if missing_tests is not None and not (result.report_problem or result.faults):
                gone = dict.fromkeys(result.after(runs.champion).vanished)
                kept = {name: outcome for name, outcome in runs.champion.tests.items() if name not in gone}
                runs.champion = runs.champion.model_copy(update={"tests": kept})
                missing_tests += gone
            runs.add(result)
            with suppress(SetupFailed):  # On a base that does not set up, which then excuses nothing.
                while runs.wants_the_champions:
                    runs.add_the_champions(_last_of(workspace, suite[: number + 1], candidate.base))
            if regression(runs.champion, runs.result()):
                if runs.wants_another:
                    break  # Settle this one before the others cost any time.
                return [(one.champion, one.result()) for one in every[: number + 1]]
    return [(runs.champion, runs.result()) for runs in every]


def _passes(candidate: Candidate, suite: Suite) -> Iterator[Iterator[CheckResult]]:
    """Those that the candidate has had, and then new ones. Each runs only as far as it is read."""
    kept = candidate.passes.setdefault(suite[0].label, [])

    def one_pass(results: list[CheckResult]) -> Iterator[CheckResult]:
        yield from (known := list(results))
        candidate.workspace.begin_again("one")
        for number, request in enumerate(suite):
            result = candidate.workspace.check(candidate.commit, "one", request)
            if number >= len(known):
                results.append(result)
                yield result

    for number in count():
        if number == len(kept):
            kept.append([])
        yield one_pass(kept[number])


def _due(every: Sequence[CheckRuns]) -> int:
    """How many checks must run to reach the last that wants another run."""
    return max((number for number, runs in enumerate(every, 1) if runs.wants_another), default=0)


def _last_of(workspace: Workspace, suite: Suite, commit: str) -> CheckResult:
    workspace.begin_again("two")
    return [workspace.check(commit, "two", request) for request in suite][-1]


def regression(old: CheckResult, new: CheckResult) -> Loss | None:
    """The loss, if the challenger fails something of this check that the champion passes."""
    name = f"`{one_line(new.name, 120)}`"
    if new.ending == FILLED_THE_DISK != old.ending:
        return Loss(f"{name} {FILLED_THE_DISK}")
    if broken := [test for test, result in old.tests.items() if result == "pass" and new.tests[test] != "pass"]:
        gone, unsteady = len(set(broken).intersection(new.vanished)), len(set(broken).intersection(new.flaked))
        notes = [f"{count} {how}" for count, how in ((gone, "vanished or skipped"), (unsteady, "now flaky")) if count]
        note = f" ({', '.join(notes)})" if notes else ""
        reason = f"it fails {counted(len(broken), 'test')} that the champion passes{note}: {some(broken, 3)}"
        return Loss(reason, cause(new), "tests", broken, new)
    if old.result == "pass" and new.result != "pass":
        how = "is now flaky" if new.flaked else new.ending
        how = f"no longer runs {some(new.vanished, 3)}" if new.vanished and new.exit_code == 0 else how
        return Loss(f"it fails a check that the champion passes: {name} {how}", cause(new), "check", run=new)
    return None


def sealed_regression(old: CheckResult, new: CheckResult) -> Loss | None:
    """It tells no name and no output."""
    if not regression(old, new):
        return None
    if old.result == "pass":
        return Loss("it fails 1 sealed check that the champion passes")
    return Loss(f"a sealed check {FILLED_THE_DISK}")


def cause(failed: CheckResult) -> str:
    """Its output, unless that is of a run which passed because tests were missing from it."""
    if failed.exit_code != 0 or not failed.vanished:
        return failed.output
    if failed.report_problem:
        return f"The report of `{one_line(failed.name, 120)}` {failed.report_problem}."
    return f"These tests are skipped or missing from the report: {some(failed.vanished, 10)}"
