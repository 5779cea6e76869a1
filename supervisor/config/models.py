"""What relay.json may hold. The field descriptions become the JSON Schema and the reference: run `make docs`."""

# ruff: noqa: RUF012 (pydantic copies a mutable default)

import json
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from relay.supervisor import text
from relay.supervisor.config.values import (
    Count,
    Host,
    MachinePath,
    OrString,
    Pattern,
    Positive,
    Price,
    ProjectPath,
    RepositoryPath,
    Seconds,
    Section,
    Text,
    Tokens,
    VariableName,
    Word,
    lowered,
    regular,
    root_as_none,
    shorthand,
    whole,
)
from relay.supervisor.store.clone.carry import Carried

VERSION = 1
MAX_SLOTS = 64
USUAL_PAIRS = 80
USUAL_PASSES = 3
_SRUN_STREAM_FLAGS = ("--pty", "--label", "-l", "--unbuffered", "-u", "--input", "-i", "--output", "-o")

HarnessName = Literal["claude", "grok", "codex", "gemini", "opencode", "copilot", "acp", "command", "stand-in"]
PROGRAMS = {"command": ["python3", "/path/agent.py"], "acp": ["vibe-acp"]}
"""The harnesses that run whatever harness.command names, each with an example."""
JudgeMode = Literal["checks", "metric", "panel", "session", "tasks"]


class Prices(Section):
    """Dollars per million tokens, used when the harness reports no dollars."""

    input: Price
    """Tokens that are not read from a cache."""
    output: Price
    """Thinking included."""
    cache_read: Price | None = None
    """Null means the input price."""
    cache_write: Price | None = None
    """Null means the input price."""


class HarnessConfig(Section):
    name: Annotated[HarnessName, BeforeValidator(lowered)] = "claude"
    """The coding CLI to run."""
    model: Text | None = None
    """Null leaves the choice to the CLI. opencode wants provider/model."""
    max_turns: Count = 200
    """Model requests per session, without those of sub-agents."""
    args: list[Word] = []
    """Extra arguments for the CLI."""
    env: dict[VariableName, Word] = {}
    """Extra variables for its sessions. A dry run hides their values."""
    command: Annotated[list[Word], Field(min_length=1)] | None = None
    """The program and its arguments. For a named CLI it replaces the program found on PATH."""
    prices: Prices | None = None
    """For a CLI that reports no dollars."""
    allow_overage: bool = False
    """Go on when a subscription moves into paid overage, instead of waiting for its reset."""
    fallback: list[Annotated["HarnessConfig", shorthand("name"), OrString()]] = []
    """Harnesses to use, in order, while the service refuses this one."""

    @model_validator(mode="after")
    def _is_launchable(self) -> Self:
        if self.name in PROGRAMS and not self.command:
            example = json.dumps(PROGRAMS[self.name])
            raise ValueError(f'the harness "{self.name}" needs a program; add "command": {example}')
        if any(other.fallback for other in self.fallback):
            raise ValueError("a fallback has fallbacks of its own; put them all in one list")
        return self


class Caps(Section):
    """Limits on the whole run, across restarts. Null is no cap."""

    rounds: Count | None = 20
    """Submitted rounds, won or lost."""
    tokens: Tokens | None = 200_000_000
    """The sum of input, output, cache reads and cache writes. "5M" and "200k" are accepted."""
    usd: Positive | None = None
    """Dollars. `relay init` writes 50 when the harness reports them."""
    hours: Positive | None = None
    """Awake time while Relay runs, waits included."""
    rounds_without_promotion: Count | None = 5
    """Losses in a row. `relay amend` starts the count again."""

    def describe(self, sources: dict[str, str] | None = None, *, with_rounds: bool = True) -> str:
        """`sources` says where each cap comes from."""
        plateau = with_rounds and self.rounds_without_promotion
        parts = {
            "rounds": with_rounds and self.rounds and text.counted(self.rounds, "round"),
            "tokens": self.tokens and f"{text.tokens(self.tokens)} tokens",
            "usd": self.usd and text.dollars(self.usd),
            "hours": self.hours and text.duration(self.hours * 3600),
            "rounds_without_promotion": plateau and f"{text.counted(plateau, 'round')} without promotion",
        }
        described = (f"{part} ({sources[cap]})" if sources else part for cap, part in parts.items() if part)
        return ", ".join(described) or "none"


class SessionConfig(Section):
    deadline_seconds: Seconds | None = None
    """How long a session may take. Null derives it from earlier sessions."""
    idle_seconds: Seconds | None = 1800
    """End a session that prints nothing for this long."""
    grace_seconds: Annotated[float, Field(ge=0, le=3600)] = 10
    """Time to exit after the result, and between the first signal and SIGKILL."""
    backoff_seconds: Seconds = 2
    """The first pause after a failure. It doubles with each further one."""
    outage_seconds: Seconds | None = 12 * 3600
    """Stop when an outage, or a usage limit with no stated end, has lasted this long."""


class CheckConfig(Section):
    command: Text
    """A shell command. Exit 0 passes."""
    junit: RepositoryPath | None = None
    """The JUnit XML report that it writes, or "-" for its output. Tests are then compared one by one."""
    timeout_seconds: Seconds | None = None
    """Null means judge.timeout_seconds."""
    may_fail: bool = False
    """Start a run although this check fails on the champion and has no per-test report."""


class Constraint(Section):
    name: Text
    """What verdicts call it."""
    command: Text
    """A shell command whose last line of output is the value."""
    better: Annotated[Literal["lower", "higher"], BeforeValidator(lowered)] = "lower"
    """Which values are better."""
    tolerance: Annotated[float, Field(ge=0)] = 0
    """How much worse than the best champion's it may be, as a share of that value."""
    improve: bool = False
    """It must get better too, and not merely hold."""
    hidden: bool = False
    """It can read $RELAY_SEALED, and builders learn only that it failed."""
    pattern: Pattern | None = None
    """A regular expression that finds the value in ordinary output."""


class ExecutorConfig(Section):
    name: Annotated[Literal["local", "slurm", "command"], BeforeValidator(lowered)] = "local"
    """How a job reaches its machine."""
    args: list[Word] = []
    """For slurm: your own arguments to srun, such as --gres=gpu:1."""
    command: list[Text] = []
    """For command: the words that reach the other machine. Relay appends `relay worker`."""
    silence_seconds: Annotated[float, Field(ge=5, le=3600)] = 60
    """Either end gives the other up after hearing nothing for this long."""

    @property
    def is_remote(self) -> bool:
        return self.name != "local"

    @property
    def program(self) -> str:
        return self.command[0] if self.command else "srun"

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.name == "command" and not self.command:
            raise ValueError('it needs the words that reach the other machine; add "command": ["ssh", "HOST"]')
        if self.name != "command" and self.command:
            raise ValueError(f'"command" is for the executor "command", not "{self.name}"; change the name')
        if self.name != "slurm" and self.args:
            raise ValueError(f'"args" is for the executor "slurm", not "{self.name}"; change the name, or remove it')
        if flag := next((word for word in self.args if word.partition("=")[0] in _SRUN_STREAM_FLAGS), None):
            raise ValueError(f"{flag} would take the worker's input or output away from Relay; remove it")
        return self


class Judge(Section):
    mode: Annotated[JudgeMode, BeforeValidator(lowered)] | None = None
    """Null means tasks when there is a task list, metric when there is a command, and panel otherwise."""
    command: Text | None = None
    """The metric: a shell command whose last line of output is the score."""
    better: Annotated[Literal["lower", "higher"], BeforeValidator(lowered)] = "lower"
    """Which scores are better."""
    margin: Annotated[float, Field(ge=0)] = 0.01
    """The least gain that promotes, as a share of the champion's score."""
    repeats: Annotated[int, Field(ge=1, le=1000)] | None = None
    """Measure exactly this often and compare medians. Null measures until the result is clear."""
    max_repeats: Annotated[int, Field(ge=2, le=1000), BeforeValidator(whole)] | None = None
    """The most pairs of runs that a noisy metric gets for one round. Null means 80."""
    max_seconds: Seconds = 1800
    """After the second pair, no other starts once the metric has run for this long in one round."""
    pattern: Text | None = None
    """A regular expression that finds the score in ordinary output: the first group of its last match."""
    results: ProjectPath | None = None
    """The file in which the metric leaves several named results, or "-" for its output."""
    tolerance: Annotated[float, Field(ge=0)] = 0.05
    """How much worse than its best champion's any one of those results may be, as a share of that value."""
    target: float | None = None
    """Stop when the champion's score reaches this."""
    constraints: list[Constraint] = []
    """Further numbers that may not get worse, in any mode."""
    same: list[Text] = []
    """Shell commands whose output and exit status must stay as they were when the run began, for any $RELAY_SEED."""
    review: bool | None = None
    """A reviewer reads each round that would win on a metric or on checks. Null means yes, if it is a coding CLI."""
    acceptance: Annotated[int, Field(ge=0, le=100), BeforeValidator(whole)] | None = None
    """The most passes of a tester over a finished list. Null usually means 3 with a coding CLI, or else 0."""
    reference: ProjectPath | None = None
    """A file or folder that the panel sees beside both candidates, as what you are aiming at."""
    stop_when_passing: bool = False
    """Stop when every check passes, if some failed at the start."""
    capture: Text | None = None
    """A shell command that renders a candidate into $RELAY_CAPTURE_DIR for the panel."""
    harness: Annotated[HarnessConfig, shorthand("name"), OrString()] | None = None
    """The panel's or the reviewer's harness. Null means the builder's."""
    model: Text | None = None
    """The panel's or the reviewer's model. Null means that of its harness."""
    executor: Annotated[ExecutorConfig, shorthand("name"), OrString()] | None = None
    """Where rounds are evaluated. Null means where they are built."""
    timeout_seconds: Seconds = 1800
    """For setup, each check, the metric and the capture."""

    @property
    def kind(self) -> JudgeMode:
        return self.mode or ("metric" if self.command else "panel")

    @property
    def most_pairs(self) -> int:
        return self.max_repeats or USUAL_PAIRS

    @property
    def wins_on_numbers(self) -> bool:
        return self.kind in ("metric", "checks")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.results and self.kind != "metric":
            raise ValueError('"results" are those of a metric; add "command", and remove any other "mode"')
        if self.results and self.pattern:
            raise ValueError('"results" and "pattern" are two ways to read the metric; remove one')
        if self.kind == "metric" and not self.command:
            raise ValueError('the mode "metric" needs a command that prints a score; add "command"')
        if self.kind != "metric" and self.target is not None:
            raise ValueError(f'a target needs the mode "metric", not "{self.kind}"; remove one of the two')
        if self.reference and self.kind != "panel":
            raise ValueError(f'a reference needs the mode "panel", not "{self.kind}"; remove one of the two')
        regular(self.pattern or "")
        if len({constraint.name for constraint in self.constraints}) < len(self.constraints):
            raise ValueError("two constraints have the same name; rename one")
        return self


class Carry(Section):
    path: ProjectPath
    """A file or folder that git does not track, from the root of the repository."""
    link: bool = False
    """Link to your own instead of copying it. Whatever writes there then changes yours."""


class SandboxConfig(Section):
    enabled: bool = True
    """Run every session, setup, check, metric and capture under bubblewrap."""
    network: list[Host] | None = None
    """The hosts that may be reached, besides the CLI's own service. Null leaves the network open."""
    write: list[MachinePath] = []
    """Files and folders that may be written, besides the clone."""
    read: list[MachinePath] = []
    """Files and folders to show, read-only, that would be hidden."""
    hide: list[MachinePath] = []
    """Files and folders to hide, besides the usual credentials."""
    env: list[VariableName] = []
    """Secret-named variables to pass on. A name may hold `*`."""


class Config(Section):
    """Relay's configuration."""

    schema_url: str | None = Field(None, alias="$schema")
    """For editors. Relay ignores it."""
    version: Annotated[int, Field(ge=VERSION, le=VERSION)]
    """Always 1."""
    harness: Annotated[HarnessConfig, shorthand("name"), OrString()] = Field(default_factory=HarnessConfig)
    """The coding CLI, by name or as an object."""
    builders: list[Annotated[HarnessConfig, shorthand("name"), OrString()]] = []
    """Harnesses that take turns to build. Empty means `harness` alone."""
    parallel: Annotated[int, Field(ge=1, le=MAX_SLOTS), BeforeValidator(whole)] = 1
    """How many builders work at once, up to 64."""
    tasks: RepositoryPath | None = None
    """A list to work through, one task to a round."""
    executor: Annotated[ExecutorConfig, shorthand("name"), OrString()] = Field(default_factory=ExecutorConfig)
    """Where builders run, by name or as an object."""
    caps: Caps = Field(default_factory=Caps)
    """Limits on the whole run."""
    session: SessionConfig = Field(default_factory=SessionConfig)
    """Time limits on each session."""
    directory: Annotated[ProjectPath | None, BeforeValidator(root_as_none)] = None
    """Where sessions, setup, the checks and the metric start. Null means the root of the repository."""
    carry: list[Annotated[Carry, shorthand("path"), OrString()]] = []
    """Ignored files and folders that every clone gets, and that no round commits."""
    detect: bool = False
    """Work out `setup` and `checks` from the project's manifest, once there is one."""
    setup: Text | None = None
    """A shell command that makes a clean checkout ready to run."""
    setup_inputs: list[RepositoryPath] | None = None
    """Run setup again only when one of these paths changes. Null lets Relay decide from the command."""
    checks: list[Annotated[CheckConfig, shorthand("command"), OrString()]] = []
    """Commands, or objects. A round loses if it fails one that the champion passes."""
    judge: Judge = Field(default_factory=Judge)
    """How a round wins."""
    protect: list[RepositoryPath] = []
    """Files, folders or globs. A challenger that touches one loses."""
    sandbox: SandboxConfig = Field(default_factory=lambda: SandboxConfig(enabled=False))
    """Without it there is no sandbox."""
    prompt_template: Text | None = None
    """A Jinja file that replaces the builder's prompt."""
    notify: Text | None = None
    """A shell command that gets JSON on stdin for a promotion, a long wait, a parked task and a stop."""

    @model_validator(mode="before")
    @classmethod
    def _first_builder_is_the_default_harness(cls, data: Any) -> Any:
        given = {lowered(key): value for key, value in data.items()} if isinstance(data, dict) else {}
        if "harness" not in given and isinstance(builders := given.get("builders"), list) and builders:
            return {**data, "harness": builders[0]}
        return data

    @property
    def carried(self) -> list[Carried]:
        return [Carried(entry.path, entry.link) for entry in self.carry]

    @model_validator(mode="before")
    @classmethod
    def _a_task_list_is_judged_by_its_tasks(cls, data: Any) -> Any:
        given = {lowered(key): value for key, value in data.items()} if isinstance(data, dict) else {}
        judge = given.get("judge", {})
        if not given.get("tasks") or not isinstance(judge, dict) or len(given) < len(data):
            return data
        stated = {key: value for key, value in judge.items() if lowered(key) != "mode" or value is not None}
        if isinstance(caps := given.get("caps", {}), dict):  # There is no plateau: a task that keeps failing is parked.
            given["caps"] = {lowered(key): value for key, value in caps.items()} | {"rounds_without_promotion": None}
        return given | {"judge": stated if "mode" in map(lowered, stated) else {"mode": "tasks", **stated}}

    @model_validator(mode="after")
    def _tasks_fit_the_mode(self) -> Self:
        if self.tasks and self.judge.kind != "tasks":
            raise ValueError(f'"tasks" needs the judge mode "tasks", not "{self.judge.kind}"; remove one of the two')
        if self.judge.kind == "tasks" and not self.tasks:
            raise ValueError('the judge mode "tasks" needs a list; add "tasks": "TODO.md"')
        return self

    @property
    def builder_harnesses(self) -> list[HarnessConfig]:
        """Every harness that may build, fallbacks included."""
        return [harness for first in self.builders or [self.harness] for harness in (first, *first.fallback)]

    @property
    def judge_executor(self) -> ExecutorConfig:
        return self.judge.executor or self.executor

    @property
    def judge_harness(self) -> HarnessConfig:
        harness = self.judge.harness or self.harness
        return harness.model_copy(update={"model": self.judge.model}) if self.judge.model else harness

    @property
    def _judges_with_a_cli(self) -> bool:
        return self.judge_harness.name not in ("command", "stand-in")

    @property
    def tester_passes(self) -> int:
        return 0 if not self.tasks or self.why_no_tester else self.judge.acceptance or USUAL_PASSES

    @property
    def why_no_tester(self) -> str:
        """A clause. A tester runs the project on this machine, and an executor may be there to keep it off."""
        if self.judge.acceptance is None and self._judges_with_a_cli:
            if self.executor.is_remote and self.judge_executor.is_remote and not self.sandbox.enabled:
                return (
                    "a tester would run the project on this machine, outside your executor and with no sandbox. "
                    f"To allow that, set judge.acceptance to {USUAL_PASSES}"
                )
            return ""
        return "" if self.judge.acceptance else "judge.acceptance is off"

    @property
    def reviews_wins(self) -> bool:
        by_default = self._judges_with_a_cli
        return self.judge.wins_on_numbers and (by_default if self.judge.review is None else self.judge.review)

    @property
    def harnesses(self) -> list[HarnessConfig]:
        """Every harness that a run may launch."""
        builders = self.builders or [self.harness]
        firsts = (
            [*builders, self.judge_harness] if self.judge.kind in ("panel", "tasks") or self.reviews_wins else builders
        )
        every = [harness for first in firsts for harness in (first, *first.fallback)]
        return [harness for index, harness in enumerate(every) if harness not in every[:index]]
