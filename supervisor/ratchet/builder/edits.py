"""Edits to the brief and the caps while a supervisor runs."""

from relay.supervisor.budget.account import Account
from relay.supervisor.config.load import load_config
from relay.supervisor.config.models import Caps
from relay.supervisor.ratchet import boundary
from relay.supervisor.ratchet.record import bar
from relay.supervisor.ratchet.record.mirror import mirror_user_files
from relay.supervisor.ratchet.record.paths import RunPaths


class Edits:
    def __init__(self, paths: RunPaths, account: Account) -> None:
        self._paths = paths
        self._account = account
        self._file_caps = load_config(paths.root).caps

    def inputs(self) -> boundary.EditableInputs:
        return boundary.editable_inputs(self._file_caps, bar.Bar.read(self._paths))

    def take(self, caps: Caps) -> None:
        """A session can edit relay.json, so a running supervisor lets a cap go down and never up."""
        before = self._file_caps.model_dump()
        self._account.lower_caps({cap: value for cap, value in caps if value and value != before[cap]})
        self._file_caps = caps
        mirror_user_files(self._paths)
