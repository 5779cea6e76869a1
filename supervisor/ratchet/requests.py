"""From the inbox into the ledger. A request is its own line there, and History.heed says what it changes."""

from relay.supervisor.ratchet.state import RunState
from relay.supervisor.store import files
from relay.supervisor.store.inbox import StopRequest


def apply(state: RunState) -> list[str]:
    """Record each waiting request, and return any warnings. It is for the main thread, once the run has begun.

    A request leaves the inbox after its line is written. If a crash comes between the two, the ledger knows its id.
    """
    warnings = []
    for path, request in state.paths.engine.inbox.waiting().items():
        if request is None:
            kept = path.rename(path.with_suffix(".unreadable"))
            warnings.append(f"a request of yours cannot be read, and is set aside as {kept}; make it again")
            continue
        if request.id not in state.history.recorded_requests:
            state.ledger.append(request)
        if not isinstance(request, StopRequest):
            files.remove(path)
    return warnings
