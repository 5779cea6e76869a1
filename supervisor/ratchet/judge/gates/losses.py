"""Whether a result at a gate is a loss, and its reason. Pure functions."""

from collections.abc import Sequence

from relay.hooks.patterns import matches
from relay.supervisor.evaluate.results import FILLED_THE_DISK, CheckResult
from relay.supervisor.ratchet.judge.evidence import Decision
from relay.supervisor.text import counted, one_line, some

_FILLED = f"a sealed check {FILLED_THE_DISK}"


def protected(changed: Sequence[str], patterns: Sequence[str]) -> Decision | None:
    touched = [path for path in changed if any(matches(path, pattern) for pattern in patterns)]
    return Decision(False, f"it touches protected paths: {some(touched, 3)}") if touched else None


def touches_the_runner(paths: Sequence[str]) -> Decision | None:
    reason = f"it changes the test runner's configuration, which is protected with the tests: {some(paths, 3)}"
    return Decision(False, reason) if paths else None


def regression(old: CheckResult, new: CheckResult) -> Decision | None:
    """The loss, if the challenger fails something of this check that the champion passes."""
    name = f"`{one_line(new.name, 120)}`"
    if new.ending == FILLED_THE_DISK != old.ending:
        return Decision(False, f"{name} {FILLED_THE_DISK}")
    if broken := [test for test, result in old.tests.items() if result == "pass" and new.tests[test] != "pass"]:
        gone, unsteady = len(set(broken).intersection(new.vanished)), len(set(broken).intersection(new.flaked))
        notes = [f"{count} {how}" for count, how in ((gone, "vanished or skipped"), (unsteady, "now flaky")) if count]
        note = f" ({', '.join(notes)})" if notes else ""
        reason = f"it fails {counted(len(broken), 'test')} that the champion passes{note}: {some(broken, 3)}"
        return Decision(False, reason, cause(new))
    if old.result == "pass" and new.result != "pass":
        how = "is now flaky" if new.flaked else new.ending
        how = f"no longer runs {some(new.vanished, 3)}" if new.vanished and new.exit_code == 0 else how
        return Decision(False, f"it fails a check that the champion passes: {name} {how}", cause(new))
    return None


def sealed_regression(old: CheckResult, new: CheckResult) -> Decision | None:
    """It tells no name and no output."""
    if not regression(old, new):
        return None
    return Decision(False, "it fails 1 sealed check that the champion passes" if old.result == "pass" else _FILLED)


def cause(failed: CheckResult) -> str:
    """Its output, unless that is of a run which passed because tests were missing from it."""
    if failed.exit_code != 0 or not failed.vanished:
        return failed.output
    if failed.report_problem:
        return f"The report of `{one_line(failed.name, 120)}` {failed.report_problem}."
    return f"These tests are skipped or missing from the report: {some(failed.vanished, 10)}"
