"""The supervisor's side of the hooks: the facts that they read and the marks that they leave."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from relay.supervisor.harness.base import HookCommands, Progress
from relay.supervisor.session.log import Gate


@dataclass(frozen=True)
class GateRules:
    ledger: Path
    ledger_bytes: int
    """Its size when the session began."""
    remedy: str
    """What to run when it has not grown."""
    markers: Sequence[tuple[Path, str]] = ()
    """Files that mean half-written work, each with its refusal."""


@dataclass(frozen=True)
class Rules:
    deny_read: Sequence[Path] = ()
    """Files and folders."""
    deny_write: Sequence[Path] = ()
    """Files and folders. The session's own folder stays writable when it lies inside one of them."""
    protect: Sequence[str] = ()
    """Patterns relative to the session's folder."""
    gate: GateRules | None = None


def commands(scratch: Path, rules: Rules) -> HookCommands:
    raise NotImplementedError


def arm(scratch: Path, rules: Rules, cwd: Path, deadline: float, keeper_pid: int) -> None:
    """Write the session's facts. `deadline` is in seconds from now."""
    raise NotImplementedError


def ask_gate(scratch: Path) -> str | None:
    """For a CLI with no stop hook, once it has exited: the refusal to resume it with."""
    raise NotImplementedError


def read_marks(scratch: Path, rules: Rules, progress: Progress, ended_its_turn: bool) -> tuple[Gate, list[str]]:
    """What the gate did, and a warning for each hook that should have fired and did not."""
    raise NotImplementedError
