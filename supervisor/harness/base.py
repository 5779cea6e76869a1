"""What the session engine asks of a coding CLI, and what it learns back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.fields import MOST_TOKENS, amount
from relay.supervisor.process.policy import Needs

Event = dict[str, Any]
"""One JSON object from a line of the CLI's output. Any field may be missing or have any type."""

Access = Literal["write", "read", "none"]
"""The built-in tools on offer: shell and edits, reading only, or none. MCP tools work with all three."""

FailureKind = Literal["rate_limit", "transient", "auth", "credit"]
"""Waiting mends the first two. "credit" is all that only money or another plan mends, spending limits included."""


@dataclass(frozen=True)
class Tokens:
    """Four buckets that never overlap."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @property
    def total(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(
            self.input + other.input,
            self.output + other.output,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
        )


@dataclass(frozen=True)
class Failure:
    """A refusal by the service, taken from the CLI's own error fields and never from model or tool text."""

    kind: FailureKind
    detail: str = ""
    resets_at: float | None = None
    """Epoch seconds."""
    may_be_outage: bool = False
    """The CLI says the same when the network is down, so it is believed only of a harness that has not worked."""


@dataclass
class Progress:
    """What is known of a session so far. The engine looks at it after every read."""

    tokens: Tokens = field(default_factory=Tokens)
    cost_usd: float | None = None
    """Only when it covers all of `tokens`."""
    spend_is_final: bool = False
    """The CLI gave its own closing account, as opposed to a sum of what streamed or was logged."""
    has_unreadable_usage: bool = False
    """A token figure was no sensible number, so `tokens` is only part of the spend."""
    turns: int = 0
    hit_max_turns: bool = False
    hit_budget: bool = False
    finished: bool = False
    """The CLI said its last word. It then has the grace period to exit."""
    result: str = ""
    failure: Failure | None = None
    error: str = ""
    """The CLI's words for an error of no known class that ended the session."""
    overage: Failure | None = None
    """A subscription went on into paid overage; `resets_at` is when its allowance returns."""
    denied: list[str] = field(default_factory=list)
    """Commands that the CLI refused. What Relay's guard or deny rules refused is left out."""
    warnings: list[str] = field(default_factory=list)
    action: str = ""
    """The agent's latest step, for the live view."""
    model: str | None = None
    session_id: str | None = None
    """The CLI's own id, where it takes none from Relay."""

    @property
    def was_answered(self) -> bool:
        """Whether there is any sign that the model replied."""
        has_spent = self.tokens.total or self.cost_usd or self.has_unreadable_usage
        return bool(has_spent or self.turns or self.action or self.result)

    def figure(self, value: Any) -> int:
        """A number of tokens from the CLI. One that is missing is zero; one that is there and unreadable is noted."""
        number = amount(value, MOST_TOKENS)
        if number is None and value is not None:
            self.has_unreadable_usage = True
        return int(number or 0)


@dataclass(frozen=True)
class McpServer:
    name: str
    argv: Sequence[str]


@dataclass(frozen=True)
class HookCommands:
    """Each reads the CLI's payload on stdin and answers on stdout."""

    start: Sequence[str]
    """Only leaves a mark, which proves that the CLI loaded the hooks."""
    guard: Sequence[str]
    gate: Sequence[str] | None


@dataclass(frozen=True)
class LaunchRequest:
    settings: HarnessConfig
    prompt: str
    cwd: Path
    scratch: Path
    """A folder for this session alone, outside every repository. It lasts until the session's line is written."""
    session_id: str
    env: Mapping[str, str]
    """The session's environment before the adapter's changes."""
    access: Access = "write"
    neutral: bool = False
    """Load no instruction file, setting, hook or MCP server from `cwd` or its parents."""
    budget_usd: float | None = None
    hooks: HookCommands | None = None
    deny_read: Sequence[Path] = ()
    deny_write: Sequence[Path] = ()
    writable: Sequence[Path] = ()
    """Folders besides `cwd` that `relay` commands inside a sandboxed session must be able to write."""
    workspace: Sequence[Path] = ()
    """Those of them that the CLI's own file tools must reach too."""
    mcp: Sequence[McpServer] = ()
    resume: str | None = None
    """The CLI's id of a session to carry on with `prompt`."""
    is_confined: bool = False
    """Relay's sandbox holds it."""

    @property
    def stand_ins(self) -> Path:
        """Where a confined session's CLI really keeps its state."""
        return self.scratch / "stand-ins"


@dataclass(frozen=True)
class Launch:
    """A spawn as data, so that a dry run can print it and write nothing."""

    argv: Sequence[str]
    prompt: str
    """The prompt as the CLI gets it."""
    on_stdin: bool = True
    """False when the prompt travels in one of `files`."""
    env: Mapping[str, str] = field(default_factory=dict)
    drop: Sequence[str] = ()
    """Inherited variables to remove."""
    files: Mapping[Path, str] = field(default_factory=dict)
    links: Mapping[Path, Path] = field(default_factory=dict)
    """Symbolic links to make, each to its target. Like `files`, they lie under the scratch folder."""


class Reader:
    """Follows one session. No method may raise on odd output, and memory stays bounded however much there is."""

    def __init__(self, request: LaunchRequest) -> None:
        self.request = request
        self.progress = Progress()

    def feed(self, event: Event) -> None:
        raise NotImplementedError

    def poll(self) -> None:
        """Read the CLI's own log, where spend does not stream. Called after output and about once a second."""

    def finish(self, exit_code: int | None, stderr: str) -> None:
        """Settle spend and errors once the tree is gone. The code is None after a crash of the supervisor.

        A session that is resumed for the stop gate keeps its reader, so this can be called again.
        """


class Harness(Protocol):
    """An adapter is a module with these names, named in `HarnessName`."""

    PROGRAM: str | None
    """What to look for on PATH."""
    HOOKS: Literal["both", "guard", "none"]
    """With "guard", the engine asks the gate after the CLI exits and resumes the session with its refusal."""
    CAPS_TURNS: bool
    """False makes the engine count turns and end the session itself."""
    TAKES_BUDGET: bool
    LOGIN_REMEDY: str

    def reports_dollars(self, settings: HarnessConfig, env: Mapping[str, str]) -> bool | None:
        """None when only a session can tell."""

    def needs(self, settings: HarnessConfig, env: Mapping[str, str]) -> Needs:
        """What the sandbox must let it have. May read the user's settings, and never the project's."""

    def launch(self, request: LaunchRequest) -> Launch:
        """May read files, and writes none."""

    def reader(self, request: LaunchRequest) -> Reader: ...

    def describe(self, event: Event) -> str | None:
        """The event as a line of `relay logs`, or None to leave it out."""
