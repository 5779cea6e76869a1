"""ledger.jsonl, with the champion's file and ref, which follow it."""

import json
import threading
from contextlib import AbstractContextManager

from relay.supervisor.ratchet.record.history import History
from relay.supervisor.ratchet.record.lines import (
    Baseline,
    Line,
    Overruling,
    Revision,
    Submission,
    Verdict,
    Verification,
)
from relay.supervisor.ratchet.record.paths import RunPaths, ref
from relay.supervisor.store import files
from relay.supervisor.store.follower import Follower
from relay.supervisor.text import timestamp

_ONLY_WHEN_USED = ("task", "slot", "builder", "resolves", "conflicts", "rework", "gone", "accepted", "unfinished")


class Ledger:
    """Only the supervisor writes. Each method takes the locks that it needs, and some run git, so hold none."""

    def __init__(self, paths: RunPaths, record_lock: AbstractContextManager[object]) -> None:
        self._paths = paths
        self._record_lock = record_lock
        self.champion_lock = threading.RLock()
        """Keeps the champion, its file and its ref as they are. Git may run under it, so it is taken first."""
        self.history = History()
        self.follower = Follower(paths.ledger, self.history.take)
        self.follower.catch_up()

    def append(self, line: Line) -> None:
        """A new champion takes two phases, so that a crash anywhere leaves the old one or the new."""
        unused = {name for name in _ONLY_WHEN_USED if getattr(line, name, None) is None}
        data = {"kind": line.kind, **line.model_dump(exclude=unused)}
        if not (
            isinstance(line, Baseline | Overruling | Verification) or (isinstance(line, Verdict) and line.promoted)
        ):
            self._write(data)
            return
        with self.champion_lock:
            with self._record_lock:
                self.history.validate(data)
            files.replace(self._paths.promotion_marker, json.dumps({"round": line.round, "commit": line.commit}))
            self._write(data)
            self.finish_promotion()

    def revise(self, merged: Submission) -> None:
        """Put a commit that Relay made from a waiting round's in its place. The builder's own stays pinned."""
        git, run, number = self._paths.git, self.history.run, merged.round
        updates = f"update {ref(run, f'rounds/{number}')} {merged.commit}\n"
        if not git.resolve(submitted := ref(run, f"submitted/{number}"))[0]:
            updates = f"update {submitted} {self.history.waiting[number].commit}\n{updates}"
        git("update-ref", "--stdin", stdin=updates.encode())
        self.append(Revision(at=timestamp(), **merged.model_dump(include={"round", "commit", "tree", "base"})))

    def settle(self) -> None:
        """Finish or undo an append that failed."""
        with self._record_lock:
            self._paths.ledger.settle()
            self.follower.catch_up()

    def finish_promotion(self) -> None:
        """The ledger names the champion: the new one if its verdict was written, and otherwise the old."""
        if self.history.champions:
            champion = self.history.champion
            self._paths.git("update-ref", ref(self.history.run, "champion"), champion.commit)
            files.replace(self._paths.champion, json.dumps(champion.identity) + "\n")
        files.remove(self._paths.promotion_marker)

    def clear_stale_ref_locks(self) -> None:
        """Power loss can leave them. Call it only when no session is running."""
        if self.history.start:
            for lock in (self._paths.git.common_directory / ref(self.history.run, "")).rglob("*.lock"):
                files.remove(lock)

    def _write(self, data: dict[str, object]) -> None:
        with self._record_lock:
            self.history.validate(data)
            self._paths.ledger.append(data)
            self.follower.catch_up()
