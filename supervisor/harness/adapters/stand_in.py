"""The scripted agent that ships with Relay. It needs no key, and speaks the protocol of the `command` harness."""

import sys
from collections.abc import Mapping
from typing import Literal

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.adapters import command
from relay.supervisor.harness.base import Launch, LaunchRequest

PROGRAM: str | None = None
HOOKS: Literal["both", "guard", "none"] = "none"
CAPS_TURNS = True
TAKES_BUDGET = False
LOGIN_REMEDY = "The stand-in needs no login"

needs = command.needs
reader = command.reader
describe = command.describe


def reports_dollars(settings: HarnessConfig, env: Mapping[str, str]) -> bool | None:
    return True


def launch(request: LaunchRequest) -> Launch:
    agent = [sys.executable, "-P", "-m", "relay.supervisor.harness.stand_in_agent"]
    return Launch([*agent, *request.settings.args], request.prompt)
