"""Keeping two starts of a CLI apart. Two that refresh one login together can log each other out."""

import time
from math import inf

from relay.supervisor.harness.registry import CLIS
from relay.supervisor.process.runner import Runner

LOGIN_SECONDS = 3.0


class Stagger:
    def __init__(self) -> None:
        self._last_start: dict[str, float] = {}

    def wait(self, harness: str, runner: Runner) -> None:
        """Call it straight before a launch. A pause raises Stop."""
        while harness in CLIS and (left := self._last_start.get(harness, -inf) + LOGIN_SECONDS - time.monotonic()) > 0:
            runner.rest(left)
            runner.interrupts.raise_if_paused()
        self._last_start[harness] = time.monotonic()
