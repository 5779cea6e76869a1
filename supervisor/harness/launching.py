"""What the launches share."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from relay.supervisor.harness.base import Request

HOOK_SECONDS = 60
COMMAND_SECONDS = 25 * 60
"""How long one shell command may take, where a CLI would give up sooner. It is under the default idle limit."""


def program(request: Request, name: str) -> list[str]:
    return list(request.settings.command or [name])


def option(flag: str, value: object) -> list[str]:
    return [] if value is None else [flag, str(value)]


def home(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


def folder(env: Mapping[str, str], variable: str, default: str) -> Path:
    """A CLI's own folder: where the variable says, or under the user's home."""
    return Path(env.get(variable) or home(env) / default)


def no_command(prompt: str) -> str:
    """The prompt, such that no CLI takes its opening for a slash command."""
    return f"Your task:\n\n{prompt}" if prompt.lstrip().startswith("/") else prompt


def hook(argv: Sequence[str], **more: Any) -> list[dict[str, Any]]:
    """One handler for every tool, in the shape that Claude Code set and the others follow."""
    return [{"hooks": [{"type": "command", "command": shlex.join(argv), "timeout": HOOK_SECONDS, **more}]}]
