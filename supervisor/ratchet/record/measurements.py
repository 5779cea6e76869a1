"""The champions' measurements, which rounds are judged against.

They name sealed checks and can be megabytes long, so they lie beside the ledger's mirror and not in the ledger. Each is
stored twice, under a checksum.
"""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from relay.supervisor.config.models import Config
from relay.supervisor.evaluate.results import Measurement
from relay.supervisor.ratchet.record import bar
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.store import files
from relay.supervisor.store.clone import carry
from relay.supervisor.store.model import Model


class StoredMeasurement(Model):
    setup: str | None
    """The command that it was measured after. It is not frozen, so it may have changed since."""
    carried: str = ""
    """A digest of the carried files that it was measured with. They are not frozen either."""
    measurement: Measurement


class Measurements:
    """Of any commit, under the checks, the judge and the sealed checks as they are now."""

    def __init__(self, paths: RunPaths, config: Config) -> None:
        self._config = config
        self._root = paths.root
        self._sealed = bar.sealed_digest(paths.sealed)
        self._bar = bar.digest(bar.config_digests(config), self._sealed)
        self._folders = (paths.engine.private / "measurements", paths.engine.mirror / "measurements")

    def read(self, commit: str) -> StoredMeasurement | None:
        """None when no sound copy exists."""
        for path in self._copies(commit):
            with suppress(OSError, ValueError):
                checksum, _, content = path.read_bytes().partition(b"\n")
                if checksum == _checksum(content):
                    return StoredMeasurement.model_validate_json(content)
        return None

    def has_new_inputs(self, recorded: StoredMeasurement) -> bool:
        return recorded.setup != self._config.setup or recorded.carried != self._carried

    @cached_property
    def _carried(self) -> str:
        return carry.digest(self._config.carried, self._root)

    def write(self, commit: str, measurement: Measurement) -> None:
        recorded = StoredMeasurement(setup=self._config.setup, carried=self._carried, measurement=measurement)
        content = recorded.model_dump_json().encode()
        for path in self._copies(commit):
            files.replace(path, _checksum(content) + b"\n" + content, mode=0o600)

    def keep_only(self, commits: Collection[str]) -> None:
        """Call it once the newest of them is written."""
        for folder in self._folders:
            for path in folder.glob("*.json"):
                if path.name.partition("-")[0] not in commits:
                    files.remove(path)

    def _copies(self, commit: str) -> list[Path]:
        return [folder / f"{commit}-{self._bar}.json" for folder in self._folders]


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
