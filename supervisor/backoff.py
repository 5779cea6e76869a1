"""The one backoff: pauses that double up to a bound, for sessions, remote jobs, setup, GitHub and git's locks."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

T = TypeVar("T")
E = TypeVar("E", bound=Exception)


def _sleep(seconds: float, _: Exception) -> None:
    time.sleep(seconds)


@dataclass(frozen=True)
class Backoff:
    """All times are seconds of awake time. It holds no state, so threads may share one."""

    first: float
    longest: float
    patience: float | None = None
    """How long after the first failure `retry` gives up. With None it never does."""
    tries: float = inf
    """After how many failures it gives up, however soon."""

    def pause(self, failures: int) -> float:
        """The pause after this many failures in a row, counted from 1."""
        state = RetryCallState(Retrying(), None, (), {})
        state.attempt_number = failures
        return wait_exponential(multiplier=self.first, max=self.longest)(state)

    def retry(self, work: Callable[[], T], on: type[E], wait: Callable[[float, E], None] = _sleep) -> T:
        """Call `work` until it no longer raises `on`. When patience runs out, its last error is raised.

        `wait` is given each pause and the error before it, and may raise to end the retries. A plain sleep does not
        notice that the run is being paused, so pass a wait that does unless the patience is only a few seconds.
        """
        errors: list[E] = []
        give_up_at = inf

        def note_failure(state: RetryCallState) -> None:
            nonlocal give_up_at
            error = state.outcome and state.outcome.exception()
            assert isinstance(error, on)
            errors[:] = [error]
            if state.attempt_number == 1 and self.patience is not None:
                give_up_at = time.monotonic() + self.patience

        return Retrying(
            retry=retry_if_exception_type(on),
            after=note_failure,
            stop=lambda state: state.attempt_number >= self.tries or time.monotonic() >= give_up_at,
            wait=lambda state: max(0, min(self.pause(state.attempt_number), give_up_at - time.monotonic())),
            sleep=lambda seconds: wait(float(seconds), errors[0]),
            reraise=True,
        )(work)
