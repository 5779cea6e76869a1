"""Test results from a JUnit XML report."""

import re
from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import Element, ParseError, iterparse

MAX_BYTES = 64 * 1024 * 1024
Result = Literal["pass", "fail", "skip", "unrunnable"]
_SOURCE_FILE = re.compile(r".*\.[cm]?[jt]sx?")


def read_report(path: Path, clone: Path) -> dict[str, Result]:
    """Raises ValueError, worded to follow the report's name."""
    if not path.is_file():
        raise ValueError("was not written")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"is larger than the limit of {MAX_BYTES // 2**20} MiB")
    results: dict[str, Result] = {}
    repeats: dict[str, int] = {}
    suites: list[str] = []
    try:
        for event, element in iterparse(path, ("start", "end")):
            if element.tag == "testsuite":
                suites = [*suites, element.get("name", "")] if event == "start" else suites[:-1]
            elif element.tag == "testcase" and event == "end":
                if not _is_load_failure(element):
                    parts = [*(suite for suite in suites if suite != "pytest"), element.get("classname", "")]
                    name = "::".join(dict.fromkeys(filter(None, [*parts, element.get("name", "")])))
                    name = name.replace(f"{clone}/", "")
                    repeats[name] = repeats.get(name, 0) + 1
                    results[name if repeats[name] == 1 else f"{name} #{repeats[name]}"] = _result(element)
                element.clear()
    except (ParseError, LookupError) as error:
        raise ValueError(f"is not valid XML ({error})") from None
    return results


def _result(case: Element) -> Result:
    if case.find("failure") is not None or case.find("error") is not None:
        return "fail"
    return "skip" if case.find("skipped") is not None else "pass"


def _is_load_failure(case: Element) -> bool:
    """Runners list a file that cannot be loaded as a test. It goes once the file loads, and has not vanished."""
    error = case.find("error")
    if error is not None and error.get("message") == "collection failure":
        return True
    return _result(case) == "fail" and bool(_SOURCE_FILE.fullmatch(case.get("name", "")))
