"""What criterion prints: the middle of each benchmark's `time: [low middle high]`."""

import re
from collections.abc import Iterator

from relay.supervisor.evaluate import units
from relay.supervisor.evaluate.suites.base import NamedNumber, SuiteCommand, SuiteOutput, last_command

UNIT = "ns"
_TIME = re.compile(r"time: +\[[\d.]+ \w*s (\d+(?:\.\d+)?) (\w*s) [\d.]+ \w*s\]")


def read(output: SuiteOutput) -> Iterator[NamedNumber]:
    above = ""
    for line in output.text.split("\n"):
        if time := _TIME.search(line):
            name = line[: time.start()].strip() or above  # A long name has a line to itself.
            yield NamedNumber(name, units.convert(float(time[1]), time[2], UNIT))
        above = line.strip()


def recognise(command: str, manifests: str) -> SuiteCommand | None:
    is_cargo_bench = re.search(r"\bcargo( \+\S+)? bench\b[^|>]*$", last_command(command))
    return SuiteCommand(command, "-") if is_cargo_bench and "criterion" in manifests else None
