"""The ratchet, the pair and the chain of the present project, for the commands that serve all three."""

from pathlib import Path

from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.status.views import workflow
from relay.supervisor.workflow.state import Workflow
from relay.teams.overview import TeamRun, every_run, latest_run
from relay.teams.team import find_teams


def repository() -> RunPaths | None:
    """None where a pair has run in a project that is no git repository."""
    try:
        return RunPaths.discover()
    except RelayError:
        if find_teams(Path.cwd()):
            return None
        raise


def workflows() -> list[Workflow]:
    """The ratchet, and each team that has run here."""
    ratchet = [workflow(paths)] if (paths := repository()) else []
    return [*ratchet, *(team.latest() for team in find_teams(Path.cwd()))]


def team_runs(*, every: bool = False) -> list[TeamRun]:
    """The latest run of each team, a live one first."""
    teams = find_teams(Path.cwd())
    if every:
        return [run for team in teams for run in every_run(team)]
    return sorted(map(latest_run, teams), key=lambda run: recency(run.summary.workflow), reverse=True)


def recency(one: Workflow) -> tuple[bool, float]:
    """A live workflow comes before the one whose last session is the latest."""
    sessions = one.paths.session(1).parent
    return one.status().is_live, sessions.stat().st_mtime if sessions.exists() else 0
