"""From a submitted round to its verdict: the gates, cheapest first, and then the judge mode."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace

from relay.supervisor.budget.log import SessionLine
from relay.supervisor.evaluate import runner_settings
from relay.supervisor.evaluate.evaluator import Evaluator
from relay.supervisor.evaluate.results import Measurement
from relay.supervisor.ratchet.judge.champion import measurement
from relay.supervisor.ratchet.judge.evidence import (
    Decision,
    Evidence,
    Need,
    NeedCapture,
    NeedReview,
    NeedScore,
    NeedVerify,
    NeedVote,
    Sample,
)
from relay.supervisor.ratchet.judge.evidence_runner import EvidenceRunner, SetupFailed, SetupOutage
from relay.supervisor.ratchet.judge.gates import checking, constraints, losses
from relay.supervisor.ratchet.judge.gates.outage import Outage
from relay.supervisor.ratchet.judge.modes import mode_of
from relay.supervisor.ratchet.judge.panel import Panel
from relay.supervisor.ratchet.judge.review.changes import task_evidence
from relay.supervisor.ratchet.judge.review.reviewer import Reviewer
from relay.supervisor.ratchet.judge.review.verifying import verify
from relay.supervisor.ratchet.record.lines import Champion, Submission, TaskOutcome, Verdict
from relay.supervisor.ratchet.record.measurements import Measurements
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.text import plain, redact, secrets_in, timestamp

_CHAMPIONS_KEPT = 4
"""Rounds that are being judged when the champion changes may still need an earlier one's measurement."""


@dataclass(frozen=True)
class Judged:
    """A verdict that is not in the record yet."""

    verdict: Verdict
    measurement: Measurement
    has_run_commands: bool


class Decider:
    """Several can decide at once, each with an evaluator and a panel of its own. Only one may record at a time."""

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

    def decide(self, challenger: Submission, champion: Champion) -> Judged:
        outage = Outage(self.state.config.session)
        while True:
            try:
                return self.evaluator.undivided(lambda: self._decide(challenger, champion))
            except SetupOutage as error:
                self.panel.engine.wait(outage.next_wait(error.result))

    def record(self, judged: Judged) -> Verdict:
        """A winner's measurement is written first, so that no crash leaves a champion without one."""
        state, verdict = self.state, judged.verdict
        if judged.has_run_commands:  # That took time, and the bar must not have moved meanwhile.
            self.recheck()
        if verdict.promoted and judged.measurement != Measurement():
            store = Measurements(state.paths, state.config)
            store.write(verdict.commit, judged.measurement)
            state.ledger.append(verdict)
            store.keep_only([champion.commit for champion in state.history.champions][-_CHAMPIONS_KEPT:])
        else:
            state.ledger.append(verdict)
        return verdict

    def _decide(self, challenger: Submission, champion: Champion) -> Judged:
        paths, config = self.state.paths, self.state.config
        runner = EvidenceRunner(self.evaluator, config, paths.sealed, champion.commit)
        old, new = measurement(paths, config, self.evaluator, champion.commit), Measurement()
        if old.setup:
            raise SetupOutage(old.setup)
        old_score = old.score.value if old.score and old.score.value is not None else champion.score
        evidence = Evidence(config, challenger, old, new, old_score, self.evaluator.is_remote)
        try:
            decision = (
                self._protected(challenger.commit, champion.commit)
                or self._checks(evidence, runner, champion.commit)
                or self._contest_within_constraints(evidence, runner, champion.commit)
            )
        except SetupFailed as failure:
            decision = Decision(False, f"setup {failure.result.ending}", failure.result.output)
        new.score = decision.score
        decision = replace(decision, warnings=(*decision.warnings, *dict.fromkeys(runner.warnings)))
        verdict = _verdict(decision, evidence, champion.commit)
        return Judged(verdict, new, runner.has_run_commands or bool(evidence.votes or decision.task))

    def _protected(self, commit: str, champion: str) -> Decision | None:
        git, protect = self.state.paths.git, self.state.config.protect
        if not protect:
            return None
        ticked = self.state.tasks.name if self.state.tasks else None
        changed = [path for path in git.changed_paths(champion, commit) if path != ticked]
        return losses.protected(changed, protect) or losses.touches_the_runner(
            runner_settings.changed(git, champion, commit, changed, protect)
        )

    def _checks(self, evidence: Evidence, runner: EvidenceRunner, champion: str) -> Decision | None:
        commit, old, new = evidence.submission.commit, evidence.champion, evidence.challenger
        counts = mode_of(evidence.config).counts_passes
        runner.set_up(commit)
        lets_go = mode_of(evidence.config).reviews_missing_tests
        pairs = checking.on_challenger(
            runner, runner.checks, commit, champion, old.checks, counts_passes=counts, lets_tests_go=lets_go
        )
        new.checks = [result for _, result in pairs]
        if pairs and (loss := losses.regression(*pairs[-1])):
            return loss
        pairs = checking.on_challenger(runner, runner.sealed_checks, commit, champion, old.sealed, counts_passes=counts)
        new.sealed = [result for _, result in pairs]
        return losses.sealed_regression(*pairs[-1]) if pairs else None

    def _contest_within_constraints(self, evidence: Evidence, runner: EvidenceRunner, champion: str) -> Decision:
        """Constraints come last, unless the contest costs sessions. Only work that will be built on needs them."""
        if mode_of(evidence.config).roles:
            return constraints.hold_all(evidence, runner) or self._contest(evidence, runner, champion)
        decision = self._contest(evidence, runner, champion)
        found = decision.comparison
        if (decision.promoted or (found and found.too_close)) and (loss := constraints.hold_all(evidence, runner)):
            found = found.model_copy(update={"too_close": False}) if found else None
            return replace(decision, promoted=False, reason=loss.reason, detail=loss.detail, comparison=found)
        return decision

    def _contest(self, evidence: Evidence, runner: EvidenceRunner, champion: str) -> Decision:
        mode, tasks = mode_of(evidence.config), self.state.tasks
        if tasks:
            task = task_evidence(self.state.paths.git, tasks, evidence.submission, champion, runner.missing_tests)
            evidence = replace(evidence, task=task)
        while not isinstance(step := mode.step(evidence), Decision):
            self._gather(step, evidence, runner, champion)
        return step

    def _gather(self, need: Need, evidence: Evidence, runner: EvidenceRunner, champion: str) -> None:
        challenger = evidence.submission
        commits = {"champion": champion, "challenger": challenger.commit}
        match need:
            case NeedScore(side, seed):
                score = runner.score(commits[side], "two" if side == "champion" else "one", seed)
                evidence.samples.append(Sample(side, seed, score))
            case NeedCapture(side):
                evidence.failed_captures[side] = self.panel.capture(runner, commits[side])
            case NeedVerify(command):
                assert evidence.task
                evidence.task.runs[command] = verify(runner, need, challenger.commit, champion)
            case NeedReview(results):
                assert evidence.task and self.state.tasks
                reviewer = Reviewer(self.state, self.panel.engine, self.state.tasks)
                while not (review := reviewer.review(challenger, champion)):
                    self.recheck()
                    self.heard(reviewer.hear(challenger, champion, results, evidence.task.doubts))
                evidence.task.review = review
            case NeedVote():
                # Votes that were cast before a pause or a crash count.
                while len(votes := self.panel.votes(challenger, champion)) <= len(evidence.votes):
                    self.recheck()
                    self.heard(self.panel.hear_next(challenger, champion, evidence.champion, evidence.challenger))
                evidence.votes[:] = votes


def _verdict(decision: Decision, evidence: Evidence, champion: str) -> Verdict:
    old, new, secrets = evidence.champion, evidence.challenger, secrets_in(os.environ)
    is_fully_checked = (
        new.total and len(new.checks) == len(evidence.config.checks) and len(new.sealed) >= len(old.sealed)
    )
    return Verdict(
        at=timestamp(),
        round=evidence.submission.round,
        commit=evidence.submission.commit,
        against=champion,
        promoted=decision.promoted,
        reason=redact(decision.reason, secrets),
        detail=redact(plain(decision.detail), secrets),
        score=decision.score.value if decision.score else None,
        champion_score=evidence.champion_score if decision.champion_score is None else decision.champion_score,
        passed=new.passed if is_fully_checked else None,
        total=new.total if is_fully_checked else None,
        comparison=decision.comparison,
        gap=decision.gap,
        task=(decision.task or TaskOutcome()) if evidence.submission.task else None,
        votes=evidence.votes,
        warnings=[redact(warning, secrets) for warning in (*decision.warnings, *new.warnings)],
    )
