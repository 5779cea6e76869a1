"""What `hyperfine --export-json` writes: each command's median time."""

import re
from collections.abc import Iterator

from relay.supervisor.evaluate.suites.base import (
    NamedNumber,
    SuiteCommand,
    SuiteOutput,
    last_command,
    number,
    with_results_file,
)

UNIT = "ms"


def read(output: SuiteOutput) -> Iterator[NamedNumber]:
    for one in output.objects("results"):
        if "command" in one and "median" in one:
            yield NamedNumber(
                str(one["command"]), 1e3 * number(one["median"], one["command"]), str(one.get("parameters", ""))
            )


def recognise(command: str, manifests: str) -> SuiteCommand | None:
    is_hyperfine = re.search(r"(^|[\s/])hyperfine\s", last_command(command))
    return with_results_file(command, "--export-json") if is_hyperfine else None
