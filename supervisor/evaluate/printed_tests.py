"""What a test runner's own output says: whether it reached its end and, for some runners, how each test went."""

import re
from collections.abc import Iterator
from typing import Literal

from relay.supervisor.text import plain

Outcome = Literal["pass", "fail", "skip"]

_SUMMARY = re.compile(
    r"""^[= ]*(\d+\ \w+,\ )*[1-9]\d*\ (passed|failed|errors?)\b.*\ in\ \d   # pytest
      | ^Ran\ [1-9]\d*\ tests?\ (in|across)\                                 # unittest, bun
      | ^test\ result:\ \w+\.\ (?!0\ passed;\ 0\ failed)                     # cargo
      | ^\s*\d+\ passing\ \(                                                 # mocha
      | ^\s*Tests:?\s+[1-9]\d*\ (passed|failed|skipped|todo)                 # jest, vitest
      | ^[\#\u2139]\ tests\ [1-9]                                            # node, tape
      | ^\s*[1-9]\d*\ tests?\ (passed|failed)$                               # ava
      | ^[1-9]\d*\ (examples?|specs?),\ \d+\ failures?                       # rspec, jasmine
      | ^\d+%\ tests\ passed                                                 # ctest
    """,
    re.VERBOSE | re.MULTILINE,
)
_CARGO = re.compile(r"^test (.+?)(?: \(line \d+\))?(?: - [a-z ]+)? \.\.\. (ok|FAILED|ignored)\b", re.MULTILINE)
_GO = re.compile(r"^\s*--- (PASS|FAIL|SKIP): (\S+) \(", re.MULTILINE)
_TAP = re.compile(r"^\s*(not )?ok \d+\b[ -]*(.*?)(\s*# (?i:skip|todo)\b.*)?$")
_OUTCOMES: dict[str, Outcome] = {"ok": "pass", "PASS": "pass", "FAILED": "fail", "FAIL": "fail"}


def reaches_summary(output: str) -> bool:
    """Whether a known runner counted at least one test at its end. cargo does so for each program that it starts."""
    text = plain(output)
    started, ended = (len(re.findall(line, text)) for line in (r"(?m)^running \d+ tests?$", r"test result: "))
    return started <= ended and bool(_SUMMARY.search(text))


def listed(output: str) -> list[tuple[str, Outcome]]:
    """From `cargo test`, `go test -v` or TAP. Names can repeat."""
    text = plain(output)
    named = [*_CARGO.findall(text), *((name, word) for word, name in _GO.findall(text))]
    return [(name, _OUTCOMES.get(word, "skip")) for name, word in named] or list(_tap(text))


def _tap(text: str) -> Iterator[tuple[str, Outcome]]:
    """tape lists assertions, and names their test in a comment above them."""
    test = ""
    for line in text.splitlines():
        if line.startswith("# ") and not line.startswith("# Subtest"):
            test = line[2:].strip()
        elif found := _TAP.match(line):
            yield "::".join(filter(None, (test, found[2]))), "skip" if found[3] else "fail" if found[1] else "pass"
