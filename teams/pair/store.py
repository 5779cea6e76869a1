"""The pair's files in .relay/.

A move is one durable append to pair.jsonl. Its exchange file, its line in tasks.jsonl and state.json are derived from
that line, in this order, so a state.json that lags behind the log is the sign that some of them may be missing.
"""

import json
import logging
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from relay.supervisor.errors import RelayError
from relay.supervisor.store import files
from relay.supervisor.store.lock import locked
from relay.supervisor.store.user_files import read_json
from relay.teams.backup import Backup
from relay.teams.disk import keep_out_of_git
from relay.teams.pair import events, original
from relay.teams.pair.events import PairEvent
from relay.teams.pair.machine import FRESH, PairState
from relay.teams.team import Team

LOCK_SECONDS = 30
_RECENT_MOVES = 100


def find_root(start: Path) -> Path:
    """The nearest folder below home that has .relay/; failing that, relay.json or .git; failing that, `start`."""
    above = {Path.home().resolve(), *Path.home().resolve().parents}
    folders = [start, *(parent for parent in start.parents if parent not in above)]
    for markers in ((".relay",), ("relay.json", ".git")):
        for folder in folders:
            if any((folder / marker).exists() for marker in markers):
                return folder
    return start


@dataclass(frozen=True)
class StoredState:
    state: PairState
    last: PairEvent | None
    unlogged: Sequence[PairEvent]
    """Moves by orchestrator-relay. They enter the log with Relay's next one."""
    is_behind: bool
    """state.json is damaged, missing or older than the log."""


class PairStore:
    """Any number of processes and threads may share one. Only writing takes the lock."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.path = root / ".relay"
        self.log = self.path / "pair.jsonl"
        self.exchanges = self.path / "exchanges"
        self._state = self.path / "state.json"
        self._tasks = self.path / "tasks.jsonl"
        self.backup = Backup("pair", root, self.path)
        if self.path.exists() and not self.path.is_dir():
            raise RelayError(f"{self.path} is a file, and the pair needs a folder there. Move it away.")

    @property
    def team(self) -> Team:
        return Team(name="pair", root=self.root, state=self.path)

    def local(self, name: str) -> Path:
        """A place for what git must not see."""
        keep_out_of_git(folder := self.path / "pair-run")
        return folder / name

    def read(self) -> StoredState:
        self.backup.put_back_record()
        snapshot = self._read()
        if snapshot.is_behind:
            self.mend()
        return snapshot

    def mend(self) -> None:
        """Derive again what a crash, a power cut or an edit spoiled.

        A read-only folder stays as it is, and a damaged log is left for the next call to report.
        """
        if self.log.exists() or self._tasks.exists() or self._state.exists():
            with suppress(OSError, RelayError), self._lock():
                self._mend(self._read())

    def commit(self, decide: Callable[[StoredState], PairEvent]) -> PairEvent:
        """`decide` sees the present under the lock, and raises to refuse."""
        self.backup.put_back_record()
        with self._lock():
            snapshot = self._read()
            if snapshot.is_behind:
                self._mend(snapshot)
            event = decide(snapshot)
            events.append(self.log, b"".join(one.line() for one in (*snapshot.unlogged, event)), durable=True)
            # The move is made. If the disk fills up now, the next call finds state.json behind and says so.
            with suppress(OSError):
                self._derive(event)
                self._write_state(event.state)
        return event

    def moves(self) -> Iterator[PairEvent]:
        """Newest first."""
        return chain(reversed(self.read().unlogged), events.newest_first(self.log))

    def history(self, task_id: str | None = None) -> list[PairEvent]:
        """One task's moves, oldest first. The latest task's, unless an id is given."""
        found: list[PairEvent] = []
        for event in self.moves():
            task_id = task_id or event.task_id
            if event.task_id == task_id:
                found.append(event)
                if event.kind == "plan":
                    break
        return found[::-1]

    def is_cancelled(self, task_id: str) -> bool:
        """Only a cancel in the log counts, and nothing is mended: git may have stashed these files for a moment."""
        last = next((event for event in events.newest_first(self.log) if event.task_id == task_id), None)
        return last is not None and last.kind == "cancel"

    def version(self) -> object:
        """Changes with every move, and costs two system calls."""
        return [(found.st_mtime_ns, found.st_size) for path in (self.log, self._state) if (found := _stat(path))]

    def _lock(self) -> AbstractContextManager[None]:
        lock = self.local("state.lock")
        return locked(lock, timeout=LOCK_SECONDS, refusal=f"Another Relay process keeps {lock} locked. Try again.")

    def _read(self) -> StoredState:
        # state.json is read first: a writer in between can then make it seem behind the log, but never ahead.
        try:
            written = PairState.model_validate(read_json(self._state))
        except (RelayError, ValueError):
            written = None
        last = next(events.newest_first(self.log), None)
        if last and not (written and original.is_its_work(self.path, written, last.state)):
            return StoredState(last.state, last, (), written != last.state)
        state = written or original.infer_state(self.path)
        unlogged = original.unlogged_events(self.path, state, last.state if last else FRESH)
        is_behind = written is None and (state != FRESH or self._state.exists())
        return StoredState(state, unlogged[-1] if unlogged else last, unlogged, is_behind)

    def _mend(self, snapshot: StoredState) -> None:
        is_whole = self._tasks.exists() and self.exchanges.exists()
        recent = list(islice(events.newest_first(self.log), _RECENT_MOVES if is_whole else None))
        listed = {task.id for task in islice(original.tasks_newest_first(self.path), len(recent) + _RECENT_MOVES)}
        for event in reversed(recent):
            is_unlisted = event.kind == "plan" and event.task_id not in listed
            if is_unlisted or (event.exchange and _is_lost(self.exchanges / event.exchange)):
                self._derive(event)
        if snapshot.is_behind:
            if not recent and self._state.is_file():
                # With no log the new state is only inferred, so the old one may still be worth a look.
                shutil.copyfile(self._state, kept := self.local("state.json.damaged"))
                logging.getLogger(__name__).warning(
                    "Warning: state.json was damaged, and is rebuilt from exchanges/. The old one is %s.", kept
                )
            for draft in chain(self.path.glob(".state.json.*.tmp"), self.exchanges.glob(".*.tmp")):
                files.remove(draft)
            self._write_state(snapshot.state)

    def _derive(self, event: PairEvent) -> None:
        if event.exchange:
            files.replace(self.exchanges / event.exchange, event.content, durable=False)
        elif event.kind == "plan":
            line = {"id": event.task_id, "title": event.title, "status": "planning", "createdAt": event.at}
            self.exchanges.mkdir(exist_ok=True)
            events.append(self._tasks, events.json_line(line), durable=False)

    def _write_state(self, state: PairState) -> None:
        text = json.dumps(state.model_dump(by_alias=True), indent=2, ensure_ascii=False)
        files.replace(self._state, text + "\n", durable=False)


def _is_lost(path: Path) -> bool:
    """A power cut can leave a new file empty."""
    found = _stat(path)
    return not (found and found.st_size)


def _stat(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except FileNotFoundError:
        return None
