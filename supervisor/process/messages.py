"""What the supervisor and its keeper tell each other. Lines of standard output travel as plain bytes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from relay.supervisor.process.ownership import Process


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


@dataclass(frozen=True)
class End:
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
