"""The gate for new files that would be loaded instead of a protected one, the standard library or the test runner."""

import posixpath
import re
import sys
from collections.abc import Collection, Iterator

from relay.hooks.patterns import matches
from relay.supervisor.gates.base import Candidate, GateResults, Loss
from relay.supervisor.text import some

_MODULE = re.compile(r"(?:(.*?)/)??(\w+)(?:/__init__)?(?:\.pyc?|(?:\.[\w-]+)?\.so)")
_RUNNERS = ("pytest", "_pytest", "pluggy", "iniconfig", "pytest_benchmark", "pyperf", "hypothesis", "coverage", "nose2")
_TRIED_IN_ORDER = (
    ("", ".js", ".json", ".node", "/index.js", "/index.json"),  # Node's `require`.
    (".mjs", ".js", ".cjs", ".mts", ".ts", ".jsx", ".tsx", "/index.js", "/index.ts"),  # jest and Vite.
    ("GNUmakefile", "makefile", "Makefile"),
)


def gate(candidate: Candidate, _: GateResults) -> Loss | None:
    git, config = candidate.git, candidate.config
    if not (config.protect and candidate.added):
        return None
    existing = git.paths("ls-tree", "-rz", "--name-only", candidate.base)
    protected = {path for path in existing if any(matches(path, pattern) for pattern in config.protect)}
    if found := shadows(candidate.added, existing, protected, config.directory or ""):
        listed = some([f"{path} hides {hidden}" for path, hidden in found.items()], 3)
        return Loss(f"it adds a file that would be loaded in place of another: {listed}", "Give it another name.")
    return None


def shadows(
    added: Collection[str], existing: Collection[str], protected: Collection[str], directory: str = ""
) -> dict[str, str]:
    """Each added file that hides something, with what it hides. `directory` is where commands start."""
    found = dict(_python(added, existing, protected, directory))
    found |= {path: later for path in added for later in _tried_after(path) if later in protected}
    if not any("node_modules" in path.split("/") for path in existing):
        found |= {path: "an installed package" for path in added if re.search("(^|/)node_modules(/|$)", path)}
    return found


def _python(
    added: Collection[str], existing: Collection[str], protected: Collection[str], directory: str
) -> Iterator[tuple[str, str]]:
    sources = [path for path in protected if path.endswith(".py")]
    if not sources:
        return
    # Python looks beside the script that it runs, then where it starts, then on PYTHONPATH, and only then in its own.
    folders = {posixpath.dirname(path) for path in sources}
    packages = {posixpath.dirname(path) for path in existing if path.endswith("/__init__.py")}
    order = dict.fromkeys(folders - packages, 0) | {directory: 1}
    if (src := posixpath.join(directory, "src")) not in packages:
        order[src] = 2
    modules = {module: path for path in sources if (module := _module(path))}
    modules |= {posixpath.split(folder): f"{folder}/" for folder in folders - packages if folder not in (directory, "")}
    known = set(map(_module, existing))
    for path in added:
        if not (module := _module(path)):
            continue
        folder, name = module
        behind = [other for other in order if order[other] > order.get(folder, len(order))]
        if hidden := next((modules[one, name] for one in (folder, *behind) if (one, name) in modules), None):
            yield path, hidden
        elif folder in order and module not in known and (name in sys.stdlib_module_names or name in _RUNNERS):
            yield path, f"{name} of the {'test runner' if name in _RUNNERS else 'standard library'}"


def _module(path: str) -> tuple[str, str] | None:
    """The folder from which it can be imported, and its name there."""
    found = _MODULE.fullmatch(path)
    return (found[1] or "", found[2]) if found and found[2] != "__main__" else None


def _tried_after(path: str) -> Iterator[str]:
    for endings in _TRIED_IN_ORDER:
        for place, ending in enumerate(endings, 1):
            if path.endswith(ending):
                yield from (path.removesuffix(ending) + later for later in endings[place:])
