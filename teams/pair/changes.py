"""What really changed, by snapshots: in an Engineer's turn, in the whole task, and since the last report."""

import tempfile
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Literal

from relay.supervisor.errors import RelayError
from relay.supervisor.store import files
from relay.supervisor.store.model import Model
from relay.supervisor.text import one_line, plain
from relay.teams.pair.events import FileChange, PairEvent
from relay.teams.pair.machine import PairState
from relay.teams.pair.store import PairStore
from relay.teams.pair.working_tree import TreeSnapshot, WorkingTree

MAX_LISTED = 300
_DIFF_BYTES = 2 * 1024**2
_QUOTED_CHARACTERS = 20_000
_NOTES = {"reverted": " (it is back at the last commit, and its uncommitted edits are gone)"}


class TaskChanges(Model):
    """What the Architect is shown before it decides on a report."""

    tree: str
    """The files as they were at that moment."""
    in_task: Sequence[FileChange] | None
    """Since the first directive. None when the files as they were then are not known."""
    edited_tests: Sequence[str]
    after_report: Sequence[FileChange]

    @classmethod
    def read(cls, store: PairStore, state: PairState) -> "TaskChanges | None":
        with suppress(OSError, ValueError):
            return cls.model_validate_json(_path(store, state, "task.json").read_bytes())
        return None


def working_tree(store: PairStore) -> WorkingTree:
    local = store.local("")
    return _working_tree(store.root, local, (store.root / ".git").exists(), (local / "pictures.git").exists())


@lru_cache(maxsize=1)
def _working_tree(root: Path, local: Path, *_: bool) -> WorkingTree:
    """A server keeps one, until `git init` or a tidy-up changes where the snapshots go."""
    return WorkingTree(root, local)


def note_start(store: PairStore, state: PairState) -> None:
    """`state` is the one in which the Engineer has the turn. Where git cannot look, the report will say so."""
    _save_snapshot(store, _path(store, state, "json"))


def note_report(store: PairStore, state: PairState) -> None:
    """Once the checks have run, so that what they write is not taken for a later edit."""
    _save_snapshot(store, _path(store, state, "report.json"))


def has_start(store: PairStore, state: PairState) -> bool:
    return _path(store, state, "json").exists()


def measure(store: PairStore, state: PairState, hide: Callable[[str], str]) -> list[FileChange] | None:
    """Also writes the diff. None when the files as they were are not known."""
    diff = _path(store, state, "diff")
    try:
        before = _read_snapshot(store, state, "json")
        return _compare(store, before, working_tree(store).snapshot(), diff, hide) if before else None
    except (RelayError, OSError):
        files.remove(diff)
        return None


def measure_task(
    store: PairStore, state: PairState, checks: Collection[str], hide: Callable[[str], str]
) -> TaskChanges | None:
    """While a report awaits its review. It is saved, with its diffs. None where git cannot look."""
    first = _read_snapshot(store, state.model_copy(update={"iteration": 1}), "json")
    directed, reported = _read_snapshot(store, state, "json"), _read_snapshot(store, state, "report.json")
    try:
        tree = working_tree(store)
        now = tree.snapshot()
        # A test that the task itself added, and then weakened, shows only against a later snapshot.
        edited = (line for one in (first, directed, reported) if one for line in tree.edited_tests(one, now, checks))
        in_task = _compare(store, first, now, _path(store, state, "task.diff"), hide) if first else None
        settings = [
            f"relay.json, which sets the checks, was {one.how}" for one in in_task or () if one.path == "relay.json"
        ]
        found = TaskChanges(
            tree=now.tree,
            in_task=in_task,
            edited_tests=[*settings, *(one_line(line, 500) for line in dict.fromkeys(edited))],
            after_report=_compare(store, reported, now, _path(store, state, "late.diff"), hide) if reported else (),
        )
        files.replace(_path(store, state, "task.json"), found.model_dump_json(), durable=False)
    except (RelayError, OSError):
        return None
    return found


def last_shown(store: PairStore, state: PairState) -> str | None:
    """The tree of the files as the Architect was last told of them."""
    shown = TaskChanges.read(store, state) or _read_snapshot(store, state, "report.json")
    return shown.tree if shown else None


def describe(report: PairEvent) -> str:
    if report.changes is None:
        return "Relay could not tell which files changed."
    return as_list(report.changes, report.more_changes)


def as_list(changes: Sequence[FileChange], more: int = 0) -> str:
    lines = [f"{one.how:<9}{one.path}{_NOTES.get(one.how, '')}" for one in listed(changes)]
    if more := more + len(changes) - len(lines):
        lines.append(f"and {more} more")
    return "\n".join(lines) or "No file changed."


def listed(changes: Sequence[FileChange]) -> tuple[FileChange, ...]:
    """As many as a report holds. Losses come first, so that they are never the ones left out."""
    return tuple(sorted(changes, key=lambda one: one.how not in ("deleted", "reverted"))[:MAX_LISTED])


def diff_of(store: PairStore, state: PairState, kind: Literal["diff", "task.diff", "late.diff"] = "diff") -> str | None:
    """The start of a diff: the report's, the whole task's, or that since the report. They stay on this machine."""
    path = _path(store, state, kind)
    with suppress(FileNotFoundError):
        text = plain(path.read_text(encoding="utf-8"))
        if len(text) > _QUOTED_CHARACTERS:
            return f"{text[:_QUOTED_CHARACTERS]}\n[It goes on in {path}]"
        return text
    return None


def _compare(
    store: PairStore, before: TreeSnapshot, after: TreeSnapshot, diff: Path, hide: Callable[[str], str]
) -> list[FileChange]:
    tree = working_tree(store)
    if before.tree == after.tree:
        files.remove(diff)
    else:
        with tempfile.TemporaryFile() as file:
            tree.write_diff(before, after, file)
            file.seek(0)
            text = file.read(_DIFF_BYTES).decode(errors="replace")
            rest = "\n[The rest of the diff is left out.]\n" if file.read(1) else ""
        files.replace(diff, hide(text) + rest, durable=False)
    return [] if before == after else tree.changes(before, after)


def _save_snapshot(store: PairStore, path: Path) -> None:
    try:
        snapshot = working_tree(store).snapshot()
    except (RelayError, OSError):
        files.remove(path)
    else:
        files.replace(path, snapshot.model_dump_json(), durable=False)


def _read_snapshot(store: PairStore, state: PairState, suffix: str) -> TreeSnapshot | None:
    with suppress(OSError, ValueError):
        return TreeSnapshot.model_validate_json(_path(store, state, suffix).read_bytes())
    return None


def _path(store: PairStore, state: PairState, suffix: str) -> Path:
    return store.path / "pair-run" / f"{state.active_task_id}-{state.iteration:03}.{suffix}"
