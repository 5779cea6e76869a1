"""The supervisor's copy of what a remote session leaves in its clone."""

import stat
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from relay.supervisor.ratchet.builder.in_session.assignment import Assignment
from relay.supervisor.ratchet.builder.in_session.board import Board
from relay.supervisor.ratchet.builder.in_session.outbox import Outbox
from relay.supervisor.ratchet.builder.in_session.resume import read_wanted
from relay.supervisor.ratchet.builder.in_session.trial import TrialReport
from relay.supervisor.ratchet.builder.remote.messages import (
    MIRRORED,
    Draft,
    OutboxFiles,
    OutboxTaken,
    TrialDone,
)
from relay.supervisor.remote import bundles, transfer
from relay.supervisor.remote.channel import BrokenChannel, Envelope
from relay.supervisor.remote.job import RemoteJob
from relay.supervisor.remote.upload import upload
from relay.supervisor.store.git import Git, GitError
from relay.supervisor.text import one_line


class RemoteOutbox:
    """A helper thread imports what arrives, in order, so that the session's spend is counted meanwhile."""

    def __init__(
        self, job: RemoteJob, git: Git, assignment: Assignment, draft_ref: str, attend: Callable[[], None]
    ) -> None:
        self._attend = attend
        self._job, self._git, self._assignment, self._draft_ref = job, git, assignment, draft_ref
        self._outbox, self._board = Outbox(Path(assignment.clone)), Board(Path(assignment.board))
        self._report: TrialReport | None = None
        self._uploaded: set[str] = set()
        self._has_draft = False
        self._wanted: str | None = None
        """A commit that `relay round resume` is waiting for."""
        self._helper = ThreadPoolExecutor(1)
        self._jobs: deque[Future[None]] = deque()

    def take(self, envelope: Envelope) -> None:
        work = self._take_draft if envelope.holds(Draft) else self._take_files
        self._jobs.append(self._helper.submit(work, envelope))

    def attend(self) -> None:
        """Call it often, from the thread that receives the worker's messages. It raises what the helper has raised."""
        while self._jobs and self._jobs[0].done():
            self._jobs.popleft().result()
        if not self._jobs:
            if wanted := self._wanted:
                self._wanted = None
                upload(self._job, self._git, [wanted])
                self._acknowledge()
            self._jobs.append(self._helper.submit(self._catch_up))

    def finish(self) -> None:
        while self._jobs:
            self._jobs.popleft().result()

    def close(self) -> None:
        self._helper.shutdown()

    def _take_files(self, envelope: Envelope) -> None:
        batch = envelope.open(OutboxFiles)
        for name, item in batch.items.items():
            if not (MIRRORED.fullmatch(name) and stat.S_ISREG(item.mode)):
                raise BrokenChannel(f"sent a file that belongs in no outbox: {one_line(name, 80)}")
        transfer.unpack(self._outbox.folder.parent, batch, envelope.file)
        if any(name.endswith(self._outbox.submissions.name) for name in batch.items):
            self._drop_draft()
        self._catch_up()
        wanted = read_wanted(self._outbox)
        if wanted and wanted not in self._uploaded:
            self._uploaded.add(wanted)
            # It gets only work of this run's builders.
            if wanted in (self._assignment.resumable, *(one.commit for one in self._board.rounds())):
                self._wanted = wanted
                return
        self._acknowledge()

    def _acknowledge(self) -> None:
        self._job.send(OutboxTaken(intentions=self._board.intentions()))

    def _catch_up(self) -> None:
        """Take in what has arrived, and pass on the report of a trial that has ended."""
        self._attend()
        report = TrialReport.read(self._board.folder, self._assignment.session)
        if report and report != self._report:
            self._job.send(TrialDone(report=report))
            self._report = report

    def _take_draft(self, envelope: Envelope) -> None:
        commit = envelope.open(Draft).commit
        if commit is None:
            self._drop_draft()
            return
        try:
            bundles.unpack(self._git, envelope.file)
            self._git("update-ref", "--", self._draft_ref, commit)
            self._has_draft = True
        except GitError as error:
            self._job.runner.watcher.say(f"Warning: unsubmitted work from {self._job.node} was not saved: {error}")

    def _drop_draft(self) -> None:
        if self._has_draft:
            self._git.attempt("update-ref", "-d", self._draft_ref)
            self._has_draft = False
