"""Every adapter, by the name that relay.json uses."""

from relay.supervisor.harness import command
from relay.supervisor.harness.base import Harness

HARNESSES: dict[str, Harness] = {
    "command": command,
}
