"""Gemini CLI.

It has no flag for hooks and no switch for memory, so each session gets a home of its own. That home holds a copy of
the user's settings and links to the user's login.
"""

from collections.abc import Mapping
from typing import Literal

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.diagnosis import CliFacts, HookPayloadNames
from relay.supervisor.harness.gemini.doctor import examine, probes
from relay.supervisor.harness.gemini.output import describe, reader
from relay.supervisor.harness.gemini.start import launch, needs

__all__ = ["CAPS_TURNS", "FACTS", "HOOKS", "LOGIN_REMEDY", "PROGRAM", "TAKES_BUDGET"]
__all__ += ["describe", "examine", "launch", "needs", "probes", "reader", "reports_dollars"]

PROGRAM: str | None = "gemini"
HOOKS: Literal["both", "guard", "none"] = "both"
CAPS_TURNS = True
TAKES_BUDGET = False
LOGIN_REMEDY = "Run `gemini` and sign in, or set GEMINI_API_KEY"
FACTS = CliFacts(
    package="@google/gemini-cli",
    version="0.72.0",
    models="gemini",
    unique_flags=("--approval-mode", "--include-directories", "--skip-trust", "--policy"),
    billing={},  # Its settings choose the route, whichever keys are there.
    harmful={"GEMINI_RESTRICTED_MODE": "distrust the folder, which turns approvals back on"},
    unhooking=(),
    hook_payload=HookPayloadNames("BeforeTool", "AfterAgent", shell="run_shell_command", write="write_file"),
)


def reports_dollars(settings: HarnessConfig, env: Mapping[str, str]) -> bool | None:
    return False
