"""What the scripted model can do, in words that fit every CLI. One step answers one model request.

    model.play([Shell("make"), Say("Done.")], [Fail(429)])   # The first session, then the second.

    def direct(session):                                     # Or choose by what the session was told.
        if "judge" in session.prompt:
            yield Read("A/score.txt")
            yield Say(f"I saw {session.last}")               # `last` is the newest tool result or refusal.
    model.direct(direct)

A session that has run out of steps says "Done." for ever.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from relay.supervisor.harness.base import Tokens

REPLY = Tokens(input=600, output=70, cache_read=400, cache_write=0)
"""What each reply costs. Only the Anthropic protocol adds cache writes."""
REASONING = 20
"""The part of the output that is thinking."""
CACHE_WRITE = 200


@dataclass(frozen=True)
class Say:
    """End the turn with this text."""

    text: str = "Done."
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Shell:
    command: str


@dataclass(frozen=True)
class Write:
    path: str
    content: str


@dataclass(frozen=True)
class Read:
    path: str


@dataclass(frozen=True)
class Mcp:
    server: str
    tool: str
    arguments: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Delegate:
    """Start a sub-agent that takes these steps, and wait for it."""

    steps: Sequence


@dataclass(frozen=True)
class Call:
    """A tool by the CLI's own name. Text as `arguments` makes it a free-form call."""

    name: str
    arguments: dict | str
    namespace: str | None = None


@dataclass(frozen=True)
class Fail:
    """An HTTP error, for this request and every later one of the session. Status 0 drops the connection."""

    status: int
    resets_in: int | None = None
    """Seconds. It makes a 429 a usage limit, in the way that each service states one."""
    body: dict | str | None = None
    """The service's exact answer, in place of a plain error."""
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Hang:
    """Never answer."""


@dataclass
class Request:
    """One model request, whatever its protocol."""

    cli: str
    key: str
    """The same for all requests of one conversation."""
    prompt: str
    """All that the user side said before the first reply."""
    last: str
    """All that it said since the latest reply."""
    tools: list[str]
    model: str
    is_aside: bool = False
    """The CLI's own errand, such as finding a title. It takes no step, and costs nothing."""
    headers: dict = field(default_factory=dict)
    raw: str = ""


@dataclass
class Session:
    """One conversation. A sub-agent's spend is added to its parent's."""

    requests: list[Request]
    parent: "Session | None" = None
    steps: Iterator = field(default_factory=lambda: iter(()))
    served: Tokens = field(default_factory=Tokens)
    replies: int = 0
    failure: Fail | None = None

    @property
    def cli(self):
        return self.requests[0].cli

    @property
    def prompt(self):
        return self.requests[0].prompt

    @property
    def tools(self):
        return self.requests[-1].tools

    @property
    def last(self):
        return self.requests[-1].last

    @property
    def heard(self):
        """The answer to each step, in order."""
        return [request.last for request in self.requests[1:]]
