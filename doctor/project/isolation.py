"""Whether the checks test the clone that they run in. If they test the user's tree, no round changes a result."""

import os
import re

from relay.doctor.base import Check, Context, Finding, passed, skipped, warned, worst
from relay.doctor.project import interpreters
from relay.supervisor.text import one_line

_MODULE = re.compile(r"(?:src/|lib/)?([A-Za-z_]\w*)(?:/.*)?\.py")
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
    for command in commands:
        paths = re.findall(re.escape(str(context.root)) + r"(?![\w.-])[^\s'\";&|:]*", command)
        if any(_is_the_users(context, path) for path in paths):
            detail = f"`{one_line(command, 120)}` names your own tree, so it would not test a round's clone."
            findings.append(warned(detail, "Write its paths relative to the root of the repository."))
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
    if is_here and len(findings) == 1 and (place := _imported_from_the_users_tree(context, commands)):
        detail = (
            f"In a clean clone, Python still imports {place}, as an editable install makes it do. "
            "The checks would test your tree instead of a round's."
        )
        fix = 'Have "setup" make a virtual environment in the clone, or start the command with PYTHONPATH=src.'
        findings.append(warned(detail, fix))
    return worst(findings)


def _is_the_users(context: Context, path: str) -> bool:
    root = str(context.root)
    is_inside = (path == root or path.startswith(f"{root}/")) and not path.startswith(str(context.paths.clones))
    return is_inside and not _INSTALLED.search(path.removeprefix(root))


def _imported_from_the_users_tree(context: Context, commands: list[str]) -> str | None:
    names = sorted({found[1] for path in context.tracked if (found := _MODULE.fullmatch(path))})[:200]
    # Python puts the current folder first for a module, for inline code and for a script that lies there.
    ways = {(interpreters.python_of(one), bool(re.search(r"python[\d.]* (-[mc] |\w+\.py)", one))) for one in commands}
    for python, sees_cwd in sorted(ways) if names else ():
        program = _FIND_MODULES.format(names=names, sees_cwd=sees_cwd)
        places = interpreters.ask(context, f"{python} -", program, "import probe").stdout.splitlines()
        if place := next((place for place in places if _is_the_users(context, place)), None):
            return place
    return None


CHECKS = [Check("isolation", "The checks test the clone, not your own tree.", _isolation, ("setup",))]
