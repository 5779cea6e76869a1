"""A round wins when all checks pass, or more of them than the champion's."""

from relay.supervisor.config.models import Config
from relay.supervisor.evaluate.results import Measurement
from relay.supervisor.ratchet.judge.evidence import Decision, Evidence
from relay.supervisor.ratchet.judge.modes.base import Mode


class ChecksMode(Mode):
    def step(self, evidence: Evidence) -> Decision:
        old, new = evidence.champion, evidence.challenger
        if new.all_pass:
            return Decision(True, f"all checks pass ({new.total})" if new.total else "there are no checks to fail")
        counts = f"{new.passed} of {new.total} checks pass, against the champion's {old.passed}"
        failing = next((run.output for run in new.checks if run.result != "pass"), "")
        return Decision(new.passed > old.passed, counts, failing)

    def tell_builder(self, config: Config, champion: Measurement | None) -> str:
        return "It wins if every check passes, or more of them than the champion's."

    def tell_user(self, config: Config) -> list[str]:
        if not config.checks:
            return ["checks. Until there are some, every round wins."]
        lines = ["checks. A round wins when they all pass, or more of them than the champion's."]
        if config.judge.stop_when_passing:
            lines.append("If some fail now, the run stops when they all pass.")
        if not config.protect:
            lines.append('List the tests under "protect", so that no round can win by editing them.')
        return lines

    def remark(self, champion: Measurement) -> str:
        return "With none left to mend, every round that breaks none wins." if champion.all_pass else ""
