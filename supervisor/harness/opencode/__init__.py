"""opencode.

Its hooks are JavaScript, so templates/opencode-plugin.js calls Relay's. It has no stop hook at all.
"""

from collections.abc import Mapping
from typing import Literal

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.diagnosis import CliFacts, HookPayloadNames
from relay.supervisor.harness.opencode.doctor import examine, probes
from relay.supervisor.harness.opencode.output import describe, reader
from relay.supervisor.harness.opencode.start import HARMFUL, launch, needs

__all__ = ["CAPS_TURNS", "FACTS", "HOOKS", "LOGIN_REMEDY", "PROGRAM", "TAKES_BUDGET"]
__all__ += ["describe", "examine", "launch", "needs", "probes", "reader", "reports_dollars"]

PROGRAM: str | None = "opencode"
HOOKS: Literal["both", "guard", "none"] = "guard"
CAPS_TURNS = False
TAKES_BUDGET = False
LOGIN_REMEDY = "Run `opencode auth login`, or set your provider's key"
FACTS = CliFacts(
    package="opencode-ai",
    version="1.19.5",
    models=None,
    unique_flags=("--variant", "--print-logs", "--pure"),
    billing={},  # Each provider has its own.
    harmful=HARMFUL,
    unhooking=("--pure", "--attach"),
    hook_payload=HookPayloadNames(shell="bash", write="write", write_argument="filePath"),
)


def reports_dollars(settings: HarnessConfig, env: Mapping[str, str]) -> bool | None:
    """It prices tokens from its own catalogue, where a subscription or a custom model costs nothing."""
    return None
