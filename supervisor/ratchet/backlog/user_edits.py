"""A task list that the user has edited during the run. Their version stands, and gains the champion's ticks."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from relay.supervisor.config.load import load_config
from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.backlog.backlog import Backlog
from relay.supervisor.ratchet.backlog.copying import with_task
from relay.supervisor.ratchet.backlog.reading import MAX_BYTES
from relay.supervisor.ratchet.backlog.task_list import tick, untick
from relay.supervisor.ratchet.record.history import History
from relay.supervisor.ratchet.record.paths import RunPaths, is_own_path
from relay.supervisor.ratchet.record.tasks import TaskSessions
from relay.supervisor.store import files
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.git import Git
from relay.supervisor.store.user_files import read_bytes


@dataclass(frozen=True)
class EditedList:
    """It differs from HEAD in the user's tree, and nothing else does."""

    git: Git
    backlog: Backlog

    @property
    def name(self) -> str:
        return self.backlog.name

    @contextmanager
    def kept_through_switch(self, commit: str) -> Iterator[None]:
        """git leaves a file alone when the index already has it as the new commit does."""
        path, before = f":(literal){self.name}", self.git("rev-parse", "HEAD")
        self.git("reset", "--quiet", commit, "--", path)
        try:
            yield
        finally:
            self.git("reset", "--quiet", "HEAD", "--", path)
        with suppress(RelayError):  # It has just been edited again. The record still knows what is done.
            _bring_up_to_date(self.git.root / self.name, self.backlog, self.git, before, commit)


def edited_list(paths: RunPaths, history: History, commit: str, uncommitted: list[str]) -> EditedList | None:
    """None too when the index holds a version of its own, which moving to `commit` would lose."""
    git = paths.git
    try:
        name = load_config(paths.root).tasks
        if not name or len(uncommitted) != 1 or commit != history.champion.commit:
            return None
        backlog = Backlog(paths, name, history, TaskSessions())
        backlog.reload()
    except RelayError:
        return None
    if uncommitted != [backlog.name] or backlog.problem or is_own_path(backlog.name) or backlog.path.is_symlink():
        return None
    staged, at_head, at_commit = git.resolve(*(f"{place}:{backlog.name}" for place in (":0", "HEAD", commit)))
    as_edited = git("hash-object", "--", backlog.name)
    if not (at_head and at_commit) or staged not in (at_head, at_commit, as_edited):
        return None
    return EditedList(git, backlog)


def conclude_merge(clone: Clone, backlog: Backlog) -> bool:
    """For a merge of the user's branch whose only conflict is the list. False if their list cannot be read."""
    path = f":(literal){backlog.name}"
    try:
        backlog.reload()
        clone.git("checkout", "--theirs", "--", path)
        if (clone.path / backlog.name).is_symlink():
            return False
        shared = clone.git("merge-base", "HEAD", "MERGE_HEAD")
        _bring_up_to_date(clone.path / backlog.name, backlog, clone.git, shared, "HEAD")
    except RelayError:
        return False
    clone.git("add", "--", path)
    clone.git("commit", "--quiet", "--no-edit", "--no-verify", "--cleanup=strip")
    return True


def _bring_up_to_date(path: Path, backlog: Backlog, git: Git, shared: str, champion: str) -> None:
    """The user's version gains the champion's ticks, and the tasks that it has gained since the commit `shared`."""
    data, name = read_bytes(path, MAX_BYTES), backlog.name
    theirs, done = (data, backlog.parse(data)), backlog.done.keys()
    with suppress(RelayError):
        blobs = [git.raw("cat-file", "blob", f"{commit}:{name}") for commit in (shared, champion)]
        old, new = ((blob, backlog.parse(blob)) for blob in blobs)
        for task in new[1].tasks:
            if not (task.key in old[1].by_key or task.key in theirs[1].by_key or task.key in done):
                theirs = with_task(theirs, new, task.key, backlog.parse)
    ticked = tick(*theirs, done)
    if reopened := backlog.reopened.keys():
        ticked = untick(ticked, backlog.parse(ticked), reopened)
    if ticked != data:
        files.replace(path, ticked, mode=stat.S_IMODE(path.stat().st_mode))
