"""Finding the runs of a repository: the present one of each working tree, and the archived ones."""

from contextlib import suppress

from relay.supervisor.config.load import parse_config
from relay.supervisor.config.models import VERSION, Config
from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.record.archive import ArchivedPaths, archived, run_name, working_trees
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.ratchet.state import RunState
from relay.supervisor.ratchet.status import views
from relay.supervisor.report.runs import RunRow
from relay.supervisor.store.user_files import read_json
from relay.supervisor.text import one_line


def rows(paths: RunPaths) -> list[RunRow]:
    """Oldest first."""
    return [_row(name, one) for name, one in _every(paths).items()]


def read(paths: RunPaths, name: str | None) -> RunState:
    """The run with this name, or the only one whose name holds it. Without a name, the present one."""
    if name is None:
        return RunState.read(paths)
    every, wanted = _every(paths), name.strip().lower()
    found = [wanted] if wanted in every else [one for one in every if wanted in one]
    if len(found) != 1:
        problem = f"{len(found)} runs match" if found else "No run matches"
        raise RelayError(f'{problem} "{one_line(name, 60)}".', remedy="`relay runs` lists their names.")
    return _state(every[found[0]])


def _every(paths: RunPaths) -> dict[str, RunPaths]:
    found: dict[str, RunPaths] = {}
    for tree in working_trees(paths):
        found |= {one.name: one for one in archived(tree) if one.has_run}
        if tree.has_run:
            found[run_name(tree) or tree.root.name] = tree
    return dict(sorted(found.items(), key=lambda item: _started(item[1])))


def _started(paths: RunPaths) -> bytes:
    """The ledger's first line has its time before anything else that differs."""
    return next(paths.ledger.lines(), b"")


def _state(paths: RunPaths) -> RunState:
    return RunState.read(paths, config=_last_config(paths) if isinstance(paths, ArchivedPaths) else None)


def _last_config(paths: ArchivedPaths) -> Config:
    """A fresh clone of the repository has no mirror, and the record still reads with the defaults."""
    copy = paths.engine.mirror / "relay.json"
    with suppress(RelayError, OSError):
        return parse_config(read_json(copy), str(copy))
    return Config(version=VERSION)


def _row(name: str, paths: RunPaths) -> RunRow:
    try:
        view = views.run_view(_state(paths))
    except RelayError:
        return RunRow(name, views.goal(paths), "damaged", None, None)
    state = "archived" if isinstance(paths, ArchivedPaths) else view.state
    return RunRow(name, view.goal, state, view.rounds, view.spend)
