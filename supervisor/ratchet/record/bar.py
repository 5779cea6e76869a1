"""What the user asked for: the brief, the criteria and the sealed checks, and the digests that freeze them."""

import hashlib
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from relay.supervisor import upgrade
from relay.supervisor.config.models import Config, ExecutorConfig
from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.store.user_files import read_text
from relay.supervisor.text import one_line

REFERENCE = "reference"
_FENCE_OR_COMMENT = re.compile(r"(^(?:```|~~~).*?(?:^(?:```|~~~)|\Z))|^<!--.*?(?:-->[ \t]*\n?|(\Z))", re.M | re.S)
_CLUTTER = {"__pycache__", ".DS_Store", ".pytest_cache"}


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def read_prose(path: Path) -> str:
    """Without comments that open a line. Empty when the file is missing or holds only the template's headings."""
    text = read_text(path) if path.exists() else ""
    text = _FENCE_OR_COMMENT.sub(lambda found: "" if found[1] is None and found[2] is None else found[0], text).strip()
    return text if any(not _is_frame(line) for line in text.splitlines()) else ""


def _is_frame(line: str) -> bool:
    """A heading of several words is how some people write a goal."""
    return not line.strip() or (line.startswith("#") and len(line.split()) <= 3)


@dataclass(frozen=True)
class Bar:
    brief: str
    written_criteria: str

    @classmethod
    def read(cls, paths: RunPaths) -> "Bar":
        return cls(read_prose(paths.brief), read_prose(paths.criteria))

    @property
    def criteria(self) -> str:
        """The goal stands in until the user writes some."""
        return self.written_criteria or self.brief

    @property
    def goal(self) -> str:
        first = next((line for line in self.brief.splitlines() if not _is_frame(line)), "")
        return one_line(first.lstrip("# "))


def files_under(folder: Path) -> list[Path]:
    found = (path for path in folder.rglob("*") if path.is_file()) if folder.is_dir() else ()
    return sorted(path for path in found if _CLUTTER.isdisjoint(path.relative_to(folder).parts))


def sealed_checks(folder: Path) -> list[Path]:
    return [path for path in files_under(folder) if os.access(path, os.X_OK)]


def sealed_digest(folder: Path) -> str:
    """One digest for all, since the ledger must not give away a name."""
    names = {path.relative_to(folder).as_posix(): path for path in files_under(folder)}
    return digest([(name, os.access(path, os.X_OK), _checksum(path)) for name, path in names.items()])


def reference_files(root: Path, reference: str) -> dict[str, Path]:
    """Those of `judge.reference` in the user's tree, by their names inside it."""
    place = root / reference
    if place.is_file():
        return {place.name: place}
    if not (found := files_under(place)):
        remedy = "Put what you are aiming at there, or correct the path in relay.json."
        raise RelayError(f"judge.reference names {place}, which is missing or empty.", remedy=remedy)
    return {path.relative_to(place).as_posix(): path for path in found}


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def criteria_digest(criteria: str) -> str:
    return digest(criteria.split())


def config_digests(config: Config) -> dict[str, str]:
    """Defaults are left out, so that a setting added in a later release changes no digest."""
    judge = upgrade.without_old_defaults(config.judge)
    checks = [check.model_dump(exclude_defaults=True) for check in config.checks]
    checks += [{"detect": True}] if config.detect else []
    if config.executor.is_remote and not judge.executor:
        # A score from another machine is no bar for this one, but the builders' own arguments may change freely.
        judge = judge.model_copy(update={"executor": ExecutorConfig(name="slurm")})
    stated = judge.model_dump(exclude_defaults=True, exclude={"acceptance"})  # That one is raised like a cap.
    return {
        "checks": digest(checks, config.directory) if config.directory else digest(checks),
        "judge": digest(stated | {"mode": config.judge.kind}),
        "protect": digest(sorted(config.protect)),
    }


def frozen(paths: RunPaths, config: Config, bar: Bar) -> dict[str, str]:
    in_gauntlet = {"criteria": criteria_digest(bar.written_criteria), "sealed checks": sealed_digest(paths.sealed)}
    found = in_gauntlet | config_digests(config)
    if reference := config.judge.reference:
        named = reference_files(paths.root, reference)
        found[REFERENCE] = digest({name: _checksum(path) for name, path in named.items()})
    return found
