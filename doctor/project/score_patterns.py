"""A judge.pattern for a metric that prints more than a number."""

import re
from collections.abc import Iterator
from contextlib import suppress

from relay.supervisor.evaluate.scores import read_score

_NUMBER = "([0-9.]+)"
_FIRST_ROW = re.compile(r"^Name \(time in \w+\).*\n-+\n(\S+)", re.MULTILINE)
_LABEL = re.compile(r"(\D+?)\s*-?\d[\d.,]*\D*")


def suggest(output: str) -> str | None:
    """One that reads a score from this output."""
    for pattern in _candidates(output):
        with suppress(ValueError):
            read_score(output, "", pattern)
            return pattern
    return None


def _candidates(output: str) -> Iterator[str]:
    """For hyperfine, `go test -bench`, pytest-benchmark, and a last line with a label and one number."""
    yield rf"Time \(.*\): +{_NUMBER}"
    yield f"{_NUMBER} ns/op"
    if row := _FIRST_ROW.search(output):
        yield f"^{_literal(row[1])} +{_NUMBER}"
    last = output.strip().rpartition("\n")[2]
    if len(last) < 200 and (line := _LABEL.fullmatch(last)):
        yield f"{_literal(line[1].strip())} *(-?[0-9.]+)"


def _literal(text: str) -> str:
    return re.escape(text).replace("\\ ", " ")
