"""Every adapter, by the name that relay.json uses. Each name in `HarnessName` is a module in adapters/."""

import shutil
from importlib import import_module
from typing import cast, get_args

from relay.supervisor.config.models import HarnessName
from relay.supervisor.harness.base import Harness
from relay.supervisor.harness.diagnosis import Cli

HARNESSES = {
    name: cast(Harness, import_module(f"{__package__}.adapters.{name.replace('-', '_')}"))
    for name in get_args(HarnessName)
}
CLIS = {name: cast(Cli, harness) for name, harness in HARNESSES.items() if hasattr(harness, "FACTS")}


def detect() -> str | None:
    """The name of the first coding CLI that is on PATH."""
    return next((name for name, one in CLIS.items() if one.PROGRAM and shutil.which(one.PROGRAM)), None)
