"""Caps that were given as flags. Each lasts for the run, until another flag or an edit of relay.json sets it again."""

from pathlib import Path
from typing import Self

from pydantic import Field

from relay.supervisor.config.load import Overrides
from relay.supervisor.config.models import Caps, Config
from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.store import files
from relay.supervisor.store.engine_paths import EnginePaths
from relay.supervisor.store.model import Model

_DEFAULTS = Caps().model_dump()


class CapFlags(Model):
    caps: dict[str, int | float | None] = Field(default_factory=dict)
    """None is a flag that lifts the cap."""
    max_verdicts: int | None = None
    """Only the chain has it."""
    file_caps: dict[str, int | float | None] | None = None
    """What relay.json set at the last start, so that an edit since then shows. None if that is unknown."""

    @classmethod
    def read(cls, paths: EnginePaths) -> Self:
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

    def updated(self, newer: "CapFlags", in_file: Caps | None) -> "CapFlags":
        """Without the flags that an edit has replaced, and with the newer ones. A missing relay.json is no edit."""
        if in_file is None:
            now = {cap: value for cap, value in (self.file_caps or {}).items() if cap in self.caps}
        else:
            now = in_file.model_dump(exclude_unset=True)
        before = now if self.file_caps is None else self.file_caps
        kept = {cap: value for cap, value in self.caps.items() if _in_file(before, cap) == _in_file(now, cap)}
        return CapFlags(caps=kept | newer.caps, max_verdicts=newer.max_verdicts or self.max_verdicts, file_caps=now)

    def without(self, cap: str) -> "CapFlags":
        return self.model_copy(update={"caps": {name: value for name, value in self.caps.items() if name != cap}})

    def apply(self, config: Config) -> Config:
        return Overrides(caps=self.caps).apply(config)

    def sources(self, in_force: Caps) -> dict[str, str]:
        """Where each cap comes from: the name of its flag, "relay.json" or "default"."""
        return {cap: self._source(cap, value) for cap, value in in_force}

    def describe(self, in_force: Caps, *, with_rounds: bool = True) -> str:
        return in_force.describe(self.sources(in_force), with_rounds=with_rounds)

    def _source(self, cap: str, value: float | None) -> str:
        if (cap, value) in self.caps.items():
            return f"--max-{cap}"
        return "relay.json" if cap in (self.file_caps or {}) or value != _DEFAULTS[cap] else "default"


def _in_file(file_caps: dict[str, int | float | None], cap: str) -> float | None:
    return file_caps.get(cap, _DEFAULTS.get(cap))


def _copies(paths: EnginePaths) -> tuple[Path, Path]:
    """The first outlives a tidy-up of the project, and the second a move of it."""
    return paths.private / "caps.json", paths.folder / "caps.json"
