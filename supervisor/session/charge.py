"""From a session's outcome to its line in relay.jsonl."""

from relay.supervisor.budget.log import SessionLine, SpendBasis, TokenCounts
from relay.supervisor.budget.spend import Totals, price
from relay.supervisor.harness.base import Progress
from relay.supervisor.harness.registry import CLIS
from relay.supervisor.session.spec import NODE_LOST, Outcome
from relay.supervisor.text import one_line, timestamp

FAILED = "failed"
"""The ending of a session whose CLI reported an error of no known class, and still exited 0."""


def draft_line(outcome: Outcome, worked: bool, totals: Totals, run_seconds: float) -> SessionLine:
    """Everything but what the workflow adds and what happens next."""
    ticket, progress = outcome.ticket, outcome.progress
    tokens, cost = progress.tokens, progress.cost_usd
    basis = _basis(outcome, worked)
    if basis == "estimated":
        # What could be read still counts. Dollars that a CLI worked out from no tokens do not.
        tokens += totals.estimate_tokens(ticket.role, ticket.seconds, ticket.prompt_bytes)
        cost = cost or None
    is_computed = cost is None and outcome.settings.prices is not None
    if is_computed and outcome.settings.prices:
        cost = price(tokens, outcome.settings.prices)
    denied = [one_line(command) for command in progress.denied[:20]]
    warnings = [*outcome.warnings, *progress.warnings[:20]]
    if denied:
        warnings.append(f"the CLI denied: {'; '.join(denied)}")
    if progress.has_unreadable_usage:
        warnings.append("some of its usage figures could not be read, so an estimate stands in for them")
    if progress.failure and progress.failure.detail:
        warnings.append(f'{ticket.harness} said: "{one_line(progress.failure.detail, 500)}"')
    if progress.overage:
        warnings.append("the subscription moved into paid overage")
    return SessionLine(
        session=ticket.session,
        role=ticket.role,
        harness=ticket.harness,
        model=ticket.model or (progress.model and one_line(progress.model)),
        started_at=timestamp(ticket.started),
        ended_at=timestamp(ticket.started + ticket.seconds if outcome.killed == "crash" else None),
        wall_ms=round(ticket.seconds * 1000),
        deadline_ms=round(ticket.deadline * 1000),
        run_ms=round(run_seconds * 1000),
        pid=ticket.pid,
        session_id=one_line(progress.session_id or ticket.session_id),
        exit_code=outcome.exit_code,
        turns=progress.turns,
        hit_max_turns=progress.hit_max_turns,
        prompt_bytes=ticket.prompt_bytes,
        tokens=TokenCounts.of(tokens),
        cost_usd=None if cost is None else round(cost, 10),
        cost_basis=None if cost is None else "computed" if is_computed else "reported",
        spend_basis=basis,
        killed=outcome.killed,
        failure=progress.failure.kind if progress.failure else None,
        denied=denied,
        gate=outcome.gate,
        worked=worked,
        faults=[],
        warnings=[one_line(warning, 600) for warning in warnings],
        verdict="continue",
        ending=_ending(outcome),
        reason="",
    )


def _basis(outcome: Outcome, worked: bool) -> SpendBasis:
    progress = outcome.progress
    if progress.has_unreadable_usage:
        return "estimated"
    if progress.tokens.total or progress.cost_usd:
        return "reported" if progress.spend_is_final else "streamed"
    if progress.was_answered and outcome.ticket.harness in CLIS:
        return "estimated"  # A gateway that sends no usage makes a CLI report zero.
    if outcome.killed == NODE_LOST:
        return "estimated"
    was_refused = progress.failure is not None and not worked and not outcome.left_traces
    is_free = outcome.never_started or was_refused or _reported_zero(progress, outcome.killed)
    return "reported" if is_free else "estimated"


def _reported_zero(progress: Progress, killed: str | None) -> bool:
    """A CLI that is interrupted during its first request reports nothing spent, but that request was sent."""
    return progress.spend_is_final and killed in (None, "grace")


def _ending(outcome: Outcome) -> str:
    progress = outcome.progress
    if outcome.killed == NODE_LOST:
        return "its node was lost"
    if progress.failure:
        names = {"rate_limit": "usage limit", "transient": "outage", "auth": "login refused", "credit": "no credit"}
        return names[progress.failure.kind]
    if outcome.killed:
        return f"killed: {outcome.killed}"
    if progress.hit_max_turns or progress.hit_budget:
        return "turn cap" if progress.hit_max_turns else "dollar cap"
    if outcome.exit_code:
        return f"exited {outcome.exit_code}"
    return FAILED if progress.error else "ended its turn"
