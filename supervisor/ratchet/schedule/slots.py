"""The slots of a run. A slot is a numbered place for one piece of work at a time: a thread and a keeper.

The thread that makes `Slots` is the main thread. It starts all work, and it alone touches the reporter: a slot sends
it messages, which it acts on in `wait`.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from queue import Empty, SimpleQueue
from threading import current_thread
from time import monotonic
from typing import Self, TypeVar

from relay.supervisor.process.runner import TICK_SECONDS, Runner
from relay.supervisor.process.watcher import Activity, Watcher
from relay.supervisor.ratchet.schedule.scheduler import Layout
from relay.supervisor.session.engine import Engine
from relay.supervisor.store.temporary import temporary_folder

T = TypeVar("T")
Work = Callable[[Engine], object]
Message = Callable[[], object]


class Slots:
    def __init__(self, layout: Layout, engine: Engine, watcher_for: Callable[[int], Watcher]) -> None:
        self._layout = layout
        self._watcher_for = watcher_for
        self._engines = {0: engine}
        """Slot 0 borrows the run's own, on which the main thread starts nothing while any slot is at work."""
        self._main_thread = current_thread()
        self._threads = ThreadPoolExecutor(len(layout.every), "slot")
        self._running: dict[int, Future[None]] = {}
        self._messages: SimpleQueue[Message | int] = SimpleQueue()
        """A number says that the work in that slot has ended."""
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        self._engines[0].expect_builders(len(self._layout.builders))
        return self

    def __exit__(self, *_: object) -> None:
        """Whatever ends the run reaches every slot, and each still writes its session's line."""
        with self._cleanup, self._threads:
            self.call_off(self._running)
            while self._running:
                with suppress(Exception):  # The run is already ending for a reason of its own.
                    self.wait()

    def start(self, slot: int, work: Work) -> None:
        self._running[slot] = self._threads.submit(self._work, self._engine(slot), work)
        self._running[slot].add_done_callback(lambda _: self._messages.put(slot))

    def wait(self, seconds: float | None = None) -> tuple[int, BaseException | None] | None:
        """Act on messages until some work has ended, for a tick at most. Returns its slot, and what it raised."""
        limit = monotonic() + min(seconds or TICK_SECONDS, TICK_SECONDS)
        while (left := limit - monotonic()) > 0:
            try:
                message = self._messages.get(timeout=left)
            except Empty:
                break
            if isinstance(message, int):
                return message, self._running.pop(message).exception()
            message()
        return None

    def runner(self, slot: int) -> Runner:
        return self._engine(slot).runner

    def call_off(self, slots: Iterable[int]) -> None:
        """End what runs there, for good."""
        for slot in slots:
            for one in {slot, self._layout.second_seats.get(slot, slot)}:
                self._engine(one).runner.interrupts.call_off()

    def on_main_thread(self, step: Callable[[], T]) -> T:
        """Have the main thread do this, and wait for it. The caller holds no lock, and follows no session."""
        if current_thread() is self._main_thread:
            return step()
        answer: Future[T] = Future()

        def message() -> None:
            try:
                answer.set_result(step())
            except Exception as error:
                answer.set_exception(error)

        self._messages.put(message)
        return answer.result()

    @contextmanager
    def beside(self, slot: int, work: Work) -> Iterator[None]:
        """For a slot's own thread: have more work done in that other slot while this block lasts, and wait for it."""
        other = self._threads.submit(self._work, self.on_main_thread(partial(self._engine, slot)), work)
        try:
            yield
        finally:
            other.exception()
        other.result()

    def _engine(self, slot: int) -> Engine:
        if slot not in self._engines:
            variables = {"TMPDIR": str(self._cleanup.enter_context(temporary_folder("relay-slot-")))}
            self._engines[slot] = self._cleanup.enter_context(self._engines[0].for_slot(slot, variables))
            if slot in self._layout.judges:
                self._engines[slot].runner.share.machine = self._engines[0].runner.share.machine
        return self._engines[slot]

    def _work(self, engine: Engine, work: Work) -> None:
        runner, usual = engine.runner, engine.runner.watcher
        runner.watcher = _Messenger(self._watcher_for(engine.slot), self._messages.put)
        try:
            work(engine)
        finally:
            runner.watcher = usual


class _Messenger(Watcher):
    """Passes on what a slot is doing and never waits, so that no display can delay a cap or a deadline."""

    def __init__(self, watcher: Watcher, send: Callable[[Message], None]) -> None:
        self._watcher, self._send = watcher, send

    def say(self, text: str) -> None:
        self._send(partial(self._watcher.say, text))

    def began(self, activity: Activity) -> None:
        self._send(partial(self._watcher.began, activity))

    def tick(self, activity: Activity) -> None:
        self._send(partial(self._watcher.tick, activity))
