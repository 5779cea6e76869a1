"""OpenAI's Codex CLI."""

from collections.abc import Mapping
from typing import Literal

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.codex.doctor import examine, probes
from relay.supervisor.harness.codex.output import describe, reader
from relay.supervisor.harness.codex.start import launch, needs
from relay.supervisor.harness.diagnosis import CliFacts, HookPayloadNames

__all__ = ["CAPS_TURNS", "FACTS", "HOOKS", "LOGIN_REMEDY", "PROGRAM", "TAKES_BUDGET"]
__all__ += ["describe", "examine", "launch", "needs", "probes", "reader", "reports_dollars"]

PROGRAM: str | None = "codex"
HOOKS: Literal["both", "guard", "none"] = "both"
CAPS_TURNS = False
TAKES_BUDGET = False
LOGIN_REMEDY = "Run `codex login`, or set CODEX_API_KEY"
FACTS = CliFacts(
    package="@openai/codex",
    version="0.177.3",
    models=r"gpt-|codex|o\d",
    unique_flags=("--oss", "--dangerously-bypass-approvals-and-sandbox", "--full-auto", "--ignore-user-config"),
    billing={"CODEX_API_KEY": "an API key, not a ChatGPT plan"},
    harmful={"CODEX_SANDBOX_NETWORK_DISABLED": "tell commands that there is no network"},
    unhooking=("--cloud", "--remote"),
    hook_payload=HookPayloadNames(write="apply_patch", write_argument="command", write_prefix="*** Update File: "),
    proves_hooks=False,
)


def reports_dollars(settings: HarnessConfig, env: Mapping[str, str]) -> bool | None:
    return False
