"""What `pytest --benchmark-json` writes: each test's median time."""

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

UNIT = "us"


def read(output: SuiteOutput) -> Iterator[NamedNumber]:
    for one in output.objects("benchmarks"):
        if "name" in one and isinstance(stats := one.get("stats"), dict):
            name = str(one["name"])
            yield NamedNumber(
                name, 1e6 * number(stats.get("median"), name), str(one.get("fullname")).removesuffix(f"::{name}")
            )


def recognise(command: str, manifests: str) -> SuiteCommand | None:
    is_pytest_on_benchmarks = re.search(r"(^|[\s/])py\.?test\s.*bench", last_command(command))
    is_bare_pytest = re.search(r"(^|[\s/])py\.?test(\s|$)", last_command(command)) and "pytest-benchmark" in manifests
    return (
        with_results_file(command, "--benchmark-json", "pytest-benchmark")
        if is_pytest_on_benchmarks or is_bare_pytest
        else None
    )
