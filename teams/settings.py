"""A team's configuration: relay.json or the defaults, the caps that a run was given earlier, and today's flags."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from relay.supervisor.config.load import Overrides, config_path, load_config, parse_config
from relay.supervisor.config.models import VERSION, Config
from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.harness import registry
from relay.supervisor.store import files
from relay.supervisor.store.clone.settings_files import variables_in
from relay.supervisor.store.engine_paths import EnginePaths
from relay.supervisor.store.model import Model
from relay.supervisor.text import secrets_in


class GivenCaps(Model):
    """The caps that flags set for one task or problem. Each holds until a flag sets it again."""

    caps: dict[str, int | float] = Field(default_factory=dict)
    max_verdicts: int | None = None

    @classmethod
    def read(cls, paths: EnginePaths) -> "GivenCaps":
        for path in _copies(paths):
            try:
                return cls.model_validate_json(path.read_bytes())
            except FileNotFoundError:
                continue
            except ValueError:
                problem = f"{path} is damaged, so the caps that this run was given are unknown."
                raise RelayError(problem, Exit.FAULT, remedy="Delete it, and give the caps again.") from None
        return cls()

    def save(self, paths: EnginePaths) -> None:
        for path in _copies(paths):
            files.replace(path, self.model_dump_json())

    def updated(self, newer: "GivenCaps") -> "GivenCaps":
        return GivenCaps(caps=self.caps | newer.caps, max_verdicts=newer.max_verdicts or self.max_verdicts)

    def apply(self, config: Config) -> Config:
        return Overrides(caps=self.caps).apply(config)


def load_team_config(root: Path, overrides: Overrides) -> Config:
    """A team needs no relay.json: without one it takes the defaults and the coding CLI that is installed."""
    if config_path(root).exists():
        return overrides.apply(load_config(root))
    harness = {} if overrides.harness else {"harness": registry.detect() or "claude"}
    return overrides.apply(parse_config({"version": VERSION, **harness}, "The defaults"))


def project_secrets(root: Path) -> list[str]:
    """What a team's record must not hold: those of the environment, of the harness and of the carried .env files."""
    more: list[Mapping[str, str]] = []
    with suppress(RelayError, OSError):  # Whatever needs relay.json reports what is wrong with it.
        if config_path(root).exists():
            config = load_config(root)
            more += [one.env for one in (config.harness, *config.harness.fallback)]
            more += variables_in(root / one.path for one in config.carried)
    return secrets_in(os.environ, *more)


def _copies(paths: EnginePaths) -> tuple[Path, Path]:
    """The first outlives a tidy-up of the project, and the second a move of it."""
    return paths.private / "caps.json", paths.folder / "caps.json"
