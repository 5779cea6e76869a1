"""The hosts that a confined process may reach: `example.org`, `*.example.org` or `example.org:8443`."""

from collections.abc import Sequence
from urllib.parse import urlsplit

LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Hosts:
    def __init__(self, entries: Sequence[str]) -> None:
        parts = [urlsplit(f"//{entry}") for entry in entries]
        self._allowed = [(part.hostname.rstrip("."), part.port) for part in parts if part.hostname]

    def allows(self, host: str, port: int) -> bool:
        host = host.lower().rstrip(".")
        return any(_matches(host, pattern) and only in (None, port) for pattern, only in self._allowed)

    @property
    def local_ports(self) -> list[int]:
        """Ports of this machine that appear on the sandbox's own loopback, for any protocol."""
        return sorted({port for host, port in self._allowed if port and host in LOOPBACK})

    @property
    def unproxied(self) -> list[str]:
        """The names that stay inside, so that a test can reach a server that it has started."""
        return [name for name in LOOPBACK if (name, None) not in self._allowed]


def _matches(host: str, pattern: str) -> bool:
    return host.endswith(pattern[1:]) if pattern.startswith("*.") else host == pattern
