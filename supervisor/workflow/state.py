"""Where a workflow keeps its run, and whether a supervisor is at work on it. Other processes ask this too."""

import shlex
import signal
import time
from dataclasses import dataclass
from math import inf

from pydantic import ConfigDict, Field

from relay.supervisor.config.load import Overrides
from relay.supervisor.config.models import Caps, SandboxConfig
from relay.supervisor.process.ownership import Process
from relay.supervisor.report.view import State
from relay.supervisor.store import files
from relay.supervisor.store.engine_paths import EnginePaths
from relay.supervisor.store.inbox import StopRequest
from relay.supervisor.store.lock import is_held
from relay.supervisor.store.model import Model

_POLL_SECONDS = 0.05


class SupervisorStatus(Model):
    """What the supervisor last said of itself. It is only shown; no verdict and no cap rests on it."""

    model_config = ConfigDict(frozen=True)

    state: State
    reason: str = ""
    pid: int | None = None
    process_start: str = ""
    waiting_until: float | None = None
    caps: dict[str, int | float] = Field(default_factory=dict)
    """The flags that hold for one start: --max-rounds, and the next three."""
    harness: str | None = None
    model: str | None = None
    parallel: int | None = None
    faults: list[str] = Field(default_factory=list)
    warnings: list[tuple[str, str]] = Field(default_factory=list)
    """Those that belong to no session or verdict, each with its time."""
    run: str = ""
    sandbox: SandboxConfig | None = None
    """As it was at the start. An edit to relay.json holds only from the next."""
    caps_at_start: Caps | None = None

    @property
    def is_live(self) -> bool:
        return self.state in ("running", "waiting")

    @property
    def overrides(self) -> Overrides:
        return Overrides(self.harness, self.model, self.caps, self.parallel)

    def repeated(self, command: str, **caps: float | str) -> str:
        """The command with this start's flags. `caps` replace those of the same name."""
        choices: dict[str, object] = {"--harness": self.harness, "--model": self.model, "--parallel": self.parallel}
        choices |= {f"--max-{cap}": value for cap, value in {**self.caps, **caps}.items()}
        words = [f"{flag} {shlex.quote(str(value))}" for flag, value in choices.items() if value]
        return " ".join([command, *words])

    def caps_in_force(self, configured: Caps) -> Caps:
        """A running supervisor lets an edit lower a cap, and never raise one."""
        caps = configured.model_copy(update=self.caps)
        if not (self.is_live and self.caps_at_start):
            return caps
        stricter = {cap: then for cap, then in self.caps_at_start if then and then < (getattr(caps, cap) or inf)}
        return caps.model_copy(update=stricter)

    def sandbox_in_force(self, configured: SandboxConfig) -> SandboxConfig:
        return self.sandbox if self.is_live and self.sandbox else configured

    @property
    def supervisor(self) -> Process | None:
        """The supervisor, if it is alive."""
        process = Process(self.pid or 0, self.process_start)
        return process if self.is_live and process.is_alive() else None


@dataclass(frozen=True)
class Workflow:
    name: str
    command: str
    """The one that starts and resumes it, such as `relay pair run`."""
    shared: EnginePaths
    """What all its runs have in common: the lock and the supervisor's status."""
    run: str = ""
    """A team keeps each run in a folder of this name, so that the caps count it alone."""
    has_run: bool = False
    """Whether its own record shows that it was started."""

    @property
    def paths(self) -> EnginePaths:
        shared = self.shared
        return EnginePaths(shared.root, shared.folder / self.run, shared.private / self.run, shared.private)

    def status(self) -> SupervisorStatus:
        """Checked against the lock, so that a dead supervisor is never called running."""
        try:
            status = SupervisorStatus.model_validate_json((self.shared.private / "standing.json").read_bytes())
        except (OSError, ValueError):
            return SupervisorStatus(state="stopped" if self.has_run else "not_started")
        if status.is_live and not (is_held(self.shared.lock) and status.supervisor):
            reason = f"the supervisor (PID {status.pid}) died; `{status.repeated(self.command)}` resumes"
            return status.model_copy(update={"state": "crashed", "reason": reason, "waiting_until": None})
        return status

    def resume_command(self, **caps: float | str) -> str:
        """With the flags of the last start."""
        return self.status().repeated(self.command, **caps)

    def save_status(self, status: SupervisorStatus) -> None:
        files.replace(self.shared.private / "standing.json", status.model_dump_json(), durable=False)

    def ask_to_stop(self) -> None:
        """The supervisor stops before it starts anything new."""
        self.shared.inbox.put(StopRequest())

    def pause(self) -> None:
        """As Ctrl+C does. Returns once the supervisor has ended, and its sessions with it."""
        if supervisor := self.status().supervisor:
            supervisor.signal(signal.SIGTERM)
            supervisor.signal(signal.SIGCONT)
            while supervisor.is_alive():
                time.sleep(_POLL_SECONDS)
