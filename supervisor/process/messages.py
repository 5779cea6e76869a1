"""What the supervisor and its keeper tell each other. Lines of standard output travel as plain bytes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

from relay.supervisor.process.ownership import Process
from relay.supervisor.process.policy import Grant, Sandbox


@dataclass(frozen=True)
class TimeLimit:
    """When the keeper ends the tree without being told to. A later one replaces it."""

    at: float = inf
    """By `time.monotonic`, which all processes of a machine share."""
    reason: str = ""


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
    time_limit: TimeLimit = field(default_factory=TimeLimit)
    """The runner fills this in too."""
    gets_unique_number: bool = True
    is_streamed: bool = True
    """Whether the supervisor reads its output while it runs. If so, it has to wait for a supervisor that is behind."""
    may_leave_daemons: bool = False
    """What detaches itself from it is the user's, as the shared connection that ssh's ControlPersist leaves is."""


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
    overdue: str | None = None
    """The reason of the time limit, if that is what ended it."""
    cpu_seconds: float = 0
