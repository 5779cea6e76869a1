"""The last stage: the verdict's line, and writing it into the record."""

import os

from relay.supervisor.evaluate.results import Measurement
from relay.supervisor.evaluate.workspace import Workspace
from relay.supervisor.ratchet.judge import detection
from relay.supervisor.ratchet.judge.judging import JudgedRound, Judging, ReviewedRound
from relay.supervisor.ratchet.record import hidden_values
from relay.supervisor.ratchet.record.lines import Submission, TaskOutcome, Verdict
from relay.supervisor.ratchet.record.measurements import Measurements
from relay.supervisor.text import plain, redact, secrets_in, timestamp

_CHAMPIONS_KEPT = 4
"""Rounds that are being judged when the champion changes may still need an earlier one's measurement."""


def draft(workspace: Workspace, reviewed: ReviewedRound) -> JudgedRound:
    merged, evidence, decision = reviewed.merged, reviewed.evidence, reviewed.decision
    old, new, secrets = evidence.champion, evidence.challenger, secrets_in(os.environ)
    is_fully_checked = (
        new.total and len(new.checks) == len(evidence.config.checks) and len(new.sealed) >= len(old.sealed)
    )
    hidden = {one.name for one in evidence.config.judge.constraints if one.hidden}
    verdict = Verdict(
        at=timestamp(),
        round=evidence.submission.round,
        commit=evidence.submission.commit,
        against=merged.base.commit,
        promoted=decision.promoted,
        reason=redact(decision.reason, secrets),
        detail=redact(plain(decision.detail), secrets),
        score=decision.score.value if decision.score else None,
        champion_score=merged.base_score.value if decision.champion_score is None else decision.champion_score,
        passed=new.passed if is_fully_checked else None,
        total=new.total if is_fully_checked else None,
        comparison=decision.comparison,
        results=list(evidence.results),
        constraints=[row for row in evidence.constraints if row.name not in hidden],
        gap=decision.gap,
        task=(decision.task or TaskOutcome()) if evidence.submission.task else None,
        votes=list(evidence.votes),
        notes=evidence.review.notes if evidence.review else [],
        signals=list(evidence.signals),
        warnings=[
            redact(warning, secrets)
            for warning in (
                *decision.warnings,
                *evidence.signals,
                *evidence.warnings,
                *dict.fromkeys(workspace.warnings),
                *new.warnings,
            )
        ],
    )
    measurement = new.model_copy(update={"score": decision.score})
    has_run_commands = workspace.has_run_commands or bool(evidence.votes or evidence.review or decision.task)
    return JudgedRound(
        verdict, measurement, has_run_commands, [row for row in evidence.constraints if row.name in hidden]
    )


def record(judging: Judging, judged: JudgedRound, merged: Submission | None) -> Verdict | None:
    """One slot at a time. None for a win over a base that is not the champion: that round must win again."""
    state, verdict = judging.state, judged.verdict
    if verdict.promoted and verdict.against != state.history.champion.commit:
        return None
    if verdict.promoted and detection.pending(state):  # Its base has brought checks that it was not held to.
        return None
    if judged.has_run_commands:  # That took time, and the bar must not have moved meanwhile.
        judging.recheck()
    hidden_values.write(state.paths, verdict, judged.hidden_constraints)
    if merged and verdict.commit != state.history.waiting[verdict.round].commit:
        state.ledger.revise(merged)
    if verdict.promoted and judged.measurement != Measurement():
        # The measurement comes first, so that no crash leaves a champion without one.
        store = Measurements(state.paths, state.config)
        store.write(verdict.commit, judged.measurement)
        state.ledger.append(verdict)
        store.keep_only([champion.commit for champion in state.history.champions][-_CHAMPIONS_KEPT:])
    else:
        state.ledger.append(verdict)
    return verdict
