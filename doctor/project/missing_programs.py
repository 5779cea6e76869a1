"""Telling a command that cannot run on this machine from one that runs and fails."""

import os
import re
import shutil
from collections.abc import Collection

INSTALL = 'Install it, have "setup" install it, or correct the command.'

_NOT_FOUND = re.compile(
    r"""(?:^|:\ )(?P<any>[^\s:]+):\ (?:[Cc]ommand\ )?not\ found$
    | ^(?:\S*/)?(?:env|g?make(?:\[\d+\])?):\ \W?(?P<launched>[^\s:]*\w)\W?:\ No\ such\ file
    | :\ (?P<path>[^\s:]*/[^\s:]+):\ (?:No\ such\ file|bad\ interpreter|cannot\ execute:\ required)""",
    re.VERBOSE | re.MULTILINE,
)
_NO_MODULE = re.compile(r"python[\d.]*: No module named (\w+)$", re.MULTILINE)
# Any other module may be one that the run has yet to write.
_PYTHON_TOOLS = {
    *("pytest", "coverage", "tox", "nox", "mypy", "pyright", "ruff", "flake8", "pylint", "black", "pip", "pyperf"),
}
_INSTALLED = re.compile(r"(^|/)(\.?venv|\.?env|node_modules|vendor)/")
_OPENING = re.compile(r"\s*(?:cd [\w./-]+ *&& *)?(?:(?!PATH=)\w+=[\w./:,-]*\s+)*([A-Za-z][\w.+-]*)(?![\w.+/=-]|\s*\()")
_SHELL_WORDS = {
    *("if", "for", "while", "until", "case", "cd", "set", "unset", "export", "source", "exec", "exit", "eval", "test"),
    *("trap", "ulimit", "umask", "command", "time", "true", "false", "echo", "printf", "read", "wait", "kill", "type"),
    *("function", "alias", "hash", "pushd", "shopt", "declare", "readonly", "pwd"),
}


def is_installed(path: str) -> bool:
    """Whether it lies where a package manager puts things."""
    return bool(_INSTALLED.search(path))


def absent_program(command: str) -> str | None:
    """The program that a shell command opens with, if that is certainly not on PATH. Nothing is run."""
    depends_on_the_folder = not all(map(os.path.isabs, os.get_exec_path()))
    opening = None if "||" in command or depends_on_the_folder else _OPENING.match(command)
    return opening[1] if opening and opening[1] not in _SHELL_WORDS and not shutil.which(opening[1]) else None


def missing_program(command: str, exit_code: int | None, output: str, tracked: Collection[str]) -> str | None:
    """What a finished command could not find. A script of the project's that does not exist yet is not counted."""
    if exit_code and (module := _NO_MODULE.search(output)) and module[1] in _PYTHON_TOOLS:
        return f"the Python module {module[1]}"
    gave_up = exit_code in (126, 127) or (exit_code and "Error 127" in output)
    for found in _NOT_FOUND.finditer(output):
        name = found["any"] or found["launched"] or found["path"]
        # In a pipeline or a list, the exit code is that of a later command.
        is_own = not found["path"] and "||" not in command and name in re.split(r"[\s;&|()]+", command)
        if not (gave_up or (is_own and "sh: " in output)):
            continue
        if name.removeprefix("./") in tracked or "/sealed-run/" in name:
            return "the interpreter that the script's first line names"
        is_in_the_clone = "/judging/" in name or ("/" in name and not name.startswith("/"))
        if not is_in_the_clone or is_installed(name):
            return name
    return None
