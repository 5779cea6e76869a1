"""Where a run keeps everything."""

import hashlib
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from relay.supervisor.store.engine_paths import EnginePaths
from relay.supervisor.store.git import Git
from relay.supervisor.store.journal import Journal
from relay.supervisor.store.state_folder import state_directory
from relay.supervisor.store.user_files import locate

OWN_PATHS = ("relay.json", "gauntlet")
"""Relay's files in the user's repository. No round changes them, and delivery leaves them as they are."""
IGNORE_LINES = "*\n!brief.md\n!criteria.md\n"


def is_own_path(path: str) -> bool:
    return path.split("/")[0].lower() in OWN_PATHS


def ref(run: str, name: str) -> str:
    return f"refs/relay/{run}/{name}"


@dataclass(frozen=True)
class RunPaths:
    git: Git
    """The user's repository."""

    @classmethod
    def discover(cls, start: Path | None = None) -> "RunPaths":
        """From any subfolder. Inside a builder's clone it finds the repository that the run belongs to."""
        git = Git.discover(start or Path.cwd())
        pointer = git.directory / "relay-root"
        return cls(Git.discover(Path(os.fsdecode(pointer.read_bytes()))) if pointer.exists() else git)

    @property
    def root(self) -> Path:
        return self.git.root

    @cached_property
    def gauntlet(self) -> Path:
        return self.root / "gauntlet"

    @cached_property
    def engine(self) -> EnginePaths:
        return EnginePaths(self.root, self.gauntlet / "relay", self.git.directory / "relay")

    @property
    def brief(self) -> Path:
        return locate(self.gauntlet / "brief.md")

    @property
    def criteria(self) -> Path:
        return locate(self.gauntlet / "criteria.md")

    @property
    def lessons(self) -> Path:
        return locate(self.gauntlet / "lessons.md")

    @property
    def sealed(self) -> Path:
        return self.gauntlet / "sealed"

    @cached_property
    def ledger(self) -> Journal:
        return Journal(self.gauntlet / "ledger.jsonl", self.engine.mirror / "ledger.jsonl")

    @property
    def champion(self) -> Path:
        return self.gauntlet / "champion.json"

    @property
    def promotion_marker(self) -> Path:
        return self.gauntlet / "promotion.json"

    @property
    def handover(self) -> Path:
        return self.gauntlet / "HANDOVER.md"

    @property
    def status(self) -> Path:
        return self.engine.folder / "STATUS.md"

    @property
    def workbench(self) -> Path:
        return self.gauntlet / "workbench.md"

    @property
    def progress(self) -> Path:
        return self.gauntlet / "progress.html"

    @property
    def pull_request(self) -> Path:
        return self.gauntlet / "pull-request.md"

    def captures(self, commit: str) -> Path:
        return self.engine.folder / "captures" / commit[:12]

    @cached_property
    def clones(self) -> Path:
        """This repository's clones, under the user's state directory."""
        label = self.root.name[:40].encode(errors="ignore").decode()  # JSON cannot hold a name that is not UTF-8.
        name = f"{label}-{hashlib.sha256(os.fsencode(self.root)).hexdigest()[:10]}"
        return state_directory() / "repositories" / name

    @property
    def builder_clone(self) -> Path:
        return self.clones / "worktree"

    @property
    def numbered_clones(self) -> Path:
        """Holds the clones of the builders that work side by side."""
        return self.clones / "slots"

    def numbered_clone(self, number: int) -> Path:
        """Number 0 is that of a builder that works alone."""
        return self.numbered_clones / str(number) if number else self.builder_clone

    @property
    def tools(self) -> Path:
        """The builders' own scripts. In the user's tree, a test runner might collect them."""
        return self.engine.private / "tools"

    def tools_copy(self, clone: Path) -> Path:
        """$RELAY_TOOLS for the session in this clone. No commit can hold it, and file tools refuse a git directory."""
        return self.clones.resolve() / "tools" / clone.name

    @property
    def tester_clone(self) -> Path:
        return self.clones / "tester"

    @property
    def board(self) -> Path:
        return self.clones / "board"

    @property
    def judging(self) -> Path:
        """Holds the clones that the builder never touches."""
        return self.clones / "judging"

    @property
    def has_run(self) -> bool:
        """Whether a run was started here, even if its record has since been deleted."""
        return any(path.is_file() and path.stat().st_size for path in (self.ledger.mirror, self.ledger.path))
