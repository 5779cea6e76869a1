"""A project's test and set-up commands, guessed from the files that a clean clone of it holds."""

import re
import shlex
import shutil
import subprocess
import tomllib
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from relay.supervisor.errors import RelayError
from relay.supervisor.evaluate.junit import PRINTED
from relay.supervisor.harness.fields import items, obj, string
from relay.supervisor.store.user_files import read_json, read_text

_PYTEST_SETTINGS = ("pyproject.toml", "pytest.ini", "tox.ini", "setup.cfg")
FILES_READ = (*_PYTEST_SETTINGS, "package.json", "pnpm-workspace.yaml", "GNUmakefile", "makefile", "Makefile")
"""Of any other file, only the name matters."""
_LOCKS = ("uv.lock", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", ".yarnrc.yml")
_PYTHON_TEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests)\.py$")
_PYTHON_PROJECT = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "pytest.ini")
_REQUIREMENTS = re.compile(r"requirements([-_/](dev|tests?))?\.txt|(dev|tests?)[-_]requirements\.txt")
_WRAPPERS = re.compile(r"^(?:(?:nyc|c8|cross-env|npx)(?: +-\S+)* +|\w+=\S* +)+")
_TEST_GROUPS = ("test", "tests", "testing", "dev")
_TOOL = re.compile(
    r"(build|twine|wheel|setuptools|pip|hatch|flit|poetry|bump\w*|tox|nox|pre[-_]commit|ruff|black|isort|flake8|pylint"
    r"|mypy|pyright|types|sphinx|mkdocs)\b",
    re.IGNORECASE,
)
_ADDOPTS = re.compile(r"^addopts *[=:](.*(?:\n[ \t\"'-].*)*)", re.MULTILINE)
_PLUGIN_OPTIONS = {
    "pytest-cov": r"--(no-)?cov\b",
    "pytest-xdist": r"-n ?(\d|auto|logical)|-n[=\"']|--numprocesses|--dist\b",
    "pytest-timeout": r"--timeout\b",
    "pytest-benchmark": r"--benchmark-",
    "pytest-asyncio": r"--asyncio-mode",
}
_BENCHMARK_GROUPS = ("bench", "benchmark", "benchmarks")
# The environment lies in the clone, because the user's own may import the user's tree instead.
_NEW_ENVIRONMENT = "python3 -m venv .venv"


@dataclass(frozen=True)
class Suggestion:
    check: str | None
    junit: str | None = None
    setup: str | None = None
    stack: str = field(default="", compare=False)


def setup_of(found: Iterable[Suggestion]) -> str | None:
    return " && ".join(guess.setup for guess in found if guess.setup) or None


@dataclass(frozen=True)
class _Project:
    root: Path
    files: frozenset[str]

    def text(self, name: str) -> str:
        with suppress(RelayError):
            return read_text(self.root / name) if name in self.files else ""
        return ""


def commands(root: Path, directory: str | None, tracked: Collection[str]) -> list[Suggestion]:
    """As they are typed in that directory."""
    if not directory:
        return suggest(root, tracked)
    inside = [path.removeprefix(f"{directory}/") for path in tracked if path.startswith(f"{directory}/")]
    if _is_workspace(root) and not any(name in inside for name in _LOCKS):
        inside += [name for name in _LOCKS if name in tracked]
    found = suggest(root / directory, inside)
    return [
        replace(one, check=one.check and one.check.replace("cargo test --workspace", "cargo test")) for one in found
    ]


def _is_workspace(root: Path) -> bool:
    """Its packages then share the lock file at the root."""
    marks = {"pnpm-workspace.yaml": b"", "package.json": b'"workspaces"', "pyproject.toml": b"[tool.uv.workspace]"}
    return any((root / name).is_file() and mark in (root / name).read_bytes() for name, mark in marks.items())


def suggest(root: Path, tracked: Iterable[str]) -> list[Suggestion]:
    """One for each language found. A Makefile's test target is used only where no language has tests."""
    project = _Project(root, frozenset(tracked))
    languages = {"python": _python, "node": _node, "rust": _rust, "go": _go}
    found = [replace(guess, stack=name) for name, language in languages.items() if (guess := language(project))]
    if not any(guess.check for guess in found):
        makefile = "".join(project.text(name) for name in ("GNUmakefile", "makefile", "Makefile"))
        targets = [target for target in ("test", "check") if re.search(rf"^{target} *:(?!=)", makefile, re.MULTILINE)]
        found += [Suggestion(f"make {target}", stack="make") for target in targets[:1]]
    return found


def _python(project: _Project) -> Suggestion | None:
    has_tests = any(_PYTHON_TEST.search(name) for name in project.files)
    is_foreign = not project.files.isdisjoint(("package.json", "Cargo.toml", "go.mod"))
    if not has_tests or (is_foreign and project.files.isdisjoint(_PYTHON_PROJECT)):
        return None
    setup, python = _python_environment(project)
    if any(name.startswith("src/") and name.endswith(".py") for name in project.files):
        python = f"PYTHONPATH=src {python}"
    report = ".relay-pytest.xml"
    return Suggestion(f"{python} -m pytest -q --continue-on-collection-errors --junitxml={report}", report, setup)


def _python_environment(project: _Project) -> tuple[str | None, str]:
    """The set-up command, and the Python that it leaves ready."""
    if "uv.lock" in project.files:
        return "uv sync --frozen --all-extras", "uv run --frozen --with pytest python"
    if "poetry.lock" in project.files:
        install = ". .venv/bin/activate && poetry install --no-interaction && python -m pip install -q pytest"
        return f"{_NEW_ENVIRONMENT} && {install}", ".venv/bin/python"
    wanted = _pip_arguments(project)
    if not wanted and _answer("python3", "-c", "import pytest") is not None:
        return None, "python3"
    wanted += [name for name in ("pytest", *_pytest_plugins(project)) if name not in wanted]
    return f"{_NEW_ENVIRONMENT} && .venv/bin/pip install -q {shlex.join(wanted)}", ".venv/bin/python"


def _pytest_plugins(project: _Project) -> list[str]:
    """Those whose options the project adds to every run, so that pytest does not start without them."""
    added = "\n".join(found for name in _PYTEST_SETTINGS for found in _ADDOPTS.findall(project.text(name)))
    options = re.sub(r"#.*", "", added)
    return [name for name, option in _PLUGIN_OPTIONS.items() if re.search(rf"(?<![\w-])(?:{option})", options)]


def python_of(setup: str | None) -> str | None:
    """The Python that one of the set-up commands suggested here leaves ready."""
    if _NEW_ENVIRONMENT in (setup or ""):
        return ".venv/bin/python"
    return "uv run --frozen python" if "uv sync" in (setup or "") else None


def python_with(
    package: str, imported: Iterable[str], root: Path, tracked: Iterable[str], setup: str | None
) -> tuple[str | None, str]:
    """`setup`, extended to install the project, this package and the extras named in `imported`, and its Python."""
    project = _Project(root, frozenset(tracked))
    if "uv.lock" in project.files:
        return setup, f"uv run --frozen --all-extras --with {package} python"
    wanted = [*_pip_arguments(project, (*_BENCHMARK_GROUPS, *sorted(imported))), package]
    steps = [setup] if setup else []
    steps += [] if _NEW_ENVIRONMENT in (setup or "") else [_NEW_ENVIRONMENT]
    install = f".venv/bin/pip install -q {shlex.join(wanted)}"
    return " && ".join(steps if install in (setup or "") else [*steps, install]), ".venv/bin/python"


def _pip_arguments(project: _Project, wanted_groups: tuple[str, ...] = _TEST_GROUPS) -> list[str]:
    declared: dict[str, Any] = {}
    with suppress(ValueError, RecursionError):
        declared = tomllib.loads(project.text("pyproject.toml"))
    wanted = [word for name in sorted(filter(_REQUIREMENTS.fullmatch, project.files)) for word in ("-r", name)]
    if "project" in declared or "build-system" in declared or "setup.py" in project.files:
        offered = obj(obj(declared.get("project")).get("optional-dependencies"))
        extras = ",".join(_useful(wanted_groups, offered))
        wanted += ["-e", f".[{extras}]" if extras else "."]
    groups = obj(declared.get("dependency-groups"))
    return wanted + [entry for name in _useful(wanted_groups, groups) for entry in items(groups[name]) if string(entry)]


def _useful(wanted: Iterable[str], offered: Mapping[str, Any]) -> list[str]:
    """`dev` is left out when it holds only tools that no test needs."""
    has_only_tools = all(_TOOL.match(string(entry)) for entry in items(offered.get("dev")))
    return [name for name in wanted if name in offered and not (name == "dev" and has_only_tools)]


def _node(project: _Project) -> Suggestion | None:
    if "package.json" not in project.files:
        return None
    package: dict[str, Any] = {}
    with suppress(RelayError):
        package = obj(read_json(project.root / "package.json"))
    needs = obj(package.get("dependencies")) | obj(package.get("devDependencies"))
    manager, install = _node_manager(project)
    setup = install if needs or package.get("workspaces") or "pnpm-workspace.yaml" in project.files else None
    script = string(obj(package.get("scripts")).get("test")).strip()
    if not script or "no test specified" in script:
        return Suggestion(None, setup=setup)
    report = ".relay-node.xml"
    test = "npm test --" if manager == "npm" else f"{manager} run test"
    # Arguments reach only the last command of a script that has several.
    last = _WRAPPERS.sub("", script.rpartition("&&")[2].strip())
    runner = "" if re.search(r"[;&|<>]", last) else last.partition(" ")[0]
    if runner == "vitest":
        return Suggestion(*_vitest(test, script, report), setup)
    if runner in ("mocha", "_mocha"):
        own_reporter = r"\s(-R|-O|--reporter(-options?)?)[= ]+\S+"
        if re.search(own_reporter, last):  # It has one reporter at a time, so the script's own gives way.
            plain = script.removesuffix(last) + re.sub(own_reporter, "", last)
            test = f"node_modules/.bin/{plain}" if script == last else f'PATH="$PWD/node_modules/.bin:$PATH"; {plain}'
        return Suggestion(f"{test} --reporter xunit --reporter-option output={report}", report, setup)
    if runner == "jest" and "jest-junit" in needs:
        reporters = "".join(f" --reporters={name}" for name in ("default", "jest-junit") if name not in _values(script))
        return Suggestion(f"JEST_JUNIT_OUTPUT_FILE={report} {test}{reporters}".removesuffix(" --"), report, setup)
    if runner == "jest" and "--outputFile" not in script:
        return Suggestion(f"{test} --json --outputFile=.relay-jest.json", ".relay-jest.json", setup)
    if runner == "ava":
        return Suggestion(f"{test} --tap", PRINTED, setup)
    scripts = [f"{name} {string(one)}" for name, one in obj(package.get("scripts")).items()]
    if "tape" in needs and not any("|" in one and re.search(r"^test|\btape\b", one) for one in scripts):
        return Suggestion(f"{manager} test", PRINTED, setup)
    is_node_test = runner == "node" and script == last and "--test" in script.split()
    if is_node_test and "--test-reporter" not in script and _node_writes_junit():
        # Node takes its own options only before the file names, so they cannot be passed through the script.
        pairs = (("spec", "stdout"), ("junit", report))
        options = " ".join(f"--test-reporter={name} --test-reporter-destination={place}" for name, place in pairs)
        return Suggestion(f"node {options}{script.removeprefix('node')}", report, setup)
    return Suggestion(f"{manager} test", setup=setup)


def _vitest(test: str, script: str, report: str) -> tuple[str, str | None]:
    """The check and its report. vitest refuses to start when it is given a flag twice."""
    flags = [] if re.search(r"\s--run\b", script) else ["--run"]
    if own := re.search(r"\s--output-?[fF]ile(\.junit)?[= ]+(\S+)", script):
        is_junit = "junit" in _values(script) and re.fullmatch(r"(\./)?\w[\w/-]*\.xml", own[2])
        return " ".join([test, *flags]).removesuffix(" --"), own[2] if is_junit else None
    flags += [f"--reporter={name}" for name in ("default", "junit") if name not in _values(script)]
    return " ".join([test, *flags, f"--outputFile.junit={report}"]), report


def _values(script: str) -> list[str]:
    return re.split(r"[\s='\"]+", script)


def _node_manager(project: _Project) -> tuple[str, str]:
    if "pnpm-lock.yaml" in project.files:
        return "pnpm", "pnpm install --frozen-lockfile"
    if "yarn.lock" in project.files:
        return "yarn", "yarn install " + ("--immutable" if ".yarnrc.yml" in project.files else "--frozen-lockfile")
    is_locked = not project.files.isdisjoint(("package-lock.json", "npm-shrinkwrap.json"))
    return "npm", "npm ci" if is_locked else "npm install --no-package-lock"


def _node_writes_junit() -> bool:
    version = re.match(r"v(\d+)\.(\d+)", _answer("node", "--version") or "")
    return version is not None and (int(version[1]), int(version[2])) >= (20, 8)


def _rust(project: _Project) -> Suggestion | None:
    return Suggestion("cargo test --workspace --no-fail-fast", PRINTED) if "Cargo.toml" in project.files else None


def _go(project: _Project) -> Suggestion | None:
    if "go.mod" not in project.files:
        return None
    report = ".relay-go.xml"
    if shutil.which("gotestsum"):
        return Suggestion(f"gotestsum --junitfile {report} -- ./...", report)
    return Suggestion("go test -v ./...", PRINTED)


def _answer(*argv: str) -> str | None:
    """Asked outside the project, so that none of its code runs."""
    try:
        done = subprocess.run(argv, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=20, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace")
