"""The outcome of a session whose supervisor died, from what it left on disk."""

import time
from contextlib import suppress
from pathlib import Path
from typing import cast

from relay.supervisor.config.models import Config, HarnessConfig, HarnessName
from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.harness.base import LaunchRequest
from relay.supervisor.harness.registry import HARNESSES
from relay.supervisor.process import environment
from relay.supervisor.session import live
from relay.supervisor.session.spec import Outcome, Ticket
from relay.supervisor.store.engine_paths import EnginePaths


def _read_ticket(path: Path) -> Ticket | None:
    try:
        ticket = Ticket.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValueError:
        problem = f"{path} is damaged, so the last session cannot be charged."
        raise RelayError(problem, Exit.FAULT, remedy="Delete it to go on without.") from None
    with suppress(OSError, ValueError):
        # The session can write there, so the paths that recovery deletes come from the ticket alone.
        latest = Ticket.model_validate_json((ticket.scratch / live.CHECKPOINT).read_bytes())
        return latest.model_copy(update={"cwd": ticket.cwd, "scratch": ticket.scratch, "session_id": ticket.session_id})
    return ticket


def open_tickets(paths: EnginePaths) -> list[Ticket]:
    """The sessions that may have begun and are not yet retired, each as of its last checkpoint."""
    return sorted(filter(None, map(_read_ticket, paths.tickets)), key=lambda ticket: ticket.session)


def replay(ticket: Ticket, paths: EnginePaths, config: Config) -> Outcome:
    bare = HarnessConfig.model_construct(name=cast(HarnessName, ticket.harness), model=ticket.model)
    settings = next((one for one in config.harnesses if (one.name, one.model) == (bare.name, bare.model)), bare)
    env = {**environment.inherited(), **settings.env}
    reader = HARNESSES[settings.name].reader(
        LaunchRequest(settings, "", ticket.cwd, ticket.scratch, ticket.session_id, env)
    )
    folder = paths.session(ticket.session)
    with suppress(FileNotFoundError), (stream := folder / "stream.jsonl").open("rb") as lines:
        for line in lines:
            for event in live.events(line):
                reader.feed(event)
        # The last output may be later than the last checkpoint, but a night asleep is no running time.
        heard = min(stream.stat().st_mtime, time.time()) - ticket.started
        ticket.seconds = max(ticket.seconds, min(heard, ticket.seconds + 60))
    stderr = live.read_stderr(folder)
    reader.finish(None, stderr)
    progress = reader.progress
    if progress.tokens.total < ticket.tokens.total:
        progress.tokens, progress.cost_usd, progress.spend_is_final = ticket.tokens, ticket.cost_usd, False
    warning = "the supervisor died during this session; its line was written at the next start"
    return Outcome(ticket, settings, progress, None, "crash", "not_fired", [warning], stderr)
