"""Whether a challenger becomes the champion. Pure functions."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isclose

from relay.hooks.patterns import matches
from relay.supervisor.config.models import Judge
from relay.supervisor.evaluate.results import CheckResult, Measurement, Score
from relay.supervisor.ratchet.record.lines import Vote
from relay.supervisor.text import counted, one_line, some

SEATS = 4
VOTES_NEEDED = 3


@dataclass(frozen=True)
class Decision:
    promoted: bool
    reason: str
    detail: str = ""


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


def by_checks(champion: Measurement, challenger: Measurement) -> Decision:
    if challenger.all_pass:
        return Decision(
            True, f"all checks pass ({challenger.total})" if challenger.total else "there are no checks to fail"
        )
    counts = f"{challenger.passed} of {challenger.total} checks pass, against the champion's {champion.passed}"
    failing = next((run.output for run in challenger.checks if run.result != "pass"), "")
    return Decision(challenger.passed > champion.passed, counts, failing)


def by_metric(judge: Judge, old: float | None, new: Score) -> Decision:
    if new.value is None:
        return Decision(False, f"no score: the metric {new.problem}", new.output)
    if old is None:
        return Decision(True, f"it scores {new.value:.10g}, and the champion has no score")
    gain = old - new.value if judge.better == "lower" else new.value - old
    needed = judge.margin * abs(old)
    scores = f"it scores {new.value:.10g} against the champion's {old:.10g}"
    share = f"{abs(gain / old):.2%} " if old else ""
    if gain <= 0:
        return Decision(False, f"{scores}: {share}worse" if gain else f"{scores}: no better")
    if gain < needed and not isclose(gain, needed):
        return Decision(False, f"{scores}: {share}better, short of the margin of {judge.margin:.2%}")
    return Decision(True, f"{scores}: {share}better")


def by_panel(votes: Sequence[Vote]) -> Decision | None:
    """None until the result is settled. A tie counts for the champion."""
    ayes = sum(vote.for_challenger for vote in votes)
    if ayes < VOTES_NEEDED and len(votes) - ayes <= SEATS - VOTES_NEEDED:
        return None
    reason = f"{ayes} of {counted(len(votes), 'judge')} preferred it, and it needs {VOTES_NEEDED} of {SEATS}"
    return Decision(ayes >= VOTES_NEEDED, reason)


def by_claim(is_claimed: bool) -> Decision:
    if is_claimed:
        return Decision(True, "the session claimed the promotion, and the gates hold")
    return Decision(False, "the session did not claim the promotion with --promote")


def reaches_target(judge: Judge, score: float | None) -> bool:
    if judge.target is None or score is None:
        return False
    return score <= judge.target if judge.better == "lower" else score >= judge.target
