"""Putting a finished run away, so that another can start."""

import json
import time
from contextlib import suppress
from pathlib import Path

from relay.supervisor.process.runner import Runner
from relay.supervisor.ratchet.record.paths import Layout
from relay.supervisor.session.engine import hold_lock
from relay.supervisor.store import files
from relay.supervisor.store.files import delete


def archive(layout: Layout) -> Path:
    """Move the record, the brief and the criteria under gauntlet/archive/, and return their new folder.

    relay.json, the sealed checks and the run's refs stay. It works on a damaged record too.
    """
    home = layout.home
    with hold_lock(home):
        with Runner(home.ownership) as runner:
            runner.end_leftovers()
        name = _name(layout)
        target = layout.gauntlet / "archive" / name
        target.mkdir(parents=True, exist_ok=True)
        record = (layout.ledger.path, layout.champion, layout.promotion_marker, home.folder)
        for path in (layout.brief, layout.criteria, layout.handover, layout.workbench, layout.progress, *record):
            if path.exists():
                path.rename(_unused(target / path.name))
        delete(layout.state)
        # The mirror goes last: until then, an interruption reads as a deleted record, never as round 0.
        private = [path for path in home.private.iterdir() if path.name not in ("lock", "archive")]
        for path in sorted(private, key=lambda path: path == home.mirror):
            files.move_folder(path, _unused(home.private / "archive" / name / path.name))
    return target


def _name(layout: Layout) -> str:
    with suppress(StopIteration, ValueError, KeyError, TypeError):
        return Path(json.loads(next(layout.ledger.lines()))["run"]).name
    return time.strftime("%Y%m%d-%H%M%S")


def _unused(path: Path) -> Path:
    return path.with_name(f"{path.name}.{time.time_ns()}") if path.exists() else path
