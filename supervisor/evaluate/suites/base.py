"""What a reader of a benchmark tool's results is given, and what it answers."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Any, NamedTuple, Protocol

from relay.supervisor.text import one_line

RESULTS_FILE = ".relay-results.json"
"""Where `relay init` has a tool write."""


@dataclass
class SuiteOutput:
    text: str

    @cached_property
    def data(self) -> dict[str, Any]:
        """The last JSON object that opens a line, or an empty one. Other output may stand around it."""
        found: dict[str, Any] = {}
        end = 0
        for opening in re.finditer(r"^\{", text := self.text.lstrip(), re.MULTILINE):
            with suppress(ValueError, RecursionError):
                if opening.start() >= end:
                    found, end = json.JSONDecoder().raw_decode(text, opening.start())
        return found

    def objects(self, key: str) -> list[dict[str, Any]]:
        listed = self.data.get(key)
        return [one for one in listed if isinstance(one, dict)] if isinstance(listed, list) else []


class NamedNumber(NamedTuple):
    name: str
    value: float
    home: str = ""
    """Its file or package. It becomes part of the name only where two results have the same."""


@dataclass(frozen=True)
class SuiteCommand:
    """A command of the tool's, made to leave its results where Relay reads them."""

    command: str
    results: str
    python_package: str = ""
    """What `setup` must install for it."""


class SuiteFormat(Protocol):
    """A module in this folder."""

    UNIT: str

    def read(self, output: SuiteOutput) -> Iterable[NamedNumber]:
        """Nothing for another tool's output."""

    def recognise(self, command: str, manifests: str) -> SuiteCommand | None:
        """For `relay init`. `manifests` is the text of the project's build files."""


def number(value: object, name: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or abs(value) > 1e300:
        raise ValueError(
            f"gave {one_line(json.dumps(value), 40)} for {one_line(str(name), 60)}, which is no usable number"
        )
    return float(value)


def by_name(numbers: Iterable[NamedNumber]) -> dict[str, float]:
    """The median, where one benchmark is repeated."""
    repeats = defaultdict(list)
    for name, value, home in numbers:
        repeats[name, home].append(value)
    homes = Counter(name for name, _ in repeats)
    return {f"{home}:{name}" if homes[name] > 1 else name: median(values) for (name, home), values in repeats.items()}


def with_results_file(command: str, flag: str, python_package: str = "") -> SuiteCommand | None:
    """The file that the command already gives to `flag`, or one that is added. None where neither is certain."""
    if re.search(r"(?<![\w-])cd\s", command) or "|" in last_command(command):
        return None
    if given := re.search(rf"""{flag}[= ]+['"]?([^\s'";&|]+)""", command):
        is_in_project = re.fullmatch(r"(\./)?\.?\w[\w.-]*(/\w[\w.-]*)*", given[1])
        return SuiteCommand(command, given[1], python_package) if is_in_project else None
    if re.search(r"#|\s--\s", last_command(command)):
        return None
    return SuiteCommand(f"{command} {flag}={RESULTS_FILE}", RESULTS_FILE, python_package)


def last_command(command: str) -> str:
    """Of several that `&&` or `;` joins, without what is in quotes. Only that one can be given another flag."""
    return re.split(r"&&|[;\n]", re.sub(r"""'[^']*'|"[^"]*\"""", "''", command.strip()))[-1].strip()
