"""The slots of a run. Each has its own keeper and temporary folder, and its work runs in a thread."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Self

from relay.supervisor.process import turns
from relay.supervisor.process.runner import TICK_SECONDS
from relay.supervisor.process.watcher import Watcher
from relay.supervisor.session.engine import Engine
from relay.supervisor.store import files

_TEMPORARY_PREFIX = "relay-slot-"
_Ended = SimpleQueue[tuple[int, BaseException | None]]


class Slots:
    """A run with one slot needs no thread and no second keeper: it works on its own engine."""

    def __init__(self, count: int, engine: Engine, folder: Path, watcher_for: Callable[[int], Watcher]) -> None:
        self.count = count
        self._engine = engine
        self._folder = folder
        self._watcher_for = watcher_for
        self._engines: dict[int, Engine] = {}
        self._threads: dict[int, Thread] = {}
        self._ended: _Ended = SimpleQueue()
        self._neighbours: dict[int, int] = {}
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        if self.count > 1:
            self._engine.expect_slots(self.count)
            self._cleanup.enter_context(turns.joined())
        return self

    def __exit__(self, *_: object) -> None:
        """Whatever ends the run reaches every slot, and each still writes its session's line."""
        with self._cleanup:
            self.call_off(self._threads)
            while self._threads:
                self.wait()

    @property
    def busy(self) -> set[int]:
        return set(self._threads)

    def engine(self, slot: int) -> Engine:
        if self.count == 1:
            return self._engine
        if slot not in self._engines:
            variables = {"TMPDIR": str(self._temporary_folder(slot))}
            made = self._engine.for_slot(slot, self._watcher_for(slot), variables)
            self._engines[slot] = self._cleanup.enter_context(made)
        return self._engines[slot]

    def start(self, slot: int, work: Callable[[], None]) -> None:
        self._threads[slot] = Thread(target=_work, args=(slot, work, self._ended), name=f"slot {slot}")
        self._threads[slot].start()

    @contextmanager
    def beside(self, slot: int, other: int, work: Callable[[], None]) -> Iterator[None]:
        """For a slot's own thread: have more work done in another slot while this block lasts, and wait for it."""
        ended: _Ended = SimpleQueue()
        thread = Thread(target=_work, args=(other, work, ended), name=f"slot {other}")
        self._neighbours[slot] = other
        thread.start()
        try:
            yield
        finally:
            with turns.aside():
                thread.join()
            del self._neighbours[slot]
        if error := ended.get()[1]:
            raise error

    def wait(self, seconds: float | None = None) -> tuple[int, BaseException | None] | None:
        """Until one slot's work has ended, and for a tick at most. Returns that slot, and what its work raised."""
        with turns.aside():
            try:
                slot, error = self._ended.get(timeout=min(seconds or TICK_SECONDS, TICK_SECONDS))
            except Empty:
                return None
            self._threads[slot].join()
        del self._threads[slot]
        return slot, error

    def call_off(self, slots: Iterable[int]) -> None:
        """End what runs there, for good."""
        for slot in slots:
            for one in {slot, self._neighbours.get(slot, slot)}:
                self.engine(one).runner.interrupts.call_off()

    def _temporary_folder(self, slot: int) -> Path:
        """Under the system's own, since a socket's path must be short. The link finds one that a crash left."""
        link = self._folder / f"{slot}.tmp"
        with suppress(OSError):
            if (left := link.readlink()).name.startswith(_TEMPORARY_PREFIX):
                files.delete(left)
        files.remove(link)
        folder = Path(tempfile.mkdtemp(prefix=_TEMPORARY_PREFIX))
        self._cleanup.callback(files.delete, folder)
        self._folder.mkdir(parents=True, exist_ok=True)
        link.symlink_to(folder)
        return folder


def _work(slot: int, work: Callable[[], None], ended: _Ended) -> None:
    with turns.joined():
        try:
            work()
        except BaseException as error:
            ended.put((slot, error))
        else:
            ended.put((slot, None))
