"""Every adapter, by the name that relay.json uses."""

import shutil

from relay.supervisor.harness import claude, codex, command, gemini, grok, opencode, stand_in
from relay.supervisor.harness.base import Harness
from relay.supervisor.harness.diagnosis import Cli

CLIS: dict[str, Cli] = {
    "claude": claude,
    "grok": grok,
    "codex": codex,
    "gemini": gemini,
    "opencode": opencode,
}
HARNESSES: dict[str, Harness] = {**CLIS, "command": command, "stand-in": stand_in}


def detect() -> str | None:
    """The name of the first coding CLI that is on PATH."""
    return next((name for name, one in CLIS.items() if one.PROGRAM and shutil.which(one.PROGRAM)), None)
