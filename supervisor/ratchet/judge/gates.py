"""What loses a round in every mode. Pure functions."""

from collections.abc import Sequence

from relay.hooks.patterns import matches
from relay.supervisor.evaluate.results import CheckResult, Measurement
from relay.supervisor.ratchet.judge.evidence import Decision
from relay.supervisor.text import counted, one_line, some


def protected(changed: Sequence[str], patterns: Sequence[str]) -> Decision | None:
    touched = [path for path in changed if any(matches(path, pattern) for pattern in patterns)]
    return Decision(False, f"it touches protected paths: {some(touched, 3)}") if touched else None


def regression(champion: Measurement, challenger: Measurement) -> Decision | None:
    """A loss at the gates, among those measured so far. Of sealed checks it tells only a count."""
    if challenger.setup:
        return Decision(False, f"setup {challenger.setup.ending}", challenger.setup.output)
    for old, new in zip(champion.checks, challenger.checks, strict=False):
        if loss := _check_regression(old, new):
            return loss
    passing = {run.name for run in champion.sealed if run.result == "pass"}
    if count := sum(run.name in passing and run.result != "pass" for run in challenger.sealed):
        return Decision(False, f"it fails {counted(count, 'sealed check')} that the champion passes")
    return None


def _check_regression(old: CheckResult, new: CheckResult) -> Decision | None:
    if broken := [name for name, result in old.tests.items() if result == "pass" and new.tests[name] != "pass"]:
        gone = len(set(broken).intersection(new.vanished))
        note = f" ({gone} vanished or skipped)" if gone else ""
        reason = f"it fails {counted(len(broken), 'test')} that the champion passes{note}: {some(broken, 3)}"
        return Decision(False, reason, new.output)
    if old.result == "pass" and new.result != "pass":
        reason = f"it fails a check that the champion passes: `{one_line(new.name, 120)}` {new.ending}"
        return Decision(False, reason, new.output)
    return None
