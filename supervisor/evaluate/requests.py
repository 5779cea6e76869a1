"""What an evaluator can be asked. No request names a path of the asker's machine."""

from typing import Literal

from pydantic import Field

from relay.supervisor.config.models import Config, Constraint, Judge
from relay.supervisor.store.clone.carry import Carried
from relay.supervisor.store.model import Model
from relay.supervisor.text import one_line

CloneName = Literal["one", "two"]
"""An evaluator has two clones, so that two commits can be measured in alternation."""


class Recipe(Model):
    """How a clone is made ready to run."""

    setup: str | None = None
    setup_inputs: list[str] | None = None
    timeout_seconds: float
    directory: str | None = None
    """Where setup starts, and so do the commands that follow it."""
    carry: list[Carried] = Field(default_factory=list)

    @classmethod
    def of(cls, config: Config) -> "Recipe":
        return cls(
            setup=config.setup,
            setup_inputs=config.setup_inputs,
            timeout_seconds=config.judge.timeout_seconds,
            directory=config.directory,
            carry=config.carried,
        )


class PrepareRequest(Model):
    commit: str
    recipe: Recipe
    clone: CloneName = "one"
    from_nothing: bool = False
    """Run setup even if its last result still holds."""
    between_runs: bool = False
    """The clone holds this commit already, and the same command runs again. New folders stay, for its build caches."""


class CommandRequest(Model):
    """It runs in the clone as the last request left it."""

    command: str
    label: str
    """Shown while it runs, and recorded with its processes."""
    timeout_seconds: float
    clone: CloneName = "one"
    env: dict[str, str] = Field(default_factory=dict)
    output_limit: int = 1500
    """How many of its last characters the result keeps."""


class CheckRequest(CommandRequest):
    junit: str | None = None

    @classmethod
    def every(cls, config: Config) -> list["CheckRequest"]:
        """One for each check of relay.json."""
        return [
            cls(
                command=check.command,
                label=f"check {number}",
                timeout_seconds=check.timeout_seconds or config.judge.timeout_seconds,
                junit=check.junit,
            )
            for number, check in enumerate(config.checks, 1)
        ]


class SealedRequest(CommandRequest):
    """Its command is the path of an executable file inside the sealed folder."""

    label: str = "sealed check"


class ScoreRequest(CommandRequest):
    pattern: str | None = None
    results: str | None = None
    constraints: dict[str, str | None] = Field(default_factory=dict)
    """The pattern of each constraint that is read from the same output."""
    is_hidden: bool = False
    """It gets a copy of the sealed folder as RELAY_SEALED, and its programs' names are kept out of the record."""

    @classmethod
    def of(cls, judge: Judge, constraint: Constraint | None = None) -> "ScoreRequest":
        """For the metric, or for that constraint's command."""
        command, is_hidden = (constraint.command, constraint.hidden) if constraint else (judge.command, False)
        assert command
        label = (
            "hidden constraint"
            if is_hidden
            else f"constraint {one_line(constraint.name, 40)}"
            if constraint
            else "metric"
        )
        return cls(
            command=command,
            label=label,
            timeout_seconds=judge.timeout_seconds,
            pattern=None if constraint else judge.pattern,
            results=None if constraint else judge.results,
            constraints={
                one.name: one.pattern for one in judge.constraints if (one.command, one.hidden) == (command, is_hidden)
            },
            is_hidden=is_hidden,
        )
