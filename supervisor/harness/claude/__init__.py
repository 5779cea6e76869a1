"""Claude Code."""

from collections.abc import Mapping
from typing import Literal

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.claude.doctor import examine, probes
from relay.supervisor.harness.claude.output import describe, reader
from relay.supervisor.harness.claude.start import launch, needs
from relay.supervisor.harness.diagnosis import CliFacts

__all__ = ["CAPS_TURNS", "FACTS", "HOOKS", "LOGIN_REMEDY", "PROGRAM", "TAKES_BUDGET"]
__all__ += ["describe", "examine", "launch", "needs", "probes", "reader", "reports_dollars"]

PROGRAM: str | None = "claude"
HOOKS: Literal["both", "guard", "none"] = "both"
CAPS_TURNS = True
TAKES_BUDGET = True
LOGIN_REMEDY = "Run `claude auth login`, or set ANTHROPIC_API_KEY"
FACTS = CliFacts(
    package="@anthropic-ai/claude-code",
    version="2.1.358",
    models="claude|opus|sonnet|haiku",
    unique_flags=("--max-budget-usd", "--setting-sources", "--mcp-config", "--fallback-model"),
    billing={
        "CLAUDE_CODE_USE_BEDROCK": "Amazon Bedrock",
        "CLAUDE_CODE_USE_VERTEX": "Google Vertex AI",
        "CLAUDE_CODE_USE_FOUNDRY": "Microsoft Foundry",
        "ANTHROPIC_AUTH_TOKEN": "a gateway's token",
        "ANTHROPIC_API_KEY": "an API key, not a subscription",
        "CLAUDE_CODE_OAUTH_TOKEN": "a subscription",
    },
    harmful={"CLAUDE_CODE_SIMPLE": "turn the hooks off", "CLAUDE_CODE_SAFE_MODE": "turn the hooks off"},
    unhooking=("--settings", "--bare", "--safe-mode"),
)


def reports_dollars(settings: HarnessConfig, env: Mapping[str, str]) -> bool | None:
    return True
