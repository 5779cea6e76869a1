"""ledger.jsonl, with the champion's file and ref, which follow it."""

import json

from relay.supervisor.ratchet.record.history import History
from relay.supervisor.ratchet.record.lines import Baseline, Line, Verdict
from relay.supervisor.ratchet.record.paths import RunPaths, ref
from relay.supervisor.store import files
from relay.supervisor.store.follower import Follower


class Ledger:
    """Reading needs no lock. The methods that write need the supervisor's."""

    def __init__(self, paths: RunPaths) -> None:
        self._paths = paths
        self.history = History()
        self.follower = Follower(paths.ledger, self.history.take)
        self.follower.catch_up()

    def append(self, line: Line) -> None:
        """A new champion takes two phases, so that a crash anywhere leaves the old one or the new."""
        data = {"kind": line.kind, **line.model_dump()}
        self.history.validate(data)
        if isinstance(line, Baseline) or (isinstance(line, Verdict) and line.promoted):
            files.replace(self._paths.promotion_marker, json.dumps({"round": line.round, "commit": line.commit}))
            self._write(data)
            self.finish_promotion()
        else:
            self._write(data)

    def finish_promotion(self) -> None:
        """The ledger names the champion: the new one if its verdict was written, and otherwise the old."""
        if self.history.champions:
            champion = self.history.champion
            self._paths.git("update-ref", ref(self.history.run, "champion"), champion.commit)
            files.replace(self._paths.champion, json.dumps(champion.identity) + "\n")
        files.remove(self._paths.promotion_marker)

    def abandon_submit(self) -> None:
        """An interrupted second submit may have moved the round's ref past the commit in the ledger."""
        if pending := self.history.pending:
            self._paths.git("update-ref", ref(self.history.run, f"rounds/{pending.round}"), pending.commit)
        files.remove(self._paths.submit_marker)

    def clear_stale_ref_locks(self) -> None:
        """Power loss can leave them. Call it only when no session is running."""
        if self.history.start:
            for lock in (self._paths.git.common_directory / ref(self.history.run, "")).rglob("*.lock"):
                files.remove(lock)

    def _write(self, data: dict[str, object]) -> None:
        self._paths.ledger.append(data)
        self.follower.catch_up()
