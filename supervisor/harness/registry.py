"""Every adapter, by the name that relay.json uses."""

import shutil

from relay.supervisor.harness import claude, codex, command, gemini, grok, opencode, stand_in
from relay.supervisor.harness.base import Harness

HARNESSES: dict[str, Harness] = {
    "claude": claude,
    "grok": grok,
    "codex": codex,
    "gemini": gemini,
    "opencode": opencode,
    "command": command,
    "stand-in": stand_in,
}


def detect() -> str | None:
    """The name of the first coding CLI that is on PATH."""
    return next((name for name, one in HARNESSES.items() if one.PROGRAM and shutil.which(one.PROGRAM)), None)
