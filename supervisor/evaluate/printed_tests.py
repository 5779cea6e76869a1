"""What a test runner's own output says: whether it reached its end and, for some runners, how each test went."""

import re
from collections.abc import Iterator
from typing import Literal

from relay.supervisor.text import plain

Outcome = Literal["pass", "fail", "skip", "fault"]
"""A fault is no test, but an entry for a hook that failed or for code that did not build or load."""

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
_GO = re.compile(
    r"""---\ (PASS|FAIL|SKIP):\ (\S+)\ \(                  # It follows at once on what the test printed.
      | ^(?:ok\ \ |FAIL)\t(\S+)(\ \[\w+\ failed\])?
    """,
    re.VERBOSE | re.MULTILINE,
)
_TAP = re.compile(
    r"""^\#\ (?!Subtest)(?P<comment>.*)
      | ^[ \t]*(?P<failed>not\ )?ok\ \d+\b\ *(?P<dash>-\ *)?(?P<name>.*?)(?P<directive>\ ?\#\ (?i:skip|todo)\b.*)?$
    """,
    re.VERBOSE | re.MULTILINE,
)
_AVA_FAULT = re.compile(
    r"""No\ tests\ found\ in\ .+
      | .+\ exited\ (with\ a\ non-zero\ exit\ code:|due\ to)\ \w+
      | (.+\ \u203a\ )?(before|after)(Each)?(\.always)?\ hook(\ for\ .+)?
    """,
    re.VERBOSE,
)
_AVA_CRASH = re.compile(r"\n  ---\n    name: (?!AssertionError\n).+\n    message: (?!(>-\s+)?Exit(ing due|ed because))")
"""What follows an uncaught error. A test fails with an AssertionError, unless its whole file was cut short."""
_AVA_ASSERTION = "\n  ---\n    name: AssertionError\n"
_AVA_COUNTS = re.compile(r"^# tests (\d+)\n# pass (\d+)\n(?:# skip (\d+)\n)?# fail \d+$", re.MULTILINE)
_AVA_NOT_RUN = re.compile(r"^# (\d+) tests? remaining in ", re.MULTILINE)
_OUTCOMES: dict[str, Outcome] = {"ok": "pass", "PASS": "pass", "FAILED": "fail", "FAIL": "fail"}


def reaches_summary(output: str) -> bool:
    """Whether a known runner counted at least one test at its end. cargo does so for each program that it starts."""
    text = plain(output)
    started, ended = (len(re.findall(line, text)) for line in (r"(?m)^running \d+ tests?$", r"test result: "))
    return started <= ended and bool(_SUMMARY.search(text))


def listed(output: str) -> list[tuple[str, Outcome]]:
    """From `cargo test`, `go test -v` or TAP. Names can repeat."""
    text = plain(output)
    return [*((name, _OUTCOMES.get(word, "skip")) for name, word in _CARGO.findall(text)), *_go(text)] or [*_tap(text)]


def _go(text: str) -> Iterator[tuple[str, Outcome]]:
    """A package is named after its tests. With -v, one that is "ok" says PASS first, unless it exited early."""
    tests: list[tuple[str, Outcome]] = []
    start, is_verbose = 0, "=== RUN" in text
    for found in _GO.finditer(text):
        word, name, package, remark = found.groups()
        if not package:
            tests.append((name, _OUTCOMES.get(word, "skip")))
            continue
        yield from ((f"{package}::{test}", outcome) for test, outcome in tests)
        if remark:
            yield package, "fault"
        elif is_verbose and found[0].startswith("ok") and "PASS\n" not in text[start : found.start()]:
            yield f"{package} exited early", "fault"
        tests, start = [], found.end()
    yield from tests


def _tap(text: str) -> Iterator[tuple[str, Outcome]]:
    """tape lists assertions with no dash, and names their test in a comment above them. ava's comments are logs."""
    test, only_hooks_failed = "", _ava_counts_no_failed_test(text)
    for found in _TAP.finditer(text):
        if (name := found["name"]) is None:
            test = found["comment"].strip()
        elif found["directive"]:
            yield _within(test, found), "skip"
        elif not found["failed"]:
            yield _within(test, found), "pass"
        else:
            is_hook = only_hooks_failed and text.startswith(_AVA_ASSERTION, found.end())
            is_fault = is_hook or _AVA_FAULT.fullmatch(name) or _AVA_CRASH.match(text, found.end())
            yield _within(test, found), "fault" if is_fault else "fail"


def _ava_counts_no_failed_test(text: str) -> bool:
    """A hook with a title of its own is printed exactly as a test is. Only the counts leave it out."""
    others = [int(total) - int(passed) - int(skipped or 0) for total, passed, skipped in _AVA_COUNTS.findall(text)]
    return others == [sum(map(int, _AVA_NOT_RUN.findall(text)))]


def _within(test: str, line: re.Match[str]) -> str:
    return "::".join(filter(None, ("" if line["dash"] else test, line["name"])))
