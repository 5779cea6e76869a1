"""Whether the checks test the clone that they run in. If they test the user's tree, no round changes a result."""

import os
import re
from functools import cache

from relay.doctor.base import Check, Context, Finding, failed, passed, skipped, warned, worst
from relay.doctor.project import commands as project_commands
from relay.doctor.project import interpreters
from relay.hooks.patterns import matches
from relay.supervisor.init.sources import is_code
from relay.supervisor.store.files import delete
from relay.supervisor.text import one_line

_MODULE = re.compile(r"(?:src/|lib/)?([A-Za-z_]\w*)(?:/.*)?\.py")
# Python puts the current folder first for a module, for inline code and for a script that lies there.
_SEES_CWD = re.compile(r"python[\d.]* (-[mc] |\w+\.py)")
_INSTALLED = re.compile(r"/(\.?venv|\.?env|node_modules|site-packages|bin/py[\w.]*)(/|$)")
_FIND_MODULES = """
import importlib.util, os, sys
if not {sees_cwd}:
    sys.path.pop(0)
for name in {names!r}:
    spec = None if name in sys.modules else importlib.util.find_spec(name)
    for place in (spec.submodule_search_locations or [spec.origin]) if spec else ():
        print(os.path.realpath(str(place)))
        break
"""
_SHARED_INSTALL = re.compile(r"(?<![\w/])pip[\d.]* install")
_OWN_ENVIRONMENT = re.compile(r"venv|virtualenv|/bin/|--target|--prefix| -t |\buv (sync|run)|poetry run|pipenv run")


def _isolation(context: Context) -> Finding:
    commands = interpreters.judging_commands(context.config)
    if not commands or context.is_resuming:
        return skipped("There is no command to look at.")
    findings = [passed("Nothing points the checks at your own tree.")]
    refused = warned if context.paths.has_run else failed
    for command in commands:
        paths = re.findall(re.escape(str(context.root)) + r"(?![\w.-])[^\s'\";&|:]*", command)
        if paths := [os.path.relpath(path, context.root) for path in paths if _is_the_users(context, path)]:
            names_code = any(is_code(file) and matches(file, path) for path in paths for file in context.tracked)
            detail = f"`{one_line(command, 120)}` names your own tree, so it would not test a round's clone."
            findings.append(
                (refused if names_code else warned)(detail, "Write its paths relative to the root of the repository.")
            )
    for variable in ("PYTHONPATH", "NODE_PATH"):
        paths = [path for path in os.environ.get(variable, "").split(os.pathsep) if os.path.isabs(path)]
        if any(_is_the_users(context, os.path.realpath(path)) for path in paths):
            detail = f"{variable} leads into your own tree, so the checks may test that instead of a round's clone."
            findings.append(warned(detail, f"Unset {variable}, or make it relative."))
    if _SHARED_INSTALL.search(setup := context.config.setup or "") and not _OWN_ENVIRONMENT.search(setup):
        detail = "setup installs into a Python outside the clone, so what one round installs is there for the next."
        findings.append(
            warned(detail, 'Have "setup" make a virtual environment in the clone, and run the checks in it.')
        )
    is_here = not context.config.judge_executor.is_remote
    for command in _suspects(context, commands) if is_here else ():
        if place := _imported_from_the_users_tree(context, command):
            detail = (
                f"In a clean clone, `{one_line(command, 120)}` still imports {place}, as an editable install or "
                "PYTHONPATH makes it do. It would test your tree instead of a round's."
            )
            fix = 'Have "setup" make a virtual environment in the clone, or start the command with PYTHONPATH=src.'
            findings.append(refused(detail, fix))
    return worst(findings)


def _is_the_users(context: Context, path: str) -> bool:
    root = str(context.root)
    is_inside = (path == root or path.startswith(f"{root}/")) and not path.startswith(str(context.paths.clones))
    return is_inside and not _INSTALLED.search(path.removeprefix(root))


def _suspects(context: Context, commands: list[str]) -> list[str]:
    """Those whose Python, as far as their words show, would find a module of the project in the user's tree."""
    inside = (path.removeprefix(f"{context.config.directory}/") for path in context.tracked)
    names = sorted({found[1] for path in inside if (found := _MODULE.fullmatch(path))})[:200]

    @cache
    def finds_one(python: str, sees_cwd: bool) -> bool:
        program = _FIND_MODULES.format(names=names, sees_cwd=sees_cwd)
        places = interpreters.ask(context, f"{python} -", program, "import probe").stdout.splitlines()
        return any(_is_the_users(context, place) for place in places)

    return [one for one in commands if names and finds_one(interpreters.python_of(one), bool(_SEES_CWD.search(one)))]


def _imported_from_the_users_tree(context: Context, command: str) -> str | None:
    """Only running it can tell, since `uv run`, a Makefile or pytest's settings may choose another path.

    Under PYTHONPYCACHEPREFIX, Python leaves a file for each module that it imports, at the path of its source.
    """
    project_commands.prepare(context)
    folder = project_commands.local_clone(context).folder(context.config.directory)
    imported = folder / ".relay-imported"
    env = {"PYTHONPYCACHEPREFIX": str(imported), "PYTHONDONTWRITEBYTECODE": "", "CI": "true", "RELAY_SEED": "0"}
    context.runner.command(command, folder, timeout=context.config.judge.timeout_seconds, label="import probe", env=env)
    mirror = imported / context.root.relative_to("/")
    sources = {
        str(one.relative_to(mirror).with_name(f"{one.name.partition('.')[0]}.py")) for one in mirror.rglob("*.pyc")
    }
    delete(imported)
    return next((f"{context.root}/{path}" for path in context.tracked if path in sources), None)


CHECKS = [Check("isolation", "The checks test the clone, not your own tree.", _isolation, ("setup",))]
