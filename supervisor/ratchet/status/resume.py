"""The command that carries a run on."""

from relay.supervisor.budget import brake
from relay.supervisor.config.models import Caps
from relay.supervisor.ratchet import stops
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.ratchet.status import views

_PLACEHOLDERS = {"rounds": "N", "tokens": "AMOUNT", "usd": "DOLLARS", "hours": "HOURS"}


def as_last_started(paths: RunPaths) -> RunState:
    return RunState.read(paths, views.workflow(paths).status().overrides)


def how_to_go_on(state: RunState) -> str:
    """A clause. Its command has the last start's flags, and is never one that would stop again at once."""
    if not (_reached_caps(state) or stops.awaits_a_tester(state)) and (due := stops.due(state)):
        return f"the run is at its end ({due.reason})"
    return how_to_resume(state)


def how_to_resume(state: RunState) -> str:
    """Likewise, for once the user has given the run more to do."""
    workflow = views.workflow(state.paths)
    if reached := _reached_caps(state):
        higher = {cap: _PLACEHOLDERS[cap] for cap in reached}
        return f"going on takes a higher cap: `{workflow.resume_command(**higher)}`"
    return f"`{workflow.resume_command()}` goes on"


def _reached_caps(state: RunState) -> list[str]:
    account = state.account
    need = account.need(*stops.roles_of_a_round(state.config))
    reached = ["rounds"] if stops.round_cap(state) else []
    for cap in ("tokens", "usd", "hours"):
        alone = Caps.model_validate({"tokens": None, "usd": None, "hours": None, cap: getattr(account.caps, cap)})
        if brake.brake(alone, account.spent, need):
            reached.append(cap)
    return reached
