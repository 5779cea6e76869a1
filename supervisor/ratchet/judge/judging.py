"""From a submitted round to its verdict: the gates, cheapest first, and then the judge mode."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace

from relay.supervisor.budget.log import SessionLine
from relay.supervisor.evaluate.evaluator import Evaluator
from relay.supervisor.evaluate.results import Measurement
from relay.supervisor.evaluate.workspace import SetupFailed, SetupOutage, Workspace
from relay.supervisor.gates import run_gates
from relay.supervisor.gates.base import Candidate
from relay.supervisor.ratchet.judge import constraints
from relay.supervisor.ratchet.judge.champion import measurement
from relay.supervisor.ratchet.judge.evaluators import workspace_for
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
from relay.supervisor.ratchet.judge.modes import mode_of
from relay.supervisor.ratchet.judge.outage import Outage
from relay.supervisor.ratchet.judge.panel import Panel
from relay.supervisor.ratchet.judge.review.reviewer import Reviewer
from relay.supervisor.ratchet.judge.review.verifying import task_evidence, verify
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
                return self.evaluator.on_one_machine(lambda: self._decide(challenger, champion))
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
        runner, mode = workspace_for(paths, config, self.evaluator, champion.commit), mode_of(config)
        old = measurement(paths, config, self.evaluator, champion.commit)
        if old.setup:
            raise SetupOutage(old.setup)
        old_score = old.score.value if old.score and old.score.value is not None else champion.score
        ticked = self.state.tasks.name if self.state.tasks else None
        gated = run_gates(
            Candidate(
                paths.git,
                config,
                runner,
                challenger.commit,
                champion.commit,
                old,
                ticked,
                mode.counts_passes,
                mode.reviews_missing_tests,
            )
        )
        new, self._missing = gated.measurement, gated.missing_tests
        evidence = Evidence(config, challenger, old, new, old_score, self.evaluator.is_remote)
        try:
            decision = (
                Decision(False, gated.loss.reason, gated.loss.detail)
                if gated.loss
                else self._contest_within_constraints(evidence, runner, champion.commit)
            )
        except SetupFailed as failure:
            decision = Decision(False, f"setup {failure.result.ending}", failure.result.output)
        new.score = decision.score
        decision = replace(decision, warnings=(*decision.warnings, *dict.fromkeys(runner.warnings)))
        verdict = _verdict(decision, evidence, champion.commit)
        return Judged(verdict, new, runner.has_run_commands or bool(evidence.votes or decision.task))

    def _contest_within_constraints(self, evidence: Evidence, runner: Workspace, champion: str) -> Decision:
        """Constraints come last, unless the contest costs sessions. Only work that will be built on needs them."""
        if mode_of(evidence.config).roles:
            return constraints.hold_all(evidence, runner) or self._contest(evidence, runner, champion)
        decision = self._contest(evidence, runner, champion)
        found = decision.comparison
        if (decision.promoted or (found and found.too_close)) and (loss := constraints.hold_all(evidence, runner)):
            found = found.model_copy(update={"too_close": False}) if found else None
            return replace(decision, promoted=False, reason=loss.reason, detail=loss.detail, comparison=found)
        return decision

    def _contest(self, evidence: Evidence, runner: Workspace, champion: str) -> Decision:
        mode, tasks = mode_of(evidence.config), self.state.tasks
        if tasks:
            task = task_evidence(self.state.paths.git, tasks, evidence.submission, champion, self._missing)
            evidence = replace(evidence, task=task)
        while not isinstance(step := mode.step(evidence), Decision):
            self._gather(step, evidence, runner, champion)
        return step

    def _gather(self, need: Need, evidence: Evidence, runner: Workspace, champion: str) -> None:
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
