"""What a workflow asks of the engine, and what it gets back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from relay.supervisor.budget.log import Gate
from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.base import Access, McpServer, Progress, Tokens
from relay.supervisor.session.hooking import Rules

KEEPER_LOST = "keeper_lost"
NODE_LOST = "node_lost"


@dataclass(frozen=True)
class SessionSpec:
    role: str
    prompt: str
    cwd: Path
    harness: HarnessConfig
    access: Access = "write"
    neutral: bool = False
    env: Mapping[str, str] = field(default_factory=dict)
    rules: Rules | None = None
    """What the hooks enforce. None registers no hook."""
    writable: Sequence[Path] = ()
    workspace: Sequence[Path] = ()
    """Folders besides `cwd` in which the agent itself works, with its file tools too."""
    carried: Sequence[Path] = ()
    """For a session outside a clone, the paths under `carry`. The secrets in their .env files stay out of its logs."""
    mcp: Sequence[McpServer] = ()
    context: Mapping[str, Any] = field(default_factory=dict)
    """JSON that comes back with the outcome, even after a crash of the supervisor."""
    on_activity: Callable[[], None] | None = None
    """Called while the session lives: about once a second, and after output. The caps wait for it, so it must not."""
    directory: str | None = None
    """The folder inside `cwd` where the CLI starts. The rules still speak of all of `cwd`."""
    deadline: float | None = None
    """In seconds, in place of the role's usual one."""
    is_called_off: Callable[[], bool] | None = None
    """Asked as often as `on_activity` is called. True ends the session: what it works on is no longer wanted."""


class Ticket(BaseModel):
    """A session that may have started. It is on disk first, so that no crash can forget its spend."""

    model_config = ConfigDict(defer_build=True)

    session: int
    role: str
    harness: str
    model: str | None
    session_id: str
    started: float
    run_seconds: float = 0
    """The whole run's running time at its start."""
    deadline: float
    prompt_bytes: int
    cwd: Path
    scratch: Path
    context: dict[str, Any]
    slot: int = 0
    pid: int | None = None
    seconds: float = 0
    tokens: Tokens = Tokens()
    cost_usd: float | None = None


@dataclass
class Outcome:
    """A session whose tree is gone and whose line is not yet written."""

    ticket: Ticket
    settings: HarnessConfig
    progress: Progress
    exit_code: int | None
    killed: str | None
    """deadline, idle, cap, pause, stop, turns, grace (it stayed after its result), crash, keeper_lost or node_lost."""
    gate: Gate = "not_fired"
    warnings: list[str] = field(default_factory=list)
    stderr: str = ""
    """Its last few lines."""
    never_started: bool = False
    """Its program could not be run, so it spent nothing."""
    left_traces: bool = False
    """Set by a workflow that finds unfinished work: the model was reached, whatever the CLI reported."""

    @property
    def is_excused(self) -> bool:
        """Something other than the agent cut it short, so doing nothing is no strike."""
        by_relay = self.killed in ("cap", "pause", "stop", "crash", KEEPER_LOST, NODE_LOST)
        return by_relay or self.progress.hit_budget or self.progress.failure is not None

    @property
    def has_ended_its_turn(self) -> bool:
        is_cut_short = self.is_excused or self.progress.hit_max_turns or self.killed not in (None, "grace")
        return not (is_cut_short or self.progress.error) and (self.exit_code == 0 or self.killed == "grace")
