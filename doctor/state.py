"""Relay's own folders, its lock, its processes and its record."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from relay.doctor.base import Check, Context, Finding, failed, passed, warned, worst
from relay.supervisor.errors import RelayError
from relay.supervisor.process import ownership
from relay.supervisor.process.runner import Runner
from relay.supervisor.ratchet import boundary
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.session.engine import hold_lock
from relay.supervisor.store.engine_paths import EnginePaths
from relay.supervisor.store.lock import is_held
from relay.supervisor.text import counted, some
from relay.teams.chain.mail.mailboxes import Mailboxes
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.mail.verify import verify
from relay.teams.driver import refuse_damage
from relay.teams.overview import latest_run
from relay.teams.team import Team, find_teams

_MIB = 1024**2
LEAST_FREE = 100 * _MIB
AMPLE_FREE = 1024 * _MIB


def _running_teams(context: Context) -> Iterator[Finding]:
    for workflow in map(Team.latest, find_teams(context.root)):
        if (status := workflow.status()).is_live:
            yield warned(f"`{workflow.command}` is running here, as PID {status.pid}.", "`relay stop` ends it.")


def _teams_at_rest(context: Context) -> list[tuple[EnginePaths, EnginePaths]]:
    """For each team with no supervisor, the paths that hold its lock and those of its latest run."""
    latest = map(Team.latest, find_teams(context.root))
    return [(one.shared, one.paths) for one in latest if not one.status().is_live]


def _teams_records(context: Context) -> Iterator[Finding]:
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


def _places(context: Context) -> list[Path]:
    """For each folder that a run writes, the nearest part of its path that exists."""
    paths = context.paths
    folders = (paths.clones, paths.engine.folder, paths.engine.private)
    return [next(path for path in (folder, *folder.parents) if _is_there(path)) for folder in folders]


def _is_there(path: Path) -> bool:
    try:
        path.lstat()
    except OSError:
        return False
    return True


def _state_folder(context: Context) -> Finding:
    for place in _places(context):
        try:
            tempfile.TemporaryFile(dir=place).close()
        except OSError as error:
            elsewhere = "" if place.is_relative_to(context.root) else ", or point XDG_STATE_HOME at one"
            return failed(f"Relay cannot write in {place}: {error.strerror}.", f"Make it a writable folder{elsewhere}.")
    return passed(f"{context.paths.clones} and the record's folders are writable.")


def _disk_space(context: Context) -> Finding:
    free, place = min((shutil.disk_usage(place).free, place) for place in _places(context))
    if free >= AMPLE_FREE:
        return passed(f"{free / 1024**3:.0f} GiB are free.")
    report = failed if free < LEAST_FREE else warned
    return report(f"Only {free // _MIB} MiB are free at {place}, and a full disk stops the run.", "Free some space.")


def _lock(context: Context) -> Finding:
    if is_held(context.paths.engine.lock):
        return failed("Another supervisor is running here and holds the lock.", "Let it finish, or run `relay stop`.")
    return worst([passed("No supervisor is running here."), *_running_teams(context)])


def _leftovers(context: Context) -> Finding:
    ratchet = context.paths.engine
    return worst(_left_by(shared, paths) for shared, paths in [(ratchet, ratchet), *_teams_at_rest(context)])


def _left_by(shared: EnginePaths, engine_paths: EnginePaths) -> Finding:
    def end_them() -> None:
        with hold_lock(shared), Runner(engine_paths.ownership, sandbox=None, grace=2) as runner:
            runner.end_leftovers()

    left = ownership.leftovers(engine_paths.ownership)
    if names := sorted(map(str, left.keepers | left.others)):
        fix = "Run `relay doctor --fix` to end them. `relay run` also does."
        return failed(f"Processes of an earlier run are still alive: {some(names)}.", fix, end_them)
    return passed("Nothing of an earlier run is alive.")


def _record(context: Context) -> Finding:
    if context.is_only_for_teams:
        return worst(_teams_records(context))
    findings = boundary.check(context.state)
    if findings.faults and is_held(context.paths.engine.lock):
        time.sleep(0.3)  # The supervisor may have written between two reads.
        findings = boundary.check(RunState.read(context.paths))
    history = context.state.history
    detail = f"The record is intact: {counted(history.rounds, 'round')}." if history.start else "No run has started."
    of_teams = list(_teams_records(context))
    if of_teams and not history.start:
        detail = "`relay run` has not started."
    return worst(
        [
            passed(detail),
            *of_teams,
            *(failed(f"A fault: {one.problem}.", f"{one.remedy or 'Correct that'}.") for one in findings.found),
            *(warned(f"In the record, {text}.", "`relay run` deals with it.") for text in findings.warnings),
        ]
    )


CHECKS = [
    Check("state-folder", "Relay can write its clones and its record.", _state_folder, ("repository",)),
    Check("disk-space", "The disk has room.", _disk_space, ("state-folder",)),
    Check("lock", "No other supervisor is running here.", _lock, ("state-folder",), in_preflight=False),
    Check("leftovers", "No process of an earlier run is alive.", _leftovers, ("lock",), in_preflight=False),
    Check("record", "The record is intact.", _record, in_preflight=False),
]
