"""A JSON object of names and numbers."""

from collections.abc import Iterator

from relay.supervisor.evaluate.suites.base import NamedNumber, SuiteCommand, SuiteOutput, number

UNIT = ""


def read(output: SuiteOutput) -> Iterator[NamedNumber]:
    if any(isinstance(value, int | float) for value in output.data.values()):
        yield from (NamedNumber(name, number(value, name)) for name, value in output.data.items())


def recognise(command: str, manifests: str) -> SuiteCommand | None:
    """Nothing in a command tells that it writes this."""
    return None
