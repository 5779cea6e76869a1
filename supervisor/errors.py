"""Exit codes, and the exceptions that carry them."""

from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    FAILURE = 1
    USAGE = 2
    DOCTOR = 3
    FAULT = 4
    EMPTY = 5
    HARNESS = 6
    LOCKED = 7
    PARKED = 8
    PAUSED = 130


class RelayError(Exception):
    """A known failure, shown without a traceback: the problem, then the remedy. Both are whole sentences."""

    def __init__(self, problem: str, code: Exit = Exit.USAGE, *, remedy: str = "") -> None:
        super().__init__(f"{problem} {remedy}" if remedy else problem)
        self.problem = problem
        self.remedy = remedy
        self.code = code


class Stop(Exception):
    """The end of a run, good or bad. Running the same command again resumes it."""

    def __init__(self, reason: str, code: Exit = Exit.OK) -> None:
        super().__init__(reason)
        self.reason = reason
        self.code = code
