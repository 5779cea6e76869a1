"""A builder's session as the worker runs it, with the same launch, hooks, keeper and limits as at home."""

import hashlib
import json
import os
import shutil
import stat
import time
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from math import inf
from pathlib import Path

from relay.supervisor.budget.reservations import Lease
from relay.supervisor.budget.spend import Cost, price
from relay.supervisor.errors import Stop
from relay.supervisor.harness.base import Progress
from relay.supervisor.harness.instructions import builders_carry
from relay.supervisor.ratchet.builder.in_session.assignment import Assignment
from relay.supervisor.ratchet.builder.in_session.board import Board
from relay.supervisor.ratchet.builder.in_session.outbox import Outbox
from relay.supervisor.ratchet.builder.in_session.resume import carry_on
from relay.supervisor.ratchet.builder.in_session.trial import report_path
from relay.supervisor.ratchet.builder.local import prepare_clone
from relay.supervisor.ratchet.builder.remote.messages import (
    MIRRORED,
    CapsLeft,
    CarriedOn,
    CarryOn,
    CloneReady,
    Draft,
    LogPiece,
    OutboxFiles,
    OutboxTaken,
    PrepareClone,
    SessionBegun,
    SessionEnded,
    SessionSpend,
    StartSession,
    TrialDone,
)
from relay.supervisor.ratchet.builder.rules import spec_in
from relay.supervisor.ratchet.builder.tools import SessionTools, ToolFiles
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.remote import bundles, transfer
from relay.supervisor.remote.channel import BrokenChannel, Envelope
from relay.supervisor.remote.link import Link
from relay.supervisor.remote.messages import UploadOffer
from relay.supervisor.remote.transfer import FileInfo
from relay.supervisor.remote.worker import Worker
from relay.supervisor.session import launch
from relay.supervisor.session.live import Allowance, LiveSession
from relay.supervisor.store import files
from relay.supervisor.store.clone import Clone, contents
from relay.supervisor.store.git import AS_RELAY, Git, GitError
from relay.supervisor.text import redact

# What a live session writes beyond this size is more likely a log or a checkpoint than its work.
LARGEST_LIVE_FILE = 1024 * 1024


def serve_builder(worker: Worker) -> None:
    paths, config = RunPaths(worker.cache.git), worker.config
    with worker.clone_number(paths.numbered_clones) as number:
        clone, board = (
            Clone(paths.git, paths.numbered_clone(number), builders_carry(config)),
            Board(paths.board / str(number)),
        )
        prepare_clone(clone, config, worker.runner, worker.receive().open(PrepareClone).champion)
        ledger = board.ledger_contents()
        worker.link.send(CloneReady(ledger_bytes=len(ledger), ledger_digest=hashlib.sha256(ledger).hexdigest()))
        envelope, carried = worker.receive(), None
        if envelope.holds(CarryOn):
            carried = carry_on(_placed(envelope.open(CarryOn).assignment, paths, clone, board))
            worker.link.send(CarriedOn(tree=carried))
            envelope = worker.receive()
        start = envelope.open(StartSession)
        files.replace(board.ledger, ledger[: start.ledger_from] + envelope.file.read(), durable=False)
        try:
            WorkerSession(worker, paths, clone, board, start, carried).run()
        finally:
            with suppress(OSError):
                files.remove(report_path(board.folder, start.assignment.session))


def _placed(assignment: Assignment, paths: RunPaths, clone: Clone, board: Board) -> Assignment:
    root, directory = str(paths.root), str(paths.git.directory)
    return assignment._replace(root=root, git_directory=directory, clone=str(clone.path), board=str(board.folder))


class WorkerSession:
    def __init__(
        self, worker: Worker, paths: RunPaths, clone: Clone, board: Board, start: StartSession, carried: str | None
    ) -> None:
        self._worker, self._link, self._clone, self._board = worker, worker.link, clone, board
        self._outbox = Outbox(clone.path)
        self._assignment = _placed(start.assignment, paths, clone, board)
        self._carried = carried
        self._drafts = Drafts(worker.link, clone, start.assignment, worker.scratch, start.draft_seconds)
        harness = worker.config.harness.model_copy(update={"fallback": []})
        self._spec = spec_in(paths, worker.config, clone.path, harness, start.prompt, start.env)
        given = worker.receive()
        self._tools = SessionTools(paths.tools_copy(clone.path), given.open(ToolFiles), given.file)
        plan = launch.plan(self._spec, harness, start.budget_usd, worker.runner.sandbox)
        ticket = start.ticket.model_copy(update={"cwd": self._spec.cwd, "scratch": plan.request.scratch})
        allowance = Allowance(Lease(ticket.session, Cost()), self._left_now, self._usd_of)
        self._live = LiveSession(plan, ticket, worker.scratch, worker.config.session, allowance)
        self._left, self._left_since = start.left, time.monotonic()
        self._reported = ""
        self._logged = {"stream.jsonl": 0, "stderr.txt": 0}
        self._mirrored: dict[str, FileInfo] = {}

    def run(self) -> None:
        live, link, plan = self._live, self._link, self._live.plan
        self._outbox.empty()
        prompt, size = redact(plan.launch.prompt, plan.secrets), len(plan.launch.prompt.encode(errors="replace"))
        link.send(SessionBegun(prompt=prompt, prompt_bytes=size, session_id=plan.request.session_id))
        try:
            with self._assignment.posted(), self._outbox.attended(self._attend) as bell, link.ringing(bell):
                outcome = live.run(self._worker.runner, replace(self._spec, on_activity=self._report))
        finally:
            shutil.rmtree(plan.request.scratch, ignore_errors=True)
        self._report()
        self._send_outbox()
        try:
            outcome.warnings += self._drafts.finish(self._settled_trees())
        except GitError as error:
            outcome.warnings.append(f"the clone could not be read, so its last unsubmitted work is not saved: {error}")
        link.send(*self._tools.changes())
        finished = SessionEnded(
            progress=outcome.progress,
            seconds=outcome.ticket.seconds,
            exit_code=outcome.exit_code,
            killed=outcome.killed,
            gate=outcome.gate,
            warnings=outcome.warnings,
            stderr=outcome.stderr,
            never_started=outcome.never_started,
            was_signalled=not outcome.killed and self._worker.was_signalled(outcome.exit_code),
        )
        link.send(finished)

    def _attend(self) -> None:
        """If the supervisor is gone, the link has already asked for the session to be ended."""
        with suppress(BrokenChannel, Stop, OSError):
            while envelope := self._link.poll():
                self._heed(envelope)
            if self._send_outbox():
                while not (answer := self._link.receive()).holds(OutboxTaken):
                    self._heed(answer)
                self._heed(answer)
        if self._drafts.is_due:
            self._drafts.keep_up(self._settled_trees())

    def _heed(self, envelope: Envelope) -> None:
        if envelope.holds(CapsLeft):
            self._left, self._left_since = envelope.open(CapsLeft), time.monotonic()
        elif envelope.holds(UploadOffer):
            self._worker.cache.receive_upload(self._link, envelope.open(UploadOffer))
        elif envelope.holds(TrialDone):
            envelope.open(TrialDone).report.post(self._board.folder, self._assignment.session)
        else:
            self._board.show_intentions(envelope.open(OutboxTaken).intentions)

    def _report(self) -> None:
        """The log goes first, so that a recovery never finds spend without the lines that show it.

        The session's own thread calls it, so that no slow submission or draft holds back news of spend.
        """
        progress = self._live.reader.progress
        for name, sent in self._logged.items():
            if (path := self._worker.scratch / name).exists() and path.stat().st_size > sent:
                with path.open("rb") as log:
                    log.seek(sent)
                    rest = log.read()
                self._logged[name] += len(rest)
                self._link.send(LogPiece(is_stderr=name == "stderr.txt"), BytesIO(rest))
        if (spent := repr((progress.tokens, progress.cost_usd, progress.turns))) != self._reported:
            self._reported = spent
            self._link.send(SessionSpend(progress=progress))

    def _send_outbox(self) -> bool:
        """Returns whether anything had changed. The list of submissions goes last, after the files that it names."""
        directory = self._clone.git.directory
        found = transfer.scan(directory, [self._outbox.folder.name, "lfs/objects"])
        changed = [
            name
            for name, item in found.items()
            if stat.S_ISREG(item.mode) and MIRRORED.fullmatch(name) and self._mirrored.get(name) != item
        ]
        if changed:
            changed.sort(key=lambda name: name.endswith(self._outbox.submissions.name))
            batch, contents = transfer.pack(directory, {name: found[name] for name in changed})
            self._link.send(OutboxFiles(items=batch.items), contents)
            self._mirrored = found
        return bool(changed)

    def _settled_trees(self) -> list[str | None]:
        """Those that need no saving: the last one submitted or else the champion's, and what the session was given."""
        submitted = None
        with suppress(ValueError, AttributeError):
            trees = [json.loads(line).get("tree") for line in self._outbox.lines()]
            submitted = next(filter(None, reversed(trees)), None)
        return [submitted or self._assignment.champion_tree, self._carried]

    def _left_now(self) -> Cost:
        left = self._left
        tokens, usd, seconds = (inf if one is None else one for one in (left.tokens, left.usd, left.seconds))
        return Cost(tokens, usd, seconds - (time.monotonic() - self._left_since))

    def _usd_of(self, progress: Progress) -> float | None:
        """An estimate needs the whole run's prices, so that is left to the supervisor."""
        prices = self._spec.harness.prices
        return price(progress.tokens, prices) if progress.cost_usd is None and prices else progress.cost_usd


class Drafts:
    """Copies of the builder's unsubmitted work, so that a lost node or a killed supervisor costs little of it.

    Made before the session starts. While that lives, its git directory is neither disturbed nor trusted.
    """

    def __init__(self, link: Link, clone: Clone, assignment: Assignment, scratch: Path, seconds: float) -> None:
        self._link, self._clone, self._base, self._seconds = link, clone, assignment.champion, seconds
        self._leave_out = assignment.leave_out
        self._due = time.monotonic() + seconds
        self._tree: str | None = None
        self._git = Git(clone.path, scratch / "drafts")
        self._is_initialised = False
        theirs, ours = clone.git.directory, self._git.directory
        files.replace(ours / "objects/info/alternates", os.fsencode(theirs / "objects") + b"\n", durable=False)
        files.replace(ours / "info/exclude", (theirs / "info/exclude").read_bytes(), durable=False)
        shutil.copy2(theirs / "index", ours / "index")  # With its time, by which git knows which entries to doubt.

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def keep_up(self, settled: Container[str | None]) -> None:
        """`settled` holds the trees that the supervisor has anyway."""
        with suppress(GitError, OSError):  # Files come and go under it. The next try may have better luck.
            self._send(self._git, self._live_tree(), settled)
        self._due = time.monotonic() + self._seconds

    def finish(self, settled: Container[str | None]) -> Sequence[str]:
        """Once the session's tree is gone, everything counts, as on the supervisor's machine. Returns any warnings."""
        self._tree = None
        taken = contents.salvage(self._clone, self._base, self._leave_out)
        self._send(self._clone.git, taken.tree, settled)
        return () if taken.tree in settled else taken.warnings

    def _live_tree(self) -> str:
        git = self._git
        if not self._is_initialised:
            git("init", "--quiet", "--template=", f"--object-format={bundles.object_format(self._base)}")
            self._is_initialised = True
        excluded = [f":(exclude,literal,icase){path}" for path in self._leave_out]
        changed = git.paths("ls-files", "-z", "--modified", "--others", "--exclude-standard", "--", *excluded)
        wanted = [path for path in changed if _is_small(git.root / path)]
        git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=os.fsencode("\0".join(wanted)))
        return git("write-tree")

    def _send(self, git: Git, tree: str, settled: Container[str | None]) -> None:
        if tree == self._tree:
            return
        self._tree = tree
        if tree in settled:
            self._link.send(Draft(commit=None))
        else:
            commit = git("commit-tree", tree, "-p", self._base, "-m", "Unsubmitted work", env=AS_RELAY)
            self._link.send(Draft(commit=commit), bundles.make(git, [commit], [self._base]))


def _is_small(path: Path) -> bool:
    """A file that is gone counts, and a repository inside the clone does not."""
    if path.is_symlink() or not path.exists():
        return True
    return path.is_file() and path.stat().st_size <= LARGEST_LIVE_FILE
