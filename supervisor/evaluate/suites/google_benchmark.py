"""Google Benchmark's JSON: each benchmark's real time. One that reports an error or was skipped gives no result."""

import re
from collections.abc import Iterator

from relay.supervisor.evaluate import units
from relay.supervisor.evaluate.suites.base import (
    NamedNumber,
    SuiteCommand,
    SuiteOutput,
    last_command,
    number,
    with_results_file,
)

UNIT = "ns"


def read(output: SuiteOutput) -> Iterator[NamedNumber]:
    for one in output.objects("benchmarks"):
        # The median of the repetitions does not move their median, and may be all that is reported.
        is_a_time = "real_time" in one and one.get("aggregate_name", "median") == "median"
        if is_a_time and not (one.get("error_occurred") or one.get("skipped")):
            name = str(one.get("run_name") or one.get("name"))
            yield NamedNumber(
                name, units.convert(number(one["real_time"], name), str(one.get("time_unit", UNIT)), UNIT)
            )


def recognise(command: str, manifests: str) -> SuiteCommand | None:
    last = last_command(command)
    if re.search(r"--benchmark_(out_)?format=(csv|console)", last):
        return None
    if "--benchmark_format=json" in last and "--benchmark_out=" not in last:
        return SuiteCommand(command, "-")
    is_built_with_it = re.search(r"benchmark::benchmark|google/benchmark|-lbenchmark\b", manifests)
    is_a_binary = re.match(r"[\w./-]*/[\w-]*(?i:bench)[\w-]*(\s|$)", last)
    return (
        with_results_file(command, "--benchmark_out")
        if "--benchmark_" in last or (is_built_with_it and is_a_binary)
        else None
    )
