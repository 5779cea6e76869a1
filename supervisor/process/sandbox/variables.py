"""The environment of a confined process."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from relay.supervisor.process.policy import Grant, Sandbox
from relay.supervisor.process.sandbox import caches
from relay.supervisor.text import is_secret_name

_AGENTS = ("SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "XAUTHORITY")
_NO_SECRETS = re.compile(
    r"GIT_CONFIG_KEY_\d+|TOKENIZERS_PARALLELISM|COREPACK_INTEGRITY_KEYS|PYTHON_KEYRING_BACKEND|(UV|PIP)_KEYRING_PROVIDER"
)
"""They only look like secrets, and git refuses to start when one of its own is missing."""
_UNSIGNED = "'commit.gpgsign=false' 'tag.gpgsign=false' 'tag.forcesignannotated=false'"
"""The user's signing keys and their agents are hidden."""


def confined(env: Mapping[str, str], sandbox: Sandbox, grant: Grant) -> dict[str, str]:
    """What the user passes on, and what the CLI needs, stays as it is."""
    passed_on = [*sandbox.variables, *grant.needs.variables]
    dropped = withheld(env, passed_on)
    changes = caches.variables(env)
    changes["GIT_CONFIG_PARAMETERS"] = f"{env.get('GIT_CONFIG_PARAMETERS', '')} {_UNSIGNED}".lstrip()
    kept = {name: value for name, value in env.items() if name not in dropped}
    return kept | {name: value for name, value in changes.items() if not (name in env and _is_among(name, passed_on))}


def withheld(env: Mapping[str, str], passed_on: Sequence[str]) -> list[str]:
    secret = (name for name in env if name in _AGENTS or (is_secret_name(name) and not _NO_SECRETS.fullmatch(name)))
    return [name for name in secret if not _is_among(name, passed_on)]


def _is_among(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
