"""What the doctor asks of a coding CLI's adapter. The adapter names the probes and reads their answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from relay.supervisor.harness.base import Event, Harness, Launch, LaunchRequest
from relay.supervisor.harness.reading import parse
from relay.supervisor.text import one_line


@dataclass(frozen=True)
class HookPayloadNames:
    """How its hook payloads name things. The defaults are Claude Code's, which the others mostly follow."""

    guard_event: str = "PreToolUse"
    gate_event: str = "Stop"
    shell: str = "Bash"
    write: str = "Write"
    write_argument: str = "file_path"
    write_prefix: str = ""
    """What stands before the path in that argument."""


@dataclass(frozen=True)
class CliFacts:
    package: str | None
    """Its name on npm. None where harness.command names the program, which may then be any."""
    version: str | None
    """The one that tests/harnesses/ runs."""
    models: str | None
    """A pattern for the start of its vendor's model names."""
    unique_flags: Sequence[str]
    """Flags that no other CLI takes."""
    billing: Mapping[str, str]
    """Variables that decide who pays, the strongest first, each with the route that it selects."""
    harmful: Mapping[str, str]
    """Variables that the launch drops or overrides, each with what it would do."""
    unhooking: Sequence[str]
    """Flags that would replace Relay's hooks or turn them off."""
    loads: Sequence[str]
    """Names of the files, and with a closing slash the folders, that it takes instructions or settings from."""
    local_files: Sequence[str]
    """Those of a project that a builder needs even if git ignores them. Whole folders would bring logs along."""
    hook_payload: HookPayloadNames = field(default_factory=HookPayloadNames)
    proves_hooks: bool = True
    """Whether it fires its start hook in a launch that sends no request."""
    cap_caveat: str = ""
    """What the user should know before they rely on a cap of tokens or dollars."""


@dataclass(frozen=True)
class ProbeResult:
    """How a probe ended."""

    exit_code: int | None
    stdout: str
    stderr: str

    @property
    def events(self) -> list[Event]:
        return [parse(line) for line in self.stdout.split("\n")]

    @property
    def complaint(self) -> str:
        lines = [line for line in (self.stderr or self.stdout).splitlines() if line.strip()]
        pointed = [line for line in lines if line.lower().startswith(("error", "unknown", "invalid"))]
        return one_line(" ".join(pointed[:1] or lines[-2:]), 300) or f"it exited {self.exit_code}"


@dataclass(frozen=True)
class Problem:
    detail: str
    fix: str
    is_fatal: bool = True


@dataclass
class Diagnosis:
    refusal: str = ""
    """Why the CLI would not start with the launch's flags."""
    has_login: bool | None = None
    """None when only a session can tell."""
    route: str = "its stored login"
    """Who pays when none of the billing variables is set."""
    config: list[Problem] = field(default_factory=list)
    memory: list[Problem] = field(default_factory=list)
    permissions: list[Problem] = field(default_factory=list)
    policies: list[Problem] = field(default_factory=list)
    """Settings that would drop the hooks."""


class Cli(Harness, Protocol):
    """The adapter of a coding CLI, as opposed to the `command` harness and the stand-in."""

    FACTS: CliFacts

    def probes(self, request: LaunchRequest) -> dict[str, Launch]:
        """Launches that run side by side. None may send a model request, whatever harness.args holds."""

    def examine(self, request: LaunchRequest, answers: Mapping[str, ProbeResult], project: Path) -> Diagnosis:
        """The probes ran in an empty folder, so the project's own settings are read from `project`."""
