"""What the supervisor and its keeper tell each other. Lines of standard output travel as plain bytes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from relay.supervisor.process.ownership import Process
from relay.supervisor.process.policy import Grant, Sandbox


@dataclass(frozen=True)
class Spawn:
    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    stdin: Path | None
    stdout: Path
    stderr: Path
    part_of: str
    grace: float
    secrets: Sequence[str]
    anonymous: bool = False
    """Keep the names of its programs off the ownership list."""
    grant: Grant = field(default_factory=Grant)
    sandbox: Sandbox | None = None
    """The runner fills it in."""
    gets_slot_number: bool = True


@dataclass(frozen=True)
class EndTree:
    at_once: bool = False


@dataclass(frozen=True)
class Started:
    pid: int
    process: Process | None


@dataclass(frozen=True)
class Ended:
    """The whole tree is gone, apart from `survivors`, which Relay has no right to signal."""

    exit_code: int | None
    """Negative for a signal. None when it is not known."""
    swept: Sequence[str] = ()
    survivors: Sequence[str] = ()
    refused: Sequence[str] = ()
    """The hosts that the sandbox kept it from reaching."""
    sandbox_failure: str = ""
    """Why its sandbox could not be made. It then never ran."""
