"""What belongs under `protect`: the benchmark, the data and helpers that only it uses, and the tests."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from relay.hooks.patterns import EXISTING, matches
from relay.supervisor.config.models import Config
from relay.supervisor.init.sources import NamedPath, Sources, is_code
from relay.supervisor.store.git import Git

_TEST_FOLDERS = ("test", "tests", "__tests__", "spec", "e2e", "testdata", "__snapshots__")
_TEST_FILES = ("test_*.py", "*_test.py", "*_test.go", "*.test.*", "*.spec.*", "*_spec.rb", "*Test.java", "*_test.c*")
_LONE_TEST = re.compile(r"tests?\.\w+|conftest\.py|(test[-_]\w+|run[-_]?tests?)\.\w+")
_BENCH_FOLDER = re.compile(r"_*(bench(es|marks?)?|perf)_*", re.IGNORECASE)
_BENCH_NAME = re.compile(r"bench|workload|fixture|corpus|(^|[\W_])perf([\W_]|$)", re.IGNORECASE)
# A library's own module may have one of these names too.
_JUDGE_NAME = re.compile(r"eval|scor|metric|measur|timing|profil|speed|grade|harness|check|verif|test", re.IGNORECASE)
_DATA_NAME = re.compile(r"(^|[/_-])(data(sets?)?|samples?|inputs?|golden|expected|val|valid)([/_.-]|$)", re.IGNORECASE)
_PROGRAM_NAME = re.compile(r"train|fine_?tune|^(_*main_*|app|cli|index|model|server|solve|solver|solution)$")
_SETTINGS_NAME = re.compile(
    r"config|param|setting|prompt|weight|\.(ya?ml|toml|ini|cfg|lock)$|^package.*\.json$|^requirements"
)
_COUNTS_TESTS = re.compile(r"--cov\b|\b(coverage|c8|nyc|tarpaulin|llvm-cov|mutmut|stryker)\b|-cover\b")
_RUNS_TESTS = re.compile(r"\b(pytest|unittest|vitest|jest|mocha|tox|nox)\b|\stest(\s|$)")
_DOCUMENT = re.compile(r"readme|licen[cs]e|change(log|s)|contributing", re.IGNORECASE)
_MOST_NAMED = 8
_MOST_FOLLOWED = 200


@dataclass
class Protection:
    """Files, folders and globs, as `protect` takes them."""

    benchmark: list[str] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    under_study: list[str] = field(default_factory=list)
    """Scripts that print the score and are also what a round is to improve."""

    @property
    def patterns(self) -> list[str]:
        every = list(dict.fromkeys([*self.benchmark, *self.tests]))
        return [one for one in every if not any(other != one and covers(other, one) for other in every)]


def covers(pattern: str, other: str) -> bool:
    """Whether the other pattern adds nothing to the first."""
    is_weaker = pattern.startswith(EXISTING) and not other.startswith(EXISTING)
    return matches(other.removeprefix(EXISTING), pattern) and not is_weaker


def in_working_tree(git: Git, config: Config) -> Protection:
    """A benchmark that was written a moment ago counts, although it is not committed yet."""
    files = git.paths(
        "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", ":!gauntlet", ":!relay.json"
    )
    return find(Sources(git, files), config)


def find(sources: Sources, config: Config) -> Protection:
    """Tests are left free where writing them is part of the work: in a backlog, for a panel, or to raise coverage."""
    judge, start = config.judge, config.directory or ""
    commands = [judge.command or "", *judge.same, *(one.command for one in judge.constraints if not one.hidden)]
    search = _BenchmarkSearch(sources, start)
    search.follow([one for command in commands for one in sources.named_by(command, start)])
    found = Protection(search.patterns(), under_study=search.under_study)
    if _COUNTS_TESTS.search(judge.command or ""):
        found.benchmark = [path for path in found.benchmark if not _is_test(path)]
    elif judge.kind in ("metric", "checks"):
        # A new test could earn the win itself where the checks decide, or where a test runner gives the score.
        is_open = judge.kind == "metric" and not _RUNS_TESTS.search(judge.command or "")
        tests = [one if one in sources.files or not is_open else EXISTING + one for one in _tests(sources, start)]
        scripts = [path for path in _check_scripts(sources, config) if not any(matches(path, one) for one in tests)]
        found.tests = list(dict.fromkeys([*tests, *scripts]))
        found.tests = [one for one in found.tests if not any(matches(path, one) for path in found.under_study)]
    return found


class _BenchmarkSearch:
    """It walks outward from a command, and stops at the code that is being measured."""

    def __init__(self, sources: Sources, start: str) -> None:
        self._sources = sources
        self._start = start
        self._found: list[str] = []
        self._unclear: list[str] = []
        """Only the benchmark uses these. If it measures nothing else, they are what it measures."""
        self._measures_other_code = False
        self.under_study: list[str] = []

    def follow(self, named: Sequence[NamedPath]) -> None:
        runs_others = sum(one.role in ("script", "suite") for one in named) > 1
        self._measures_other_code = any(one.role == "suite" for one in named)
        for one in named:
            is_wrapper = one.role == "script" and one.path.endswith("sh") and runs_others
            if one.role == "suite" and not (_bench_folder(one.path) or _is_test(one.path)):
                # pytest may be pointed at a package that holds the code as well as its benchmarks.
                collected = sorted(filter(_is_test_file, self._sources.under(one.path)))
                self._found += collected if self._is_in_a_package(f"{one.path}/") else [one.path]
            elif one.role in ("recipe", "suite") or is_wrapper or (one.role == "script" and self._measures(one.path)):
                self._found.append(one.path)
            elif one.role == "script":
                self.under_study.append(one.path)
        for path in (one.path for one in named if one.role == "argument"):
            self._weigh(path, may_be_a_helper=not is_code(path) and any(one.role == "script" for one in named))
        for path in (used for script in self.under_study for used in self._sources.used_by(script, self._start)):
            self._weigh(path, may_be_a_helper=False)
        followed: set[str] = set()
        while (due := [one for one in self._files() if one not in followed]) and len(followed) < _MOST_FOLLOWED:
            followed.update(due)
            for path in dict.fromkeys(used for one in due for used in self._used_by(one, named)):
                self._weigh(path, may_be_a_helper=True)

    def patterns(self) -> list[str]:
        paths = [*self._found, *(self._unclear if self._measures_other_code or self.under_study else ())]
        return list(dict.fromkeys(map(self._pattern, paths)))

    def _used_by(self, path: str, named: Sequence[NamedPath]) -> list[str]:
        """A benchmark may take the README as its input. A helper that it borrows from the tests only mentions it."""
        is_borrowed = _is_test(path) and not _bench_folder(path) and all(path != one.path for one in named)
        return [
            used for used in self._sources.used_by(path, self._start) if not (is_borrowed and _DOCUMENT.match(used))
        ]

    def _pattern(self, path: str) -> str:
        """A folder of benchmarks is protected whole."""
        folder = _bench_folder(path)
        if folder and not any(matches(script, folder) for script in self.under_study):
            path = folder
        return f"{path}/" if path in self._sources.folders else path

    def _files(self) -> list[str]:
        """Those to read. What a whole folder of tests uses is the product, and not the benchmark's."""
        tests = {path for path in self._sources.folders if _is_test(path) and not _bench_folder(path)}
        paths = [path for path in (*self._found, *self._unclear) if path not in tests]
        return [file for path in paths for file in sorted(self._sources.under(path)) or [path] if is_code(file)]

    def _measures(self, script: str) -> bool:
        """Whether a script that the metric runs is a benchmark, as opposed to the program under study."""
        name = PurePosixPath(script).stem
        if _BENCH_NAME.search(name):
            return True
        if _PROGRAM_NAME.search(name) and not (_bench_folder(script) and "train" not in name):
            return False
        if _bench_folder(script) or _is_test(script):
            return True
        if self._sources.users_of(script, self._start):
            return False
        drives_other_code = any(map(is_code, self._sources.used_by(script, self._start)))
        return bool(_JUDGE_NAME.search(name)) or (drives_other_code and not self._is_in_a_package(script))

    def _weigh(self, path: str, *, may_be_a_helper: bool) -> None:
        if path in (*self._found, *self._unclear, *self.under_study):
            return
        name, holds_code = posixpath.basename(path), any(map(is_code, [path, *self._sources.under(path)]))
        if _bench_folder(path) or _is_test(path):
            self._found.append(path)
            return
        if not holds_code and _SETTINGS_NAME.search(name):
            return
        ours = (*self._found, *self._unclear, *self.under_study)
        others = [
            one for one in self._sources.users_of(path, self._start) if one not in ours and not _bench_folder(one)
        ]
        is_shared = any(not _is_test(one) for one in others)
        is_workload = _BENCH_NAME.search(name) and not any(map(self._is_in_a_package, others))
        if is_workload or (not is_shared and not holds_code and _DATA_NAME.search(path)):
            self._found.append(path)
        elif not holds_code:
            self._unclear += [path] if may_be_a_helper and not is_shared else []
        elif others or path in self._sources.folders or self._is_in_a_package(path):
            self._measures_other_code = True
        elif may_be_a_helper and not _PROGRAM_NAME.search(PurePosixPath(path).stem):
            self._unclear.append(path)
        elif self.under_study and re.match("eval|scor|grade", name):
            self._found.append(path)
        else:
            self._measures_other_code = True

    def _is_in_a_package(self, path: str) -> bool:
        place = posixpath.dirname(path)
        return f"{place}/__init__.py" in self._sources.files or not {"src", "lib"}.isdisjoint(place.split("/"))


def _bench_folder(path: str) -> str | None:
    parts = path.split("/")
    return next(("/".join(parts[:end]) for end, part in enumerate(parts, 1) if _BENCH_FOLDER.fullmatch(part)), None)


def _is_test(path: str) -> bool:
    return _is_test_file(path) or any(part in _TEST_FOLDERS for part in path.split("/"))


def _is_test_file(path: str) -> bool:
    name = posixpath.basename(path)
    return is_code(name) and bool(_LONE_TEST.fullmatch(name) or any(matches(name, glob) for glob in _TEST_FILES))


def _tests(sources: Sources, start: str) -> Iterator[str]:
    """Their folders, and then those that lie beside the code: by name if they are few."""
    inside = sorted(sources.under(start) if start else sources.files)
    folders = dict.fromkeys(filter(None, (_test_folder(sources, path, start) for path in inside)))
    yield from (f"{folder}/" for folder in folders)
    loose = [path for path in inside if _is_test_file(path) and not any(matches(path, one) for one in folders)]
    for glob in _TEST_FILES if len(loose) > _MOST_NAMED else ():
        if rest := [path for path in loose if matches(path, glob)]:
            yield f"{start}/**/{glob}" if start else glob
            loose = [path for path in loose if path not in rest]
    yield from loose


def _test_folder(sources: Sources, path: str, start: str) -> str | None:
    """A Python package's own `test` is part of the product unless it holds tests, and so is a `spec` without code."""
    for folder in reversed(PurePosixPath(path).parents):
        if folder.name in _TEST_FOLDERS and str(folder).startswith(start) and str(folder) != start:
            is_packaged = f"{folder.parent}/__init__.py" in sources.files
            if _is_test_file(path) or not (is_packaged or (folder.name == "spec" and not is_code(path))):
                return str(folder)
    return None


def _check_scripts(sources: Sources, config: Config) -> Iterator[str]:
    for check in config.checks:
        for one in sources.named_by(check.command, config.directory or ""):
            if one.role == "recipe" or (one.role == "script" and re.search("test|check|verif", one.path)):
                yield one.path
