"""Grok Build."""

from collections.abc import Mapping
from typing import Literal

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.diagnosis import CliFacts, HookPayloadNames
from relay.supervisor.harness.grok.doctor import examine, probes
from relay.supervisor.harness.grok.output import describe, reader
from relay.supervisor.harness.grok.start import launch, needs

__all__ = ["CAPS_TURNS", "FACTS", "HOOKS", "LOGIN_REMEDY", "PROGRAM", "TAKES_BUDGET"]
__all__ += ["describe", "examine", "launch", "needs", "probes", "reader", "reports_dollars"]

PROGRAM: str | None = "grok"
HOOKS: Literal["both", "guard", "none"] = "both"
CAPS_TURNS = False  # Its own count starts again after each refusal of the gate.
TAKES_BUDGET = False
LOGIN_REMEDY = "Run `grok login`, or set XAI_API_KEY"
FACTS = CliFacts(
    package="@xai-official/grok",
    version="1.0.41",
    models="grok",
    unique_flags=("--always-approve", "--reasoning-effort", "--no-subagents", "--disable-web-search"),
    billing={"XAI_API_KEY": "an API key, unless a browser login is stored", "GROK_CODE_XAI_API_KEY": "an API key"},
    harmful={"GROK_AGENT": "replace the agent that carries the hooks", "GROK_MEMORY": "turn memory on"},
    unhooking=("--agent",),
    hook_payload=HookPayloadNames(shell="run_terminal_command", write="write"),
)


def reports_dollars(settings: HarnessConfig, env: Mapping[str, str]) -> bool | None:
    """The service prices a key's requests, and often not those of a browser login."""
    return True if env.get("XAI_API_KEY") else None
