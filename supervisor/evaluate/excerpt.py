"""The part of a failed command's output that says why."""

import re

from relay.supervisor.process.runner import CommandResult
from relay.supervisor.text import plain

_FAILURE = re.compile(
    r"^\s*(not ok\b|(--- )?FAIL(ED|URE)?\b|ERROR\b|[✖✗✕●] |panic:|Traceback\b|\w*Error:|error(\[\w+\])?:)|\bFAILED$",
    re.MULTILINE,
)


def excerpt(done: CommandResult, limit: int) -> str:
    """Its end. Some runners end with the tests that passed, and then the first failure is put before that."""
    tail = done.tail(limit)
    if done.passed or done.timed_out or _is_telling(tail):
        return tail
    for text in map(plain, (done.stdout, done.stderr)):
        if found := _FAILURE.search(text):
            start = text[found.start() : found.start() + limit * 2 // 3].strip("\n")
            return f"{start}\n…\n{done.tail(limit // 3 - 3)}"
    return tail


def _is_telling(tail: str) -> bool:
    """Go ends with a bare FAIL, and with the name of the package."""
    return bool(_FAILURE.search(re.sub(r"(?m)^FAIL(\t.*)?$", "", plain(tail))))
