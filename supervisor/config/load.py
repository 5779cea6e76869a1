"""From relay.json and the command line's flags to a Config, or to an error that a person can act on."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from relay.supervisor.config import models
from relay.supervisor.config.models import PROGRAMS, VERSION, Config
from relay.supervisor.config.values import Section
from relay.supervisor.errors import RelayError
from relay.supervisor.store import secrets
from relay.supervisor.store.clone.settings_files import variables_in
from relay.supervisor.store.user_files import locate, read_json
from relay.supervisor.text import one_line

_SECTIONS: dict[str, type[Section]] = {
    "harness": models.HarnessConfig,
    "builders": models.HarnessConfig,
    "fallback": models.HarnessConfig,
    "prices": models.Prices,
    "caps": models.Caps,
    "session": models.SessionConfig,
    "carry": models.Carry,
    "checks": models.CheckConfig,
    "judge": models.Judge,
    "constraints": models.Constraint,
    "sandbox": models.SandboxConfig,
}


@dataclass(frozen=True)
class Overrides:
    """Flags, which win over the file."""

    harness: str | None = None
    model: str | None = None
    caps: Mapping[str, float | None] = field(default_factory=dict)
    parallel: int | None = None

    def apply(self, config: Config) -> Config:
        harness = config.harness.model_dump()
        if self.harness and self.harness != config.harness.name:
            refuse_without_program(self.harness)
            # Another CLI has no use for this one's model, arguments, program or prices.
            harness = {"name": self.harness, "max_turns": harness["max_turns"], "env": harness["env"]}
        if self.model:
            harness["model"] = self.model
        changed: dict[str, Any] = {"harness": harness, "caps": {**config.caps.model_dump(), **self.caps}}
        if self.harness or self.model:
            changed["builders"] = []  # The flags name the one builder to use.
        if self.parallel:
            changed["parallel"] = self.parallel
        return parse_config(config.model_dump(by_alias=True) | changed, "The flags")


def refuse_without_program(harness: str) -> None:
    """For a flag that names a harness and gives it no command line."""
    if harness in PROGRAMS:
        remedy = f'Set it up with `relay init --harness {harness} --command "{shlex.join(PROGRAMS[harness])}"`.'
        raise RelayError(f'The harness "{harness}" needs a program.', remedy=remedy)


def config_path(root: Path) -> Path:
    return locate(root / "relay.json")


def load_config(root: Path) -> Config:
    """From here on, the secrets of its harnesses and carried files are hidden in all that this process stores."""
    path = config_path(root)
    if not path.exists():
        raise RelayError(f"{path} does not exist.", remedy='Run `relay init`, or `relay run "your goal"`.')
    config = parse_config(read_json(path), str(path))
    secrets.learn(one.env for one in (config.harness, *config.harness.fallback, *config.harnesses))
    secrets.learn(variables_in(root / one.path for one in config.carried))
    return config


def parse_config(data: Any, source: str) -> Config:
    if not isinstance(data, dict):
        raise RelayError(f'{source} must hold a JSON object, such as {{"version": {VERSION}}}.')
    version = data.get("version")
    if isinstance(version, int) and version > VERSION:
        raise RelayError(
            f"{source} has format version {version}, and this Relay reads {VERSION}.", remedy="Upgrade Relay."
        )
    try:
        return Config.model_validate(data)
    except ValidationError as error:
        found = [_explain(source, problem) for problem in error.errors()[:10]]
        raise (found[0] if len(found) == 1 else RelayError("\n".join(map(str, found)))) from None


def _explain(source: str, problem: Mapping[str, Any]) -> RelayError:
    """The value is never repeated: it may be a secret."""
    location = problem["loc"]
    name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
    name = one_line(name, 120)
    if problem["type"] == "extra_forbidden":
        return RelayError(f'{source}: unknown key "{name}".', remedy=_nearest_key(location))
    if problem["type"] == "missing":
        remedy = f'Add "version": {VERSION}.' if name == "version" else "Add it."
        return RelayError(f'{source}: "{name}" is missing.', remedy=remedy)
    if problem["type"] == "model_type":
        return RelayError(f'{source}: "{name}" must be an object.', remedy='Write it as {"key": value}.')
    message = problem["msg"].removeprefix("Value error, ").replace("Input should be", "it must be")
    return RelayError(f'{source}: "{name}": {message}.' if name else f"{source}: {message}.")


def _nearest_key(location: tuple[str | int, ...]) -> str:
    *parents, key = (part for part in location if isinstance(part, str))
    section = _SECTIONS[parents[-1]] if parents else Config
    known = [name for name, spec in section.model_fields.items() if not spec.alias]
    if not get_close_matches(key, known, 1):
        homes = [name for name, other in _SECTIONS.items() if key in other.model_fields]
        if homes or key in Config.model_fields:
            return f'It belongs under "{homes[0]}".' if homes else "It belongs at the top level."
    return f'Did you mean "{get_close_matches(key, known, 1, cutoff=0)[0]}"?'
