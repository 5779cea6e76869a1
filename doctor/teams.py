"""What the pair and the chain add to the checks of the lock and the record."""

from collections.abc import Iterator

from relay.doctor.base import Context, Finding, failed, passed, warned
from relay.supervisor.errors import RelayError
from relay.supervisor.store.engine_paths import EnginePaths
from relay.teams.chain.mail.mailboxes import Mailboxes
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.mail.verify import verify
from relay.teams.driver import refuse_damage
from relay.teams.overview import latest_run
from relay.teams.team import Team, find_teams


def running(context: Context) -> Iterator[Finding]:
    for workflow in map(Team.latest, find_teams(context.root)):
        if (status := workflow.status()).is_live:
            yield warned(f"`{workflow.command}` is running here, as PID {status.pid}.", "`relay stop` ends it.")


def at_rest(context: Context) -> list[tuple[EnginePaths, EnginePaths]]:
    """For each team with no supervisor, the paths that hold its lock and those of its latest run."""
    latest = map(Team.latest, find_teams(context.root))
    return [(one.shared, one.paths) for one in latest if not one.status().is_live]


def records(context: Context) -> Iterator[Finding]:
    for team in find_teams(context.root):
        try:
            if not team.latest().status().is_live:
                refuse_damage(team.latest().paths)
            yield passed(latest_run(team).headline)
        except RelayError as error:
            yield failed(error.problem, error.remedy or "Correct that.")
        if team.name == "chain":
            paths = ChainPaths(team.state)
            found = verify(paths, Mailboxes(paths).topology)
            if faults := found.broken + found.unanchored:
                yield failed(f"{paths.ledger}: {faults[0]}.", found.remedy)
