"""What an Engineer's turn really changed: the files at the directive against the files at the report."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from relay.supervisor.errors import RelayError
from relay.supervisor.store import files
from relay.supervisor.text import plain
from relay.teams.pair.events import FileChange, PairEvent
from relay.teams.pair.machine import PairState
from relay.teams.pair.store import PairStore
from relay.teams.pair.working_tree import TreeSnapshot, WorkingTree

MAX_LISTED = 300
_DIFF_BYTES = 2 * 1024**2
_QUOTED_CHARACTERS = 20_000
_NOTES = {"reverted": " (it is back at the last commit, and its uncommitted edits are gone)"}


def working_tree(store: PairStore) -> WorkingTree:
    local = store.local("")
    return _working_tree(store.root, local, (store.root / ".git").exists(), (local / "pictures.git").exists())


@lru_cache(maxsize=1)
def _working_tree(root: Path, local: Path, *_: bool) -> WorkingTree:
    """A server keeps one, until `git init` or a tidy-up changes where the snapshots go."""
    return WorkingTree(root, local)


def note_start(store: PairStore, state: PairState) -> None:
    """`state` is the one in which the Engineer has the turn. Where git cannot look, the report will say so."""
    path = _path(store, state, "json")
    try:
        snapshot = working_tree(store).snapshot()
    except (RelayError, OSError):
        files.remove(path)
    else:
        files.replace(path, snapshot.model_dump_json(), durable=False)


def has_start(store: PairStore, state: PairState) -> bool:
    return _path(store, state, "json").exists()


def measure(store: PairStore, state: PairState, hide: Callable[[str], str]) -> list[FileChange] | None:
    """Also writes the diff. None when the files as they were are not known."""
    diff = _path(store, state, "diff")
    try:
        before = TreeSnapshot.model_validate_json(_path(store, state, "json").read_bytes())
        tree = working_tree(store)
        after = tree.snapshot()
        if before.tree != after.tree:
            with tempfile.TemporaryFile() as file:
                tree.write_diff(before, after, file)
                file.seek(0)
                text = file.read(_DIFF_BYTES).decode(errors="replace")
                rest = "\n[The rest of the diff is left out.]\n" if file.read(1) else ""
            files.replace(diff, hide(text) + rest, durable=False)
        return [] if before == after else tree.changes(before, after)
    except (RelayError, OSError, ValueError):
        files.remove(diff)
        return None


def describe(report: PairEvent) -> str:
    if report.changes is None:
        return "Relay could not tell which files changed."
    lines = [f"{one.how:<9}{one.path}{_NOTES.get(one.how, '')}" for one in report.changes]
    if report.more_changes:
        lines.append(f"and {report.more_changes} more")
    return "\n".join(lines) or "No file changed."


def listed(changes: Sequence[FileChange]) -> tuple[FileChange, ...]:
    """As many as a report holds. Losses come first, so that they are never the ones left out."""
    return tuple(sorted(changes, key=lambda one: one.how not in ("deleted", "reverted"))[:MAX_LISTED])


def diff_of(store: PairStore, report: PairEvent) -> str | None:
    """The start of the report's diff. It stays on the machine that took the report."""
    path = _path(store, report.state, "diff")
    with suppress(FileNotFoundError):
        text = plain(path.read_text(encoding="utf-8"))
        if len(text) > _QUOTED_CHARACTERS:
            return f"{text[:_QUOTED_CHARACTERS]}\n[It goes on in {path}]"
        return text
    return None


def _path(store: PairStore, state: PairState, suffix: str) -> Path:
    return store.path / "pair-run" / f"{state.active_task_id}-{state.iteration:03}.{suffix}"
