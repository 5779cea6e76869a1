"""A team in a project, and how the commands that serve every workflow find it."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

from pydantic import ConfigDict

from relay.supervisor.store import files
from relay.supervisor.store.engine_paths import EnginePaths
from relay.supervisor.store.model import Model
from relay.supervisor.store.state_folder import state_directory
from relay.supervisor.workflow.state import Workflow

TeamName = Literal["pair", "chain"]
_ADDRESS = "team.json"


class Team(Model):
    model_config = ConfigDict(frozen=True)

    name: TeamName
    root: Path
    """The user's project, which need not be a git repository."""
    state: Path
    """The team's own files, such as root/.relay."""

    def workflow(self, run: str = "") -> Workflow:
        """`run` must be safe as a folder's name."""
        folder = self.state / f"{self.name}-run"
        key = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
        shared = EnginePaths(self.root, folder, state_directory() / "teams" / f"{self.name}-{key}")
        return Workflow(self.name, f"relay {self.name} run", shared, run, has_run=bool(run) and (folder / run).exists())

    def runs(self) -> list[str]:
        """Those that have had a session or a supervisor, the most recent last."""
        marks = ("caps.json", "relay.jsonl", "sessions")
        folders = {path.parent for mark in marks for path in self.workflow().shared.folder.glob(f"*/{mark}")}
        return [path.name for path in sorted(folders, key=_last_change)]

    def latest(self) -> Workflow:
        """The run that a supervisor is at work on, or else the most recent."""
        status = self.workflow().status()
        return self.workflow(status.run if status.is_live else next(reversed(self.runs()), ""))

    def leave_address(self) -> None:
        """With `--root`, a team's files can be anywhere, and `relay stop` in the project must still find it."""
        with suppress(ValueError):  # A path that is not UTF-8.
            files.replace(self.workflow().shared.private / _ADDRESS, self.model_dump_json(), durable=False)


def find_teams(start: Path) -> list[Team]:
    """The teams that have run unattended in the project that holds `start`."""
    start = start.resolve()
    marks = (".git", ".relay")
    around = [next((one for one in (start, *start.parents) if (one / mark).exists()), None) for mark in marks]
    repository = around[0]
    places = [place for place in around if place and (not repository or place.is_relative_to(repository))]
    found = [Team(name=name, root=place, state=place / ".relay") for place in places for name in get_args(TeamName)]
    for path in state_directory().glob(f"teams/*/{_ADDRESS}"):
        with suppress(OSError, ValueError):
            team = Team.model_validate_json(path.read_bytes())
            if team.root.is_relative_to(repository) if repository else start.is_relative_to(team.root):
                found.append(team)
    unique = {team.workflow().shared.private: team for team in found}
    return [team for team in unique.values() if team.latest().run]


def _last_change(folder: Path) -> float:
    return max(path.stat().st_mtime for path in (folder, folder / "relay.jsonl") if path.exists())
