"""The gates of `protect`: the paths that it lists, and the test runner's own configuration.

Whoever can change that configuration can make protected tests pass without running them.
"""

import configparser
import json
import re
import tomllib
from collections.abc import Callable, Collection, Sequence
from fnmatch import fnmatchcase
from functools import partial

from relay.hooks.patterns import EXISTING, matches
from relay.supervisor.gates.base import Candidate, GateResults, Loss
from relay.supervisor.store.git import Git
from relay.supervisor.text import some

CHANGES_THE_RUNNER = "it changes the test runner's configuration, which is protected with the tests"
_TEST = re.compile(r"(^|[/_.*-])(tests?|specs?|conftest|e2e)([/_.*-]|$)|[a-z]Tests?\b")
_WHOLE_FILE = re.compile(
    r"""conftest\.py | \.?pytest\.(ini|toml) | (pytest|unittest|sitecustomize|usercustomize)\.py
      | (jest|vitest|playwright|ava|cypress)\.(config|setup|workspace|projects)\.\w+ | karma\.conf\.\w+
      | \.mocharc(\.\w+)? | \.rspec | phpunit\.(xml|xml\.dist|dist\.xml) | nextest\.toml | CTestCustom\.cmake""",
    re.VERBOSE,
)
_SCRIPT_CALL = re.compile(r"\b(?:npm|pnpm|yarn|bun|node(?= --run)|run-[sp]|npm-run-all)((?: +['\"]?[\w:*.=/-]+)+)")
_AROUND = ("pre", "", "post")
_CARGO = re.compile(r"(^|/)\.cargo/config(\.toml)?$")
_VITE = re.compile(r"vite\.config\.\w+")


def paths(candidate: Candidate, _: GateResults) -> Loss | None:
    def is_forbidden(path: str, pattern: str) -> bool:
        return matches(path, pattern) and not (pattern.startswith(EXISTING) and path in candidate.added)

    protect = candidate.config.protect
    if protect and (touched := [path for path in candidate.changed if any(is_forbidden(path, one) for one in protect)]):
        return Loss(f"it touches protected paths: {some(touched, 3)}", kind="paths", names=touched)
    return None


def runner_settings(candidate: Candidate, _: GateResults) -> Loss | None:
    """They are protected only if `protect` covers tests."""
    git, base, protect = candidate.git, candidate.base, candidate.config.protect
    if not protect:
        return None
    touched = [path for path in candidate.changed if changes_settings(git, base, candidate.commit, path)]
    if not (touched and _covers_tests(git, base, protect)):
        return None
    return Loss(f"{CHANGES_THE_RUNNER}: {some(touched, 3)}", kind="runner", names=touched)


def benchmark_settings(candidate: Candidate, _: GateResults) -> Loss | None:
    """What a manifest says of the commands that measure. The rest of it stays free, for a new dependency."""
    config, judge = candidate.config, candidate.config.judge
    commands = "\n".join([judge.command or "", *judge.same, *(one.command for one in judge.constraints)])
    readers: dict[str, Callable[[str], object]] = {"package.json": partial(_scripts_run_by, commands)}
    if re.search(r"\bcargo\b.*\b(bench|criterion)\b", commands):
        readers["Cargo.toml"] = partial(_cargo_targets, "bench")
    for path in candidate.changed if config.protect else ():
        read = readers.get(path.rpartition("/")[2])
        if read and _differs(candidate.git, candidate.base, candidate.commit, path, read):
            return Loss(f"it changes how {path} runs the benchmark, which is protected")
    return None


def _covers_tests(git: Git, commit: str, protect: Sequence[str]) -> bool:
    tests = filter(_TEST.search, git.paths("ls-tree", "-rz", "--name-only", commit))
    return any(matches(path, pattern) for path in tests for pattern in protect)


def changes_settings(git: Git, old: str, new: str, path: str) -> bool:
    name = path.rpartition("/")[2]
    if _WHOLE_FILE.fullmatch(name):
        return True
    read = _vite_block if _VITE.fullmatch(name) else _cargo_config if _CARGO.search(path) else _SECTIONS.get(name)
    return read is not None and _differs(git, old, new, path, read)


def _differs(git: Git, old: str, new: str, path: str, read: Callable[[str], object]) -> bool:
    before, after = ((git.attempt("cat-file", "blob", f"{one}:{path}") or "").lstrip("\ufeff") for one in (old, new))
    return _settings(read, before) != _settings(read, after)


def _settings(read: Callable[[str], object], text: str) -> object:
    """A file that cannot be read stands for itself, so that any change to it counts."""
    try:
        return (read(text) or None) if text.strip() else None
    except (ValueError, AttributeError, TypeError, RecursionError, configparser.Error):
        return text


def _pyproject(text: str) -> object:
    data = tomllib.loads(text)
    plugins = data.get("project", {}).get("entry-points", {}).get("pytest11")
    return [part for part in (data.get("tool", {}).get("pytest"), data.get("tool", {}).get("tox"), plugins) if part]


def _ini(text: str) -> object:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections() if re.search("pytest|^testenv", name)}


def _package(text: str) -> object:
    data = json.loads(text)
    scripts = {name: run for name, run in data.get("scripts", {}).items() if re.match(r"(pre|post)?test(:|$)", name)}
    return scripts | {name: data[name] for name in ("jest", "jest-junit", "mocha", "ava") if name in data}


def _scripts_run_by(commands: str, text: str) -> object:
    scripts, reached = json.loads(text).get("scripts", {}), dict[str, str]()
    waiting = [commands]
    while waiting:
        for name in scripts_named(waiting.pop(), scripts):
            if name not in reached:
                reached[name] = scripts[name]
                waiting.append(scripts[name])
    return reached


def scripts_named(command: str, scripts: Collection[str]) -> list[str]:
    """Those scripts of a package.json that the command starts, with the ones that npm runs before and after them."""
    words = [word for call in _SCRIPT_CALL.findall(command) for word in re.findall(r"[^\s'\"]+", call)]
    return [name for name in scripts if any(fnmatchcase(name, f"{when}{word}") for word in words for when in _AROUND)]


def _cargo_targets(kind: str, text: str) -> object:
    """What decides which tests, or which benchmarks, cargo builds and runs."""
    data = tomllib.loads(text)
    switches = ("harness", kind, "doctest") if kind == "test" else ("harness", kind)
    targets = [data.get("lib", {}), *data.get("bin", [])]
    parts = [
        data.get("package", {}).get("autotests" if kind == "test" else "autobenches") is False,
        data.get(kind),
        [(target.get("name"), key) for target in targets for key in switches if target.get(key) is False],
        *(data.get("workspace", {}).get(key) for key in ("exclude", "default-members")),
    ]
    return parts if any(parts) else None


def _cargo_config(text: str) -> object:
    """A runner is started in place of each test program."""
    return {name: one["runner"] for name, one in tomllib.loads(text).get("target", {}).items() if "runner" in one}


def _vite_block(text: str) -> object:
    """vitest reads the `test` block of Vite's configuration."""
    if not (opening := re.search(r"""\btest['"]?\s*:\s*""", text)):
        return None
    depth, rest = 0, text[opening.end() :]
    for brace in re.finditer(r"[{}]", rest):
        depth += 1 if brace[0] == "{" else -1
        if depth <= 0:
            return rest[: brace.end()].split()
    return rest.split()


def _npmrc(text: str) -> object:
    """These choose the shell that runs `npm test`, what Node loads first, and whether a missing script passes."""
    return re.findall(r"^\W*(?:script[-_]shell|node[-_]options|if[-_]present)\b.*", text, re.I | re.M)


_SECTIONS: dict[str, Callable[[str], object]] = {
    "pyproject.toml": _pyproject,
    "setup.cfg": _ini,
    "tox.ini": _ini,
    "package.json": _package,
    ".npmrc": _npmrc,
    "Cargo.toml": partial(_cargo_targets, "test"),
}
