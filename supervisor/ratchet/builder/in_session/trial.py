"""`relay round try`: have the supervisor put this work through the gates and the measuring, as it will be judged."""

import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.ratchet.builder.in_session.assignment import Assignment
from relay.supervisor.ratchet.builder.in_session.outbox import Outbox
from relay.supervisor.store import files
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.clone.contents import snapshot
from relay.supervisor.store.git import Git

_LOOK_SECONDS = 0.1
_MAX_BYTES = 4096


@dataclass(frozen=True)
class TrialRequest:
    """It lies in the outbox until its report has been read."""

    tree: str
    commit: str
    pack: str
    at: float

    @classmethod
    def read(cls, outbox: Outbox) -> "TrialRequest | None":
        """Anything that is no request counts as none, since a session may write what it likes there."""
        if not (path := _request_path(outbox)).is_file():
            return None
        try:
            with path.open("rb") as file:
                found = json.loads(file.read(_MAX_BYTES))
            return cls(str(found["tree"]), str(found["commit"]), str(found["pack"]), float(found["at"]))
        except (OSError, ValueError, TypeError, KeyError, RecursionError):
            return None


@dataclass(frozen=True)
class TrialReport:
    """It lies on the board."""

    asked_at: float
    text: str

    def post(self, board: Path, session: int) -> None:
        files.replace(report_path(board, session), json.dumps(asdict(self)), durable=False)

    @classmethod
    def read(cls, board: Path, session: int) -> "TrialReport | None":
        path = report_path(board, session)
        return cls(**json.loads(path.read_bytes())) if path.exists() else None


def report_path(board: Path, session: int) -> Path:
    return board / f"trial-{session}.json"


def try_work(assignment: Assignment, seconds: float) -> str:
    """Asking again about the same files goes on waiting for the same trial."""
    outbox = Outbox(Path(assignment.clone))
    with outbox.locked():
        request = _ask(assignment, outbox)
    outbox.ring()
    limit = time.monotonic() + seconds
    while not (report := TrialReport.read(Path(assignment.board), assignment.session)) or report.asked_at != request.at:
        if time.monotonic() >= limit:
            remedy = "Run `relay round try` again, before you change any file, to go on waiting for it."
            raise RelayError("The trial is still queued or running.", Exit.FAILURE, remedy=remedy)
        time.sleep(_LOOK_SECONDS)
    files.remove(_request_path(outbox))
    return report.text


def _ask(assignment: Assignment, outbox: Outbox) -> TrialRequest:
    clone = Clone(Git(Path(assignment.root), Path(assignment.git_directory)), Path(assignment.clone))
    with _index_put_back(clone):
        tree = snapshot(clone, assignment.champion, assignment.leave_out).tree
    if (earlier := TrialRequest.read(outbox)) and earlier.tree == tree:
        return earlier
    commit = clone.git("commit-tree", tree, "-p", assignment.champion, "-m", f"Trial for round {assignment.round}")
    revisions = f"{commit}\n^{assignment.champion}\n".encode()
    pack = clone.git("pack-objects", "--quiet", "--revs", str(outbox.pack_prefix), stdin=revisions)
    request = TrialRequest(tree, commit, pack, time.time())
    files.replace(_request_path(outbox), json.dumps(asdict(request)), durable=False)
    return request


@contextmanager
def _index_put_back(clone: Clone) -> Iterator[None]:
    """A snapshot stages everything. The builder works on, and `git diff` and `git checkout FILE` must still work."""
    index = clone.git.directory / "index"
    kept = shutil.copy2(index, index.with_name("index-before-trial")) if index.exists() else None
    try:
        yield
    finally:
        if kept:
            os.replace(kept, index)


def _request_path(outbox: Outbox) -> Path:
    return outbox.folder / "trial.json"
