"""The environment of a confined process."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase

from relay.supervisor.process.policy import Grant, Sandbox
from relay.supervisor.process.sandbox import caches
from relay.supervisor.process.sandbox.view import home_of
from relay.supervisor.text import is_secret_name

_AGENTS = ("SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "XAUTHORITY")
_NO_SECRETS = re.compile(r"GIT_CONFIG_KEY_\d+|TOKENIZERS_PARALLELISM|PYTHON_KEYRING_BACKEND")
"""They only look like secrets, and git refuses to start when one of its own is missing."""


def confined(env: Mapping[str, str], sandbox: Sandbox, grant: Grant) -> dict[str, str]:
    """What the user passes on, and what the CLI needs, stays as it is."""
    passed_on = [*sandbox.variables, *grant.needs.variables]
    passed = {name: value for name, value in env.items() if any(fnmatchcase(name, one) for one in passed_on)}
    harmless = {name: value for name, value in env.items() if not _is_withheld(name)}
    return harmless | caches.variables(home_of(env)) | passed


def _is_withheld(name: str) -> bool:
    return name in _AGENTS or (is_secret_name(name) and not _NO_SECRETS.fullmatch(name))
