"""The environment of a confined process."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from relay.supervisor.process.sandbox import caches
from relay.supervisor.text import is_secret_name

INSIDE = "RELAY_SANDBOX"
_AGENTS = ("SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "XAUTHORITY")
_NO_SECRETS = re.compile(r"GIT_CONFIG_KEY_\d+|TOKENIZERS_PARALLELISM|PYTHON_KEYRING_BACKEND")
"""They only look like secrets, and git refuses to start when one of its own is missing."""


def confined(env: Mapping[str, str], passed_on: Sequence[str], home: Path) -> dict[str, str]:
    """What matches a pattern of `passed_on` stays as it is."""
    passed = {name: value for name, value in env.items() if any(fnmatchcase(name, one) for one in passed_on)}
    harmless = {name: value for name, value in env.items() if not _is_withheld(name)}
    return harmless | caches.variables(home) | passed | {INSIDE: "1"}


def _is_withheld(name: str) -> bool:
    return name in _AGENTS or (is_secret_name(name) and not _NO_SECRETS.fullmatch(name))
