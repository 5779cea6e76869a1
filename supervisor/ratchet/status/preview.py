"""`relay run --dry-run`: the next spawn, exactly, with nothing started and nothing written."""

from relay.supervisor.ratchet import stops
from relay.supervisor.ratchet.build.order import planned_order
from relay.supervisor.ratchet.build.session import session_spec
from relay.supervisor.ratchet.record import bar
from relay.supervisor.ratchet.record.state import RunState
from relay.supervisor.workflow.preview import describe_spawn


def preview(state: RunState, brief: str | None = None) -> str:
    """`brief` stands in for one that is not written yet."""
    account, spec = state.account, session_spec(state, planned_order(state), brief)
    notes = []
    if not (brief or bar.Bar.read(state.paths).brief):
        notes.append("A real run would refuse to start: gauntlet/brief.md states no goal.")
    obstacle = state.history.start and stops.due(state)
    if reason := obstacle.reason if obstacle else account.brake(*stops.roles_of_a_round(state.config)):
        notes.append(f"A real run would stop before this session: {reason}.")
    return describe_spawn(spec, state.config, account, account.caps.describe(), notes)
