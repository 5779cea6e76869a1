"""Making the tree that is judged: the builder's work, with the champion's list and one more tick."""

import os
from collections.abc import Set
from contextlib import suppress
from dataclasses import dataclass

from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.backlog import folder
from relay.supervisor.ratchet.backlog.backlog import Backlog
from relay.supervisor.ratchet.backlog.copying import with_task
from relay.supervisor.ratchet.backlog.entries import ListError
from relay.supervisor.ratchet.backlog.task_list import TaskList, tick, untick
from relay.supervisor.ratchet.record.paths import is_own_path
from relay.supervisor.store.git import Git

_FOLDER = "040000"
_PLAIN_FILES = ("100644", "100755")
_COPIES_KEPT = 64


@dataclass(frozen=True)
class _TreeEntry:
    mode: str
    kind: str
    object: str


@dataclass(frozen=True)
class _Copy:
    """A version of the list, as an earlier one and the ticks since. So a long list is parsed once, not each round."""

    data: bytes
    task_list: TaskList
    ticks: frozenset[str] = frozenset()


class TickedTrees:
    def __init__(self, git: Git, backlog: Backlog) -> None:
        self._git = git
        self._backlog = backlog
        self._copies: dict[str, _Copy] = {}
        """By blob."""

    def without_list_edits(self, tree: str, base: str) -> str:
        """With the list as `base` has it. Two such trees never conflict over the list."""
        return self._put(tree, self._backlog.name.split("/"), self._list_in(base))

    def ticked(self, tree: str, champion: str, key: str) -> str:
        """With the champion's list, and this task ticked in it. A list that the champion lacks stays out."""
        entry = self._list_in(champion)
        if entry and entry.mode in _PLAIN_FILES and not is_own_path(self._backlog.name):
            entry = _TreeEntry(entry.mode, entry.kind, self._tick(entry.object, key))
        elif entry and entry.mode == _FOLDER and not is_own_path(self._backlog.name):
            entry = self._with_ticks(entry, {key}, is_done=True)
        return self._put(tree, self._backlog.name.split("/"), entry)

    def unticked(self, tree: str, keys: Set[str]) -> str:
        entry = self._list_in(tree)
        if entry and entry.mode == _FOLDER and not is_own_path(self._backlog.name):
            return self._put(tree, self._backlog.name.split("/"), self._with_ticks(entry, keys, is_done=False))
        if not entry or entry.mode not in _PLAIN_FILES or is_own_path(self._backlog.name):
            return tree
        data = self._git.raw("cat-file", "blob", entry.object)
        with suppress(RelayError):
            data = untick(data, self._backlog.parse(data), keys)
        blob = self._git("hash-object", "-w", "--stdin", stdin=data)
        return self._put(tree, self._backlog.name.split("/"), _TreeEntry(entry.mode, entry.kind, blob))

    def _with_ticks(self, tasks: _TreeEntry, keys: Set[str], *, is_done: bool) -> _TreeEntry:
        """A folder of task files. One that the user added during the run comes in with its tick."""
        (packed, task_list), tree = self._backlog.contents, tasks.object
        if not folder.is_packed(packed):
            return tasks
        names = {task_list.by_key[key].file for key in keys if key in task_list.by_key}
        for name, users in (file for file in folder.files_in(packed) if file[0] in names):
            old = next(iter(self._entries(tree, "--", f":(literal){name}").values()), None)
            if old.mode in _PLAIN_FILES if old else is_done:
                data = self._git.raw("cat-file", "blob", old.object) if old else users
                with suppress(RelayError, ListError):
                    data = folder.with_tick(name, data, is_done=is_done)
                blob = self._git("hash-object", "-w", "--stdin", stdin=data)
                tree = self._put(tree, name.split("/"), _TreeEntry(old.mode if old else _PLAIN_FILES[0], "blob", blob))
        return _TreeEntry(_FOLDER, "tree", tree)

    def _tick(self, blob: str, key: str) -> str:
        copy = self._copy(blob)
        if not copy:
            return blob
        if key not in copy.task_list.by_key:  # The user added it during the run. Their other edits stay theirs.
            own = copy.data, copy.task_list
            copy = _Copy(*with_task(own, self._backlog.contents, key, self._backlog.parse), copy.ticks)
        copy = _Copy(copy.data, copy.task_list, copy.ticks | {key})
        ticked = self._git("hash-object", "-w", "--stdin", stdin=tick(copy.data, copy.task_list, copy.ticks))
        self._copies = {**dict(list(self._copies.items())[-_COPIES_KEPT:]), blob: self._copies[blob], ticked: copy}
        return ticked

    def _copy(self, blob: str) -> _Copy | None:
        if blob not in self._copies:
            data, (users_data, users_list) = self._git.raw("cat-file", "blob", blob), self._backlog.contents
            with suppress(RelayError):
                task_list = users_list if data == users_data else self._backlog.parse(data)
                self._copies[blob] = _Copy(data, task_list)
        return self._copies.get(blob)

    def _list_in(self, commit: str) -> _TreeEntry | None:
        return next(iter(self._entries(commit, "--", f":(literal){self._backlog.name}").values()), None)

    def _put(self, tree: str | None, path: list[str], entry: _TreeEntry | None) -> str:
        """Only the folders on the way are rewritten, however large the repository."""
        entries, name = self._entries(tree) if tree else {}, path[0]
        old = entries.get(name)
        if path[1:]:
            inner = old.object if old and old.mode == _FOLDER else None
            if inner or entry:
                below = self._put(inner, path[1:], entry)
                entry = _TreeEntry(_FOLDER, "tree", below) if entry or self._entries(below) else None
            else:
                entry = old
        if tree and entry == old:
            return tree
        rows = (f"{one.mode} {one.kind} {one.object}\t{at}\0" for at, one in (entries | {name: entry}).items() if one)
        return self._git("mktree", "-z", "--missing", stdin=os.fsencode("".join(rows)))

    def _entries(self, *args: str) -> dict[str, _TreeEntry]:
        rows = (row.split("\t", 1) for row in self._git.paths("ls-tree", "-z", *args))
        return {name: _TreeEntry(*fields.split()) for fields, name in rows}
