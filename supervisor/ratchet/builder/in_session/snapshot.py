"""What a round never holds."""

import posixpath

from relay.supervisor.config.models import Config
from relay.supervisor.ratchet.record.paths import OWN_PATHS


def left_out(config: Config) -> list[str]:
    """Relay's own files, and the reports that the checks write."""
    reports = (posixpath.join(config.directory or "", check.junit) for check in config.checks if check.junit)
    return [*OWN_PATHS, *reports]
