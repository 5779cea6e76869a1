from types import SimpleNamespace

import pytest

from relay.supervisor import backoff
from relay.supervisor.backoff import Backoff


class Clock:
    def __init__(self):
        self.now, self.pauses = 0, []

    def wait(self, seconds, error):
        self.now += seconds
        self.pauses.append((seconds, str(error)))


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(backoff, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def failing(*errors):
    left = list(errors)

    def work():
        if left:
            raise left.pop(0)
        return "done"

    return work


def test_pauses_double_up_to_the_bound():
    assert [Backoff(2, 10).pause(failures) for failures in (1, 2, 3, 4, 10**6)] == [2, 4, 8, 10, 10]


def test_each_wait_is_told_its_error_and_the_result_is_returned(clock):
    assert Backoff(1, 60).retry(failing(OSError("a"), OSError("b")), OSError, clock.wait) == "done"
    assert clock.pauses == [(1, "a"), (2, "b")]


def test_another_kind_of_error_is_not_retried(clock):
    with pytest.raises(ValueError):
        Backoff(1, 60).retry(failing(ValueError()), OSError, clock.wait)
    assert not clock.pauses


def test_patience_counts_from_the_first_failure_and_cuts_the_last_pause_short(clock):
    def work():
        clock.now = clock.now or 1000  # The first attempt is a long one.
        raise OSError(f"at {clock.now:.0f}")

    with pytest.raises(OSError, match="at 1010"):
        Backoff(2, 60, patience=10).retry(work, OSError, clock.wait)
    assert [seconds for seconds, _ in clock.pauses] == [2, 4, 4]


def test_a_wait_that_raises_ends_the_retries():
    def interrupted(seconds, error):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Backoff(1, 60).retry(failing(OSError()), OSError, interrupted)
