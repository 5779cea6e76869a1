"""Putting a finished run away, so that another can start."""

import json
import time
from contextlib import suppress
from pathlib import Path

from relay.supervisor.process.runner import Runner
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.session.engine import hold_lock
from relay.supervisor.store import files
from relay.supervisor.store.files import delete


def archive(paths: RunPaths) -> Path:
    """Move the record, the brief and the criteria under gauntlet/archive/, and return their new folder.

    relay.json, the sealed checks and the run's refs stay. It works on a damaged record too.
    """
    engine_paths = paths.engine
    with hold_lock(engine_paths):
        with Runner(engine_paths.ownership) as runner:
            runner.end_leftovers()
        name = _name(paths)
        target = paths.gauntlet / "archive" / name
        target.mkdir(parents=True, exist_ok=True)
        state = (paths.ledger.path, paths.champion, paths.promotion_marker, engine_paths.folder)
        for path in (paths.brief, paths.criteria, paths.handover, paths.workbench, paths.progress, *state):
            if path.exists():
                path.rename(_unused(target / path.name))
        delete(paths.clones)
        # The mirror goes last: until then, an interruption reads as a deleted record, never as round 0.
        private = [path for path in engine_paths.private.iterdir() if path.name not in ("lock", "archive")]
        for path in sorted(private, key=lambda path: path == engine_paths.mirror):
            files.move_folder(path, _unused(engine_paths.private / "archive" / name / path.name))
    return target


def _name(paths: RunPaths) -> str:
    with suppress(StopIteration, ValueError, KeyError, TypeError):
        return Path(json.loads(next(paths.ledger.lines()))["run"]).name
    return time.strftime("%Y%m%d-%H%M%S")


def _unused(path: Path) -> Path:
    return path.with_name(f"{path.name}.{time.time_ns()}") if path.exists() else path
