"""Several named results from one run of the metric. To read another tool's, write a module and list it here."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from statistics import geometric_mean

from relay.supervisor.errors import RelayError
from relay.supervisor.evaluate.results import Score
from relay.supervisor.evaluate.suites import criterion, go, google_benchmark, hyperfine, plain_json, pytest_benchmark
from relay.supervisor.evaluate.suites.base import SuiteCommand, SuiteFormat, SuiteOutput, by_name
from relay.supervisor.store.secrets import known_secrets
from relay.supervisor.store.user_files import read_text
from relay.supervisor.text import one_line, plain, redact, some

FORMATS: list[SuiteFormat] = [hyperfine, pytest_benchmark, google_benchmark, go, criterion, plain_json]

ON_STDOUT = "-"
MOST_RESULTS = 1000
_MOST_BYTES = 256 * 2**20
"""pytest-benchmark lists the time of every call."""
_PLAIN_FORM = 'Give a JSON object of names and numbers, such as {"load": 12.5, "save": 3.1}'


def remove_file(folder: Path, name: str) -> None:
    """Results that were there before the run prove nothing."""
    if name != ON_STDOUT and (folder / name).parent.resolve().is_relative_to(folder.resolve()):
        with suppress(OSError):
            (folder / name).unlink()


def read_file(folder: Path, name: str) -> Score:
    """Raises ValueError, worded to follow "the metric"."""
    if not (folder / name).resolve().is_relative_to(folder.resolve()) or not (folder / name).is_file():
        raise ValueError(f"did not write {name}, which judge.results names")
    try:
        return read(read_text(folder / name, _MOST_BYTES))
    except RelayError as error:
        raise ValueError(f"left results that cannot be read: {error.problem.replace(f'{folder}/', '')}") from None


def read(text: str) -> Score:
    """Raises ValueError, worded to follow "the metric"."""
    output, secrets = SuiteOutput(plain(text.replace("\r\n", "\n")).lstrip("\ufeff")), known_secrets()
    for tool in FORMATS:
        if found := by_name(tool.read(output)):
            break
    else:
        raise ValueError(f"left no results in a form that Relay knows. {_PLAIN_FORM}")
    if len(found) > MOST_RESULTS:
        raise ValueError(f"gave {len(found)} results, and the limit is {MOST_RESULTS}; have it run fewer benchmarks")
    results = {redact(name, secrets): value for name, value in found.items()}
    for name, value in results.items():
        if not 0 < value < 1e300:
            raise ValueError(
                f"gave {value:g} for {one_line(name, 60)}, and a geometric mean needs results above zero; "
                "make a number that can be zero or less a constraint"
            )
    return Score(value=mean(results.values()), unit=tool.UNIT, results=results)


def mean(results: Collection[float]) -> float:
    """Geometric, and without the last digits, in which logarithms leave 99.99999999999997 of 100."""
    return float(f"{geometric_mean(results):.12g}")


def restricted(names: Collection[str], score: Score) -> Score:
    """Of these results alone, so that a round gains nothing by adding a quick benchmark or dropping a slow one."""
    if score.value is None or not names or score.results.keys() == set(names):
        return score
    if missing := [one_line(name, 60) for name in names if name not in score.results]:
        return score.model_copy(update={"value": None, "problem": f"no longer gives {some(missing, 3)}"})
    results = {name: score.results[name] for name in names}
    return score.model_copy(update={"value": mean(results.values()), "results": results})


def one_result(name: str, score: Score) -> Score:
    if name not in score.results:
        return restricted([name], score)
    return Score(value=score.results[name], unit=score.unit, seconds=score.seconds)


def recognise(command: str, manifests: str) -> SuiteCommand | None:
    return next(filter(None, (tool.recognise(command, manifests) for tool in FORMATS)), None)
