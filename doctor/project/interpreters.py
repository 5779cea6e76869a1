"""Asking the interpreter that a project's command would use, in the judging clone."""

import re
import shutil
from pathlib import Path

from relay.doctor.base import Context
from relay.doctor.project import commands
from relay.supervisor.config.models import Config
from relay.supervisor.process.runner import CommandResult
from relay.supervisor.ratchet.judge.modes import mode_of

_SECONDS = 120
_PREPARES = re.compile(r"(\.|source|export|cd)\s")
_PYTHON = re.compile(r"((?:\w+=\S*\s+)*(?:(?:uv|poetry|pipenv|pdm) run(?: --with \S+| -\S+)*\s+)?)(\S*/)?(\S+)")


def judging_commands(config: Config) -> list[str]:
    mode = mode_of(config)
    others = (mode.metric(config), mode.capture(config))
    constraints = (one.command for one in config.judge.constraints if not one.hidden)
    return [*(check.command for check in config.checks), *constraints, *config.judge.same, *filter(None, others)]


def python_of(command: str) -> str:
    """Shell text that starts the Python which the command would use, with the same variables and environment."""
    before = ""
    for step in (step.strip() for step in re.split(r"&&|;|\n", command)):
        if _PREPARES.match(step):
            before += f"{step} && "
        elif (found := _PYTHON.match(step)) and re.fullmatch(r"python[\d.]*|pytest|playwright", found[3]):
            opening, folder, program = found[1], found[2] or "", found[3]
            if program.startswith("python"):
                return before + found[0]
            script = None if before or folder or " run" in opening else shutil.which(program)
            if script and (sibling := Path(script).with_name("python3")).exists():
                return f"{opening}'{sibling}'"
            return f"{before}{opening}{folder}python3"
    return f"{before}python3"


def ask(context: Context, command: str, program: str, label: str) -> CommandResult:
    """`program` goes to the command's standard input."""
    clone = commands.local_clone(context)
    context.once(commands.measured)
    if not clone.path.exists():
        commands.prepare(context)
    folder = clone.folder(context.config.directory)
    return context.runner.command(command, folder, timeout=_SECONDS, label=label, stdin=program.encode())
