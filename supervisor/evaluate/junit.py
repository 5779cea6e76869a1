"""Test results from a JUnit XML report or its like, under names that stay the same from one commit to the next."""

import glob
import json
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import Element, ParseError, iterparse

from pydantic import Field

from relay.supervisor.evaluate import printed_tests
from relay.supervisor.store.clone.settings_files import carried_variables
from relay.supervisor.store.model import Model
from relay.supervisor.store.secrets import known_secrets
from relay.supervisor.text import HIDDEN, redact

MAX_BYTES = 64 * 1024 * 1024
MAX_DEPTH = 100
PRINTED = "-"
"""In place of a report's path: the tests are read from what the check prints."""
Result = Literal["pass", "fail", "skip", "unrunnable"]

_BEST_FIRST = ("pass", "fail", "skip")
_NOT_PASSING = ("skip", "fail", None)
MADE_UP_NAME = re.compile(
    r"""\S*\.[cm]?[jt]sx?                                  # jest, vitest and node, for a file that did not load
      | /.*\.[cm]?[jt]sx?
      | (.*\ )?"(before|after)\ (all|each)"\ hook\b.*      # mocha
      | Uncaught\ error\ outside\ test\ suite
      | .*Test\ execution\ failure:\ could\ be\ caused.*   # jest
      | TestMain                                           # gotestsum, for a package that did not build or end well
    """,
    re.VERBOSE | re.DOTALL,
)
_MADE_UP_CLASSES = ("Test suite failed to run", "vitest unhandled errors")
_COULD_NOT_START = ("Unable to find executable", "Fixture dependency failed", "Required Files Missing")
GO_REPEAT = re.compile(r"(?<=[^ ])#\d\d+(?=/|$)")
REPEAT = re.compile(r" #\d+$")
_AVA_STEP = " \u203a "
_CHANGING = re.compile(
    r"""[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}
      | /(tmp|var/folders)/[\w./-]+
      | \d{4}-\d\d-\d\d([T\ _][\d:.]+)? | \d\d:\d\d:\d\d(\.\d+)?
      | \d*\.\d{5,}(e-\d+)?
      | (?<![a-z0-9])(0x)?(?=[a-f]*\d)[0-9a-f]{5,}(?![a-z0-9])
    """,
    re.VERBOSE | re.IGNORECASE,
)


class Todos(Model):
    """jest lists an `it.todo` like a test that passed in no time, and gives away only how many there are."""

    count: int
    among: list[str]


class JunitReport(Model):
    tests: dict[str, Result] = Field(default_factory=dict)
    faults: list[str] = Field(default_factory=list)
    """Entries that the runner made up for a failed hook, load or build. They are no tests, and go once mended."""
    todos: list[Todos] = Field(default_factory=list)
    """Every test that they name is a skip in `tests`, until `align` clears it."""


@dataclass
class _Case:
    name: str
    result: Result
    is_made_up: bool
    took_no_time: bool


def read(path: Path, clone: Path) -> JunitReport:
    """Raises ValueError, worded to follow the report's name."""
    if not path.is_file():
        raise ValueError("was not written")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"is larger than the limit of {MAX_BYTES // 2**20} MiB")
    with path.open("rb") as file:
        is_json = file.read(1) == b"{"
    return _report(_jest_suites(path, clone) if is_json else _suites(path, clone), clone)


def read_printed(output: str, clone: Path) -> JunitReport:
    """Raises ValueError, as `read` does."""
    listed = printed_tests.listed(output.replace(f"{clone}/", ""))
    if not listed:
        raise ValueError("is not in its output, which names no test as `cargo test`, `go test -v` or TAP would")
    cases = [
        _Case(GO_REPEAT.sub("", name), "fail" if said == "fault" else said, said == "fault", took_no_time=False)
        for name, said in listed
    ]
    return _report([(cases, 0)], clone)


def _report(suites: Iterable[tuple[list[_Case], int]], clone: Path) -> JunitReport:
    faults: list[str] = []
    tests: list[_Case] = []
    doubted: list[tuple[int, list[_Case]]] = []
    secrets = known_secrets(*carried_variables(clone))  # A test's parameters are part of its name.
    try:
        for cases, uncounted in suites:
            for case in cases:
                case.name = redact(case.name, secrets)
            groups = {name for case in cases for name in _describe_blocks(case.name)}
            real = []
            for case in cases:
                if case.is_made_up or (case.result == "fail" and case.name in groups):
                    faults += [case.name] if case.result == "fail" else []
                else:
                    real.append(case)
            tests += real
            if (count := uncounted - (len(cases) - len(real))) > 0:
                doubted.append((count, [case for case in real if case.result == "pass" and case.took_no_time]))
    except (ParseError, LookupError) as error:
        raise ValueError(f"is not valid XML ({error})") from None
    _number_repeats(tests)
    for _, cases in doubted:
        for case in cases:
            case.result = "skip"
    todos = [Todos(count=count, among=[case.name for case in cases]) for count, cases in doubted]
    return JunitReport(tests={case.name: case.result for case in tests}, faults=[*dict.fromkeys(faults)], todos=todos)


def align(report: JunitReport, earlier: JunitReport) -> dict[str, Result]:
    """The report's tests, under the names that the earlier one gave them."""
    known = earlier.tests
    renamed = _earlier_names(report.tests, known)
    tests = {renamed.get(name, name): result for name, result in report.tests.items()}
    has_new_todo = sum(todos.count for todos in report.todos) > sum(todos.count for todos in earlier.todos)
    for todos in report.todos:
        suspects = [renamed.get(name, name) for name in todos.among]
        # Suspicion falls on those that did not run before, then on the new and the failing, and last on all.
        for suspected in [_NOT_PASSING] if has_new_todo else [("skip",), _NOT_PASSING]:
            cleared = [name for name in suspects if known.get(name) not in suspected]
            if len(suspects) - len(cleared) >= todos.count:
                tests.update(dict.fromkeys(cleared, "pass"))
                break
    return tests


def numbered(tests: Iterable[tuple[str, Result]]) -> dict[str, Result]:
    """Under the names that a report would give them, where some share one."""
    cases = [_Case(name, result, is_made_up=False, took_no_time=False) for name, result in tests]
    _number_repeats(cases)
    return {case.name: case.result for case in cases}


def _earlier_names(tests: Mapping[str, Result], known: Mapping[str, Result]) -> dict[str, str]:
    """Pairs new names with gone ones that differ in what changes each run, or by an outer suite, best results first."""
    gone: dict[str, deque[str]] = defaultdict(deque)
    for name in sorted((name for name in known if name not in tests), key=lambda name: _rank(known[name])):
        if _CHANGING.search(name):
            gone[_shape(name)].append(name)
        gone[_shape(name.partition("::")[2].strip())].append(name)
    renamed: dict[str, str] = {}
    taken: set[str] = set()
    for name in sorted((name for name in tests if name not in known), key=lambda name: _rank(tests[name])):
        alike = gone[_shape(name)]
        while alike and alike[0] in taken:
            alike.popleft()
        if alike:
            renamed[name] = alike[0]
            taken.add(alike[0])
    for pair in (_paired_across_files, _paired_across_secrets):
        unpaired = [name for name in tests if name not in known and name not in renamed]
        renamed |= pair(unpaired, [name for name in known if name not in tests and name not in taken])
        taken.update(renamed.values())
    return renamed


def _paired_across_files(new: list[str], gone: list[str]) -> dict[str, str]:
    """ava opens a name with as much of its file's path as tells the files apart, so a new file can rename all."""
    by_title: dict[str, list[str]] = defaultdict(list)
    for name in gone:
        by_title[name.rpartition(_AVA_STEP)[2]].append(name)
    renamed: dict[str, str] = {}
    for name in new:
        alike = by_title[name.rpartition(_AVA_STEP)[2]]
        fitting = (one for one in alike if name.endswith(_AVA_STEP + one) or one.endswith(_AVA_STEP + name))
        if earlier := next(fitting, None):
            alike.remove(earlier)
            renamed[name] = earlier
    return renamed


def _paired_across_secrets(new: list[str], gone: list[str]) -> dict[str, str]:
    """What is hidden in a name depends on the variables that Relay was started with, and a verdict must not."""
    pairs = [(name, other) for name in new if HIDDEN in name for other in gone if _may_stand_for(name, other)]
    pairs += [(other, name) for name in gone if HIDDEN in name for other in new if _may_stand_for(name, other)]
    renamed: dict[str, str] = {}
    for name, earlier in pairs:
        if name not in renamed and earlier not in renamed.values():
            renamed[name] = earlier
    return renamed


def _may_stand_for(hidden: str, name: str) -> bool:
    return fnmatchcase(name, "*".join(map(glob.escape, hidden.split(HIDDEN))))


def _suites(path: Path, clone: Path) -> Iterator[tuple[list[_Case], int]]:
    """Each suite's own cases and, for jest, how many of them its count leaves out."""
    suites: list[str] = []
    levels: list[list[_Case]] = [[]]
    is_jest = False
    for event, element in iterparse(path, ("start", "end")):
        if element.tag == "testsuites" and event == "start":
            is_jest = element.get("name") == "jest tests"
        elif element.tag == "testsuite" and event == "start":
            suites.append(element.get("name", ""))
            levels.append([])
            if len(suites) > MAX_DEPTH:
                raise ValueError(f"nests its suites deeper than the limit of {MAX_DEPTH}")
        elif element.tag == "testsuite":
            suites.pop()
            cases, counted = levels.pop(), element.get("tests", "")
            yield cases, len(cases) - int(counted) if is_jest and counted.isdecimal() else 0
        elif element.tag == "testcase" and event == "end":
            # jest calls a suite after whichever `describe` comes first in its file.
            case, cases = _case(element, [] if is_jest else suites, clone), levels[-1]
            if cases and cases[-1].name == case.name and _message(element, "error").startswith("failed on teardown"):
                cases.pop()  # pytest lists a test twice when its teardown fails too.
            cases.append(case)
            element.clear()
    yield levels[0], 0


def _jest_suites(path: Path, clone: Path) -> list[tuple[list[_Case], int]]:
    """What `jest --json` writes. Unlike JUnit XML, it needs no further package."""
    results: dict[str, Result] = {"passed": "pass", "failed": "fail"}
    cases = []
    try:
        for file in json.loads(path.read_bytes())["testResults"]:
            name, tests = file["name"].replace(f"{clone}/", ""), file["assertionResults"]
            if not tests and file["status"] == "failed":
                cases.append(_Case(name, "fail", is_made_up=True, took_no_time=False))
            for test in tests:
                result = results.get(test["status"], "skip")
                cases.append(_Case(f"{name}::{test['fullName']}", result, is_made_up=False, took_no_time=False))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ValueError("is neither JUnit XML nor what `jest --json` writes") from None
    return [(cases, 0)]


def _case(element: Element, suites: list[str], clone: Path) -> _Case:
    title, group, result = element.get("name", "").strip(), element.get("classname", "").strip(), _result(element)
    is_made_up = (
        _message(element, "error") == "collection failure"
        or _message(element, "skipped") == "collection skipped"
        or (result == "fail" and (group in _MADE_UP_CLASSES or bool(MADE_UP_NAME.fullmatch(title))))
    )
    if group == title:  # It is the whole name already, and the suite is called after a build or a neighbour.
        suites = []
    if title.startswith(("Test", "Fuzz")):
        title = GO_REPEAT.sub("", title)
    parts = [*(suite for suite in suites if suite != "pytest"), group, title]
    name = "::".join(dict.fromkeys(filter(None, parts))).replace(f"{clone}/", "")
    return _Case(name, result, is_made_up, took_no_time=element.get("time") == "0")


def _result(case: Element) -> Result:
    if case.find("skipped[@type='todo']") is not None:  # node runs these, and lets them fail.
        return "skip"
    if case.find("failure") is not None or case.find("error") is not None or case.get("status") in ("fail", "failed"):
        return "fail"
    if _message(case, "skipped") in _COULD_NOT_START:  # ctest fails for these.
        return "fail"
    did_not_run = case.get("status") in ("disabled", "notrun", "skipped", "pending")
    return "skip" if did_not_run or case.find("skipped") is not None else "pass"


def _message(case: Element, tag: str) -> str:
    child = case.find(tag)
    return "" if child is None else child.get("message", "")


def _describe_blocks(name: str) -> Iterator[str]:
    """vitest lists a block whose hook failed as a test, under the name with which its tests' names begin."""
    return (name[: found.start()] for found in re.finditer(" > ", name[:1000]))


def _number_repeats(cases: list[_Case]) -> None:
    """By result and not by position, so that what counts among tests of one name is how many of them pass."""
    seen: dict[str, int] = defaultdict(int)
    for case in sorted(cases, key=lambda case: (_rank(case.result), case.took_no_time)):
        seen[case.name] += 1
        if seen[case.name] > 1:
            case.name = f"{case.name} #{seen[case.name]}"


def _rank(result: Result) -> int:
    return _BEST_FIRST.index(result)


def _shape(name: str) -> str:
    return _CHANGING.sub("\0", REPEAT.sub("", name))
