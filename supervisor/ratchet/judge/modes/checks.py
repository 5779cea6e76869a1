"""A round wins when all checks pass, or more of them than the champion's."""

from relay.supervisor.config.models import Config
from relay.supervisor.evaluate.results import CheckResult, Measurement
from relay.supervisor.gates.checks import cause
from relay.supervisor.ratchet.judge.evidence import Decision, Evidence
from relay.supervisor.ratchet.judge.modes.base import Mode


class ChecksMode(Mode):
    counts_passes = True

    def step(self, evidence: Evidence) -> Decision:
        old, new = evidence.champion, evidence.challenger
        if new.all_pass:
            return Decision(True, f"all checks pass ({new.total})" if new.total else "there are no checks to fail")
        counts = f"{new.passed} of {new.total} checks pass, against the champion's {old.passed}"
        failing = next((cause(run) for run in new.checks if run.result != "pass"), "")
        if not evidence.config.judge.stop_when_passing:
            return Decision(new.passed > old.passed, counts, failing)
        if any(map(_mends, [*old.checks, *old.sealed], [*new.checks, *new.sealed])):
            return Decision(True, counts)
        return Decision(False, f"it mends nothing that the champion fails: {counts}", failing)

    def tell_builder(self, config: Config, champion: Measurement | None) -> str:
        if config.judge.stop_when_passing:
            return "It wins if it makes a test or a check pass that the champion fails. Adding tests is no progress."
        return "It wins if every check passes, or more of them than the champion's."

    def tell_user(self, config: Config) -> list[str]:
        if not config.checks:
            return ["checks. Until there are some, every round wins."]
        lines = ["checks. A round wins when they all pass, or more of them than the champion's."]
        if config.judge.stop_when_passing:
            lines = ["checks. A round wins when they all pass, or one that the champion fails."]
            lines.append("If some fail now, the run stops when they all pass.")
        return lines

    def remark(self, champion: Measurement) -> str:
        return "With none left to mend, every round that breaks none wins." if champion.all_pass else ""


def _mends(old: CheckResult, new: CheckResult) -> bool:
    if any(result == "fail" and new.tests.get(name) == "pass" for name, result in old.tests.items()):
        return True
    if old.result == "pass":
        return False
    # The champion's report cannot name the tests of a file that did not load, or any if it was not written.
    has_new_passes = any(result == "pass" and name not in old.tests for name, result in new.tests.items())
    now_loads = bool(set(old.faults) - set(new.faults)) or not old.tests
    return new.result == "pass" or (has_new_passes and now_loads)
