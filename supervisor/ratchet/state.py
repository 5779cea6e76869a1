"""The run as it stands on disk. Starting, resuming and recovering all begin by reading this."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from relay.supervisor import upgrade
from relay.supervisor.budget.account import Account
from relay.supervisor.budget.flags import CapFlags
from relay.supervisor.config.load import Overrides, config_path, load_config
from relay.supervisor.config.models import Config
from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.ratchet.backlog import Backlog
from relay.supervisor.ratchet.record.history import History
from relay.supervisor.ratchet.record.ledger import Ledger
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.record.sessions import Sessions
from relay.supervisor.store import files
from relay.supervisor.store.inbox import StopRequest


@dataclass(frozen=True)
class RunState:
    """It only holds the parts together. Each part changes by its own methods, as its file grows."""

    paths: RunPaths
    stated_config: Config
    """relay.json as it was read, with the flags applied."""
    cap_flags: CapFlags
    ledger: Ledger
    sessions: Sessions
    account: Account
    tasks: Backlog | None
    """Only in a backlog."""

    @classmethod
    def read(cls, paths: RunPaths, overrides: Overrides | None = None, config: Config | None = None) -> "RunState":
        """It needs no lock and writes nothing. Requests that still wait in the inbox count already.

        `config` stands in for a relay.json that is not written yet.
        """
        if paths.has_run and not config_path(paths.root).exists():
            raise RelayError(
                "relay.json was deleted, and a run is under way here.", Exit.FAULT, remedy="Run `relay repair`."
            )
        config, overrides = config or load_config(paths.root), overrides or Overrides()
        flags = CapFlags.read(paths.engine).updated(CapFlags(caps=dict(overrides.caps)), config.caps)
        config = replace(overrides, caps=flags.caps).apply(config)
        # In the direction in which a request moves, so that one on its way is seen in one place or the next.
        waiting = [*upgrade.old_requests(paths.engine).values(), *paths.engine.inbox.waiting().values()]
        sessions = Sessions()
        account = Account(paths.engine, config, sessions.take)
        ledger = Ledger(paths, account.lock)
        for request in waiting:
            if request and request.id not in ledger.history.recorded_requests:
                ledger.history.heed(request)
        if start := ledger.history.start:
            config = upgrade.keep_max_repeats(config, start.max_repeats)
        tasks = None
        if config.tasks:
            tasks = Backlog(paths, config.tasks, ledger.history, sessions.tasks, config)
        return cls(paths, config, flags, ledger, sessions, account, tasks)

    @property
    def config(self) -> Config:
        """With what Relay adds to the bar. The checks change only while no round is being judged."""
        config = self.stated_config
        if config.judge.reference:  # Otherwise delivering a round could change it in the user's tree.
            config = config.model_copy(update={"protect": [*config.protect, config.judge.reference]})
        if config.detect and (found := self.history.detection):
            own = {check.command for check in config.checks}
            added = [check for check in found.checks.values() if check.command not in own]
            config = config.model_copy(update={"checks": [*config.checks, *added]})
        return config

    @property
    def lock(self) -> AbstractContextManager[object]:
        """Hold it to read more than one value while slots are at work. Nothing slow may happen meanwhile."""
        return self.account.lock

    @property
    def history(self) -> History:
        return self.ledger.history

    def record_requests(self) -> list[str]:
        """From the inbox into the ledger. Returns warnings. It is for the main thread, once the run has begun.

        A request leaves the inbox after its line is written. If a crash comes between the two, the ledger knows its id.
        """
        warnings = []
        for path, request in self.paths.engine.inbox.waiting().items():
            if request is None:
                kept = path.rename(path.with_suffix(".unreadable"))
                warnings.append(f"a request of yours cannot be read, and is set aside as {kept}; make it again")
                continue
            if request.id not in self.history.recorded_requests:
                self.ledger.append(request)
            if not isinstance(request, StopRequest):
                files.remove(path)
        return warnings
