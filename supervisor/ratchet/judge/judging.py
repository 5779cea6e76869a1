"""From a submitted round to its verdict: the gates, cheapest first, and then the judge mode."""

from collections.abc import Callable

from relay.supervisor.budget.log import SessionLine
from relay.supervisor.evaluate.results import Measurement
from relay.supervisor.ratchet.judge import decide
from relay.supervisor.ratchet.judge.decide import Decision
from relay.supervisor.ratchet.judge.evaluator import Evaluator
from relay.supervisor.ratchet.judge.panel import Panel
from relay.supervisor.ratchet.record.lines import Submission, Verdict
from relay.supervisor.ratchet.record.state import RunState
from relay.supervisor.text import one_line, plain, timestamp


class Judging:
    def __init__(
        self,
        state: RunState,
        evaluator: Evaluator,
        panel: Panel,
        heard: Callable[[SessionLine], None],
        recheck: Callable[[], None],
    ) -> None:
        """`recheck` raises Stop for a fault."""
        self.state = state
        self.evaluator = evaluator
        self.panel = panel
        self.heard = heard
        self.recheck = recheck

    def judge(self, challenger: Submission) -> Verdict:
        champion, spawns = self.state.history.champion, self.evaluator.runner.spawns
        old, new = self.evaluator.champion(champion.commit), Measurement()
        verdict = Verdict(
            at="",
            round=challenger.round,
            commit=challenger.commit,
            against=champion.commit,
            promoted=False,
            reason="",
            champion_score=old.score.value if old.score and old.score.value is not None else champion.score,
        )
        decision = self._gates(challenger, old, new) or self._contest(challenger, old, new, verdict)
        is_fully_checked = (
            new.total and len(new.checks) == len(self.state.config.checks) and len(new.sealed) >= len(old.sealed)
        )
        if is_fully_checked:
            verdict.passed, verdict.total = new.passed, new.total
        verdict.at, verdict.promoted, verdict.reason = timestamp(), decision.promoted, decision.reason
        verdict.detail = plain(decision.detail).replace(f"{self.evaluator.clone.path}/", "")
        verdict.warnings += new.warnings
        if self.evaluator.runner.spawns > spawns:  # Judging takes time, and the bar must not have moved meanwhile.
            self.recheck()
        self.state.ledger.append(verdict)
        if verdict.promoted:
            self.evaluator.remember(challenger.commit, new)
        return verdict

    def _gates(self, challenger: Submission, old: Measurement, new: Measurement) -> Decision | None:
        state = self.state
        if state.config.protect:
            changed = state.paths.git.changed_paths(state.history.champion.commit, challenger.commit)
            if loss := decide.protected(changed, state.config.protect):
                return loss
        for _ in self.evaluator.gates(challenger.commit, old, new):
            if loss := decide.regression(old, new):
                return loss
        return None

    def _contest(self, challenger: Submission, old: Measurement, new: Measurement, verdict: Verdict) -> Decision:
        judge = self.state.config.judge
        match judge.kind:
            case "checks":
                return decide.by_checks(old, new)
            case "session":
                return decide.by_claim(challenger.promote)
            case "metric":
                new.score, rival = self.evaluator.sample_scores(challenger.commit, verdict.against)
                verdict.score = new.score.value
                if rival and rival.value is not None:
                    verdict.champion_score = rival.value
                return decide.by_metric(judge, verdict.champion_score, new.score)
            case "panel":
                return self._ask_panel(challenger, verdict)

    def _ask_panel(self, challenger: Submission, verdict: Verdict) -> Decision:
        panel = self.panel
        champion_failed, failed = panel.capture(verdict.against), panel.capture(challenger.commit)
        if champion_failed:
            whose = "both captures failed, so the judges saw no real output; " * bool(failed)
            said = one_line(champion_failed.stderr[-200:])
            verdict.warnings.append(f"{whose}the champion's capture {champion_failed.ending}: {said}".rstrip(": "))
        elif failed:
            return Decision(False, f"the capture {failed.ending}", failed.stderr)
        while not (decision := decide.by_panel(panel.votes(challenger))):
            self.recheck()
            self.heard(panel.hear_next(challenger))
        verdict.votes = panel.votes(challenger)
        # A judge names what is left to do in the side that it chose.
        gaps = [vote.gap for vote in verdict.votes if vote.gap and vote.for_challenger == decision.promoted]
        verdict.gap = gaps[-1] if gaps else ""
        return decision
