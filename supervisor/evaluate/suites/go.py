"""The lines of `go test -bench`: each benchmark's ns/op."""

import re
from collections.abc import Iterator

from relay.supervisor.evaluate.suites.base import NamedNumber, SuiteCommand, SuiteOutput, last_command

UNIT = "ns"
_TIME = re.compile(r"(?:^|\s)\d+\s+(\d+(?:\.\d+)?) ns/op")


def read(output: SuiteOutput) -> Iterator[NamedNumber]:
    found, package, name = [], "", ""
    for line in output.text.split("\n"):
        if line.startswith("pkg: "):
            package = line.removeprefix("pkg: ").strip()
        elif line.startswith("Benchmark"):
            name = line.split()[0]
        # What a benchmark prints comes between its name and its time.
        if name and (time := _TIME.search(line)):
            found.append(NamedNumber(name, float(time[1]), package))
    # Every name ends with the number of cores, which may differ on another machine.
    cores = re.search(r"-\d+$", found[0].name) if found else None
    suffix = cores[0] if cores and all(one.name.endswith(cores[0]) for one in found) else ""
    yield from (one._replace(name=one.name.removesuffix(suffix)) for one in found)


def recognise(command: str, manifests: str) -> SuiteCommand | None:
    is_go = re.search(r"\bgo test\b[^|>]*\s--?bench[= ][^|>]*$", last_command(command))
    return SuiteCommand(command, "-") if is_go and " -json" not in command else None
