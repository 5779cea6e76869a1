"""A metric that runs a benchmark tool which Relay knows: where its results go, and what it needs installed."""

import re
from typing import Any

from relay.supervisor.evaluate import suites
from relay.supervisor.evaluate.suggest import python_with
from relay.supervisor.store.git import Git

_MANIFESTS = ("Cargo.toml", "CMakeLists.txt", "Makefile", "pyproject.toml", "setup.cfg", "requirements*.txt")
_PYTEST = re.compile(r"(?<![\w./-])(?<!run )(uv run )?(python3? -m pytest|(?<!-m )pytest)(?=\s|$)")


def with_suite(git: Git, data: dict[str, Any]) -> dict[str, Any]:
    """relay.json's content, changed only if its metric is such a tool."""
    judge = data["judge"]
    if "command" not in judge:
        return data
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
