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
    PAUSED = 130


class RelayError(Exception):
    """A known failure, shown without a traceback. The message names the problem, then the remedy."""

    def __init__(self, message: str, code: Exit = Exit.USAGE) -> None:
        super().__init__(message)
        self.code = code


class Stop(Exception):
    """The end of a run, good or bad. Running the same command again resumes it."""

    def __init__(self, reason: str, code: Exit = Exit.OK) -> None:
        super().__init__(reason)
        self.reason = reason
        self.code = code
