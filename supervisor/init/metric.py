"""Making the user's metric work in a clone: which Python runs it, and what a known benchmark tool needs."""

import re
from typing import Any

from relay.supervisor.evaluate import suites
from relay.supervisor.evaluate.suggest import python_of, python_with
from relay.supervisor.store.git import Git

_MANIFESTS = ("Cargo.toml", "CMakeLists.txt", "Makefile", "pyproject.toml", "setup.cfg", "requirements*.txt")
_PYTHON = re.compile(r"^\s*(python3?|pytest)(?=\s)")
_PYTEST = re.compile(r"(?<![\w./-])(?<!run )(uv run )?(python3? -m pytest|(?<!-m )pytest)(?=\s|$)")


def prepared(git: Git, data: dict[str, Any]) -> dict[str, Any]:
    """relay.json's content, with its metric ready to run in a clone."""
    return _in_environment(_with_suite(git, data)) if "command" in data["judge"] else data


def _in_environment(data: dict[str, Any]) -> dict[str, Any]:
    """The Python on PATH lacks what setup installs in the clone, or has another copy of the project."""
    if not (python := python_of(data.get("setup"))):
        return data
    command = _PYTHON.sub(
        lambda found: f"{python} -m pytest" if found[1] == "pytest" else python, data["judge"]["command"]
    )
    return data | {"judge": data["judge"] | {"command": command}}


def _with_suite(git: Git, data: dict[str, Any]) -> dict[str, Any]:
    judge = data["judge"]
    manifests = git.attempt(
        "grep", "-hIi", "-e", "bench", "-e", "criterion", "--", *(f":(glob)**/{name}" for name in _MANIFESTS)
    )
    if not (found := suites.recognise(judge["command"].strip(), manifests or "")):
        return data
    command, setup = found.command, data.get("setup")
    if found.python_package:
        folder = f"{data['directory']}/" if data.get("directory") else ""
        tracked = [path.removeprefix(folder) for path in git.paths("ls-files", "-z") if path.startswith(folder)]
        setup, python = python_with(
            found.python_package, _imported(git, folder, command), git.root / folder, tracked, setup
        )
        command = _PYTEST.sub(f"{python} -m pytest", command, count=1)
    return data | {"setup": setup, "judge": judge | {"command": command, "results": found.results}}


def _imported(git: Git, folder: str, command: str) -> set[str]:
    """The words on the import lines of the files and folders that the command names."""
    paths = [folder + word for word in re.findall(r"(?<=\s)\w[\w./-]*", command) if ".." not in word]
    lines = git.attempt("grep", "-hIE", "^(import|from) ", "--", *paths) if paths else None
    return set(re.findall(r"\w+", lines or ""))
