"""The worker's end of a job."""

import os
import queue
import select
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import inf
from typing import IO

from pydantic import BaseModel

from relay.supervisor.process.interrupts import Interrupts
from relay.supervisor.process.watcher import Activity, Watcher
from relay.supervisor.remote.channel import BEAT_SECONDS, BrokenChannel, Channel, Envelope
from relay.supervisor.remote.messages import CancelJob, Hello, WorkerActivity, WorkerNotice


class Link(Watcher):
    """It listens in a thread of its own, and pauses the work when the supervisor cancels, hangs up or goes silent."""

    def __init__(self, channel: Channel, interrupts: Interrupts, silence_seconds: float = inf) -> None:
        self.silence_seconds = silence_seconds
        self._doorbell: int | None = None
        self._doorbell_lock = threading.Lock()
        self._channel = channel
        self._interrupts = interrupts
        self._inbox: queue.SimpleQueue[Envelope | BrokenChannel] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, message: BaseModel, file: IO[bytes] | None = None) -> None:
        self._channel.send(message, file)

    def greet(self, hello: Hello) -> Envelope:
        """Repeat it until it is answered: `kubectl run -i` drops what a container prints before it has attached."""
        while True:
            self.send(hello)
            if answer := self.poll(BEAT_SECONDS):
                return answer
            self._interrupts.raise_if_paused()

    def receive(self) -> Envelope:
        """Raises BrokenChannel when the supervisor is gone, and Stop for a signal."""
        while not (envelope := self.poll(BEAT_SECONDS / 4)):
            self._interrupts.raise_if_paused()
        return envelope

    def poll(self, seconds: float = 0) -> Envelope | None:
        try:
            item = self._inbox.get(timeout=seconds)
        except queue.Empty:
            return None
        if isinstance(item, BrokenChannel):
            raise item
        return item

    @contextmanager
    def ringing(self, doorbell: int | None) -> Iterator[None]:
        """Write to this descriptor whenever a message has arrived."""
        self._doorbell = doorbell
        try:
            yield
        finally:
            with self._doorbell_lock:
                self._doorbell = None

    def say(self, text: str) -> None:
        self.send(WorkerNotice(text=text))

    def began(self, activity: Activity) -> None:
        self.send(WorkerActivity(activity=activity, has_just_begun=True))

    def tick(self, activity: Activity) -> None:
        self.send(WorkerActivity(activity=activity, has_just_begun=False))

    def _listen(self) -> None:
        try:
            while self._channel.silence < self.silence_seconds:
                if not (envelope := self._channel.take()):
                    select.select([self._channel.doorbell], [], [], BEAT_SECONDS)
                elif envelope.holds(CancelJob):
                    self._pause()
                else:
                    self._inbox.put(envelope)
                    self._ring()
            self._inbox.put(BrokenChannel("went silent"))
        except BrokenChannel as broken:
            self._inbox.put(broken)
        self._pause()

    def _ring(self) -> None:
        with self._doorbell_lock, suppress(OSError):
            if self._doorbell is not None:
                os.write(self._doorbell, b"!")

    def _pause(self) -> None:
        if not self._interrupts.count:  # A second one would skip the grace period, in which a CLI reports its spend.
            self._interrupts.interrupt()
