"""Ctrl+C, SIGTERM and a closed terminal, turned into a flag that is read between steps."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from relay.supervisor.errors import Exit, Stop


class Interrupts:
    def __init__(self) -> None:
        self.count = 0
        self.reason = "pause"
        self.followers: list[Interrupts] = []
        """Those of the other slots, which hear every signal that this one hears."""
        self.wakeup, self._alarm = os.pipe()
        os.set_blocking(self.wakeup, False)
        os.set_blocking(self._alarm, False)

    def interrupt(self, *_: object) -> None:
        """Safe from a signal handler and from another thread."""
        self._ring()
        for follower in list(self.followers):
            follower.interrupt()

    def call_off(self) -> None:
        """As a first signal would, because the run is ending for another reason. The followers do not hear it."""
        if not self.count:
            self.reason = "stop"
            self._ring()

    def _ring(self) -> None:
        self.count += 1
        with suppress(BlockingIOError):
            os.write(self._alarm, b"!")

    def raise_if_paused(self) -> None:
        if self.count:
            raise Stop("paused by a signal", Exit.PAUSED)

    def clear_wakeup(self) -> None:
        with suppress(BlockingIOError):
            os.read(self.wakeup, 4096)

    @contextmanager
    def from_signals(self) -> Iterator[None]:
        # Ctrl+Z pauses too: a suspended supervisor would leave its session running with nobody counting its spend.
        numbers = [signal.SIGINT, signal.SIGTERM, signal.SIGTSTP]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup asks for the run to go on.
            numbers.append(signal.SIGHUP)
        previous = {number: signal.signal(number, self.interrupt) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    def close(self) -> None:
        os.close(self.wakeup)
        os.close(self._alarm)
