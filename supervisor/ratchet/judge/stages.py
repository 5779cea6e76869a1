"""From a submitted round to its verdict."""

from collections.abc import Callable
from dataclasses import dataclass

from relay.supervisor.budget.log import SessionLine
from relay.supervisor.evaluate.results import Measurement
from relay.supervisor.ratchet.backlog import TickedTrees
from relay.supervisor.ratchet.judge import merging, panel
from relay.supervisor.ratchet.judge.evaluators import evaluator_for
from relay.supervisor.ratchet.judge.judging import Decider, Judged
from relay.supervisor.ratchet.judge.review import reviewer
from relay.supervisor.ratchet.record.lines import Champion, Submission, Verdict
from relay.supervisor.ratchet.record.sessions import REVIEWER
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.session.engine import Engine
from relay.supervisor.session.spec import Outcome


@dataclass(frozen=True)
class Judging:
    """What a slot lends to the round that it judges."""

    state: RunState
    engine: Engine
    ticker: TickedTrees | None
    heard: Callable[[SessionLine], None]
    recheck: Callable[[], None]
    """Raises Stop for a fault in the record."""
    beside: panel.Beside | None = None


def assess(judging: Judging, submission: Submission, base: Champion) -> Judged:
    """Several slots can do this at once."""
    state = judging.state
    merged = merging.onto(base, state.paths.git, state.ledger, submission, judging.ticker)
    return (
        Judged(merged, Measurement(), False) if isinstance(merged, Verdict) else _decider(judging).decide(merged, base)
    )


def record(judging: Judging, judged: Judged) -> Verdict | None:
    """One slot at a time. None for a win over a base that is not the champion: that round must win again."""
    if judged.verdict.promoted and judged.verdict.against != judging.state.history.champion.commit:
        return None
    return _decider(judging).record(judged)


def conclude(engine: Engine, outcome: Outcome) -> SessionLine:
    """Write the line of a judge's or a reviewer's session."""
    return (reviewer.conclude if outcome.ticket.role == REVIEWER else panel.conclude)(engine, outcome)


def _decider(judging: Judging) -> Decider:
    state, engine = judging.state, judging.engine
    evaluator = evaluator_for(state.paths, state.config, engine.runner, engine)
    return Decider(state, evaluator, panel.Panel(state, engine, judging.beside), judging.heard, judging.recheck)
