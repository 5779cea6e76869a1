"""Carrying a session's submissions from its outbox into the user's repository and the ledger."""

import json
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field, TypeAdapter

from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.boundary import EditableInputs
from relay.supervisor.ratchet.builder import lessons
from relay.supervisor.ratchet.builder.in_session.outbox import (
    HANDOVER_LIMIT,
    MOST_REMARKS,
    REMARK_LIMIT,
    SUMMARY_LIMIT,
    Outbox,
    OutboxEntry,
)
from relay.supervisor.ratchet.record.ledger import Ledger
from relay.supervisor.ratchet.record.lines import GivenTask, NoChange, Submission, parse
from relay.supervisor.ratchet.record.paths import RunPaths, ref
from relay.supervisor.store.clone import Clone
from relay.supervisor.store.git import GitError
from relay.supervisor.store.inbox import ReworkRequest
from relay.supervisor.store.model import Model
from relay.supervisor.text import clip, one_line, plain

_ENTRY = TypeAdapter(OutboxEntry)


class BuilderContext(Model):
    """What a builder's ticket holds, so that its session can be concluded even after a crash."""

    round_start: int
    notes: list[str] = Field(default_factory=list)
    marks: EditableInputs
    """The brief's digest and the file's caps as the session began."""
    round: int
    base: str
    """The champion that it started from."""
    clone: Path
    ledger_offset: int
    slot: int | None = None
    builder: str | None = None
    resolves: int | None = None
    is_remote: bool = False
    """The clone is on another machine, and only its outbox is here."""
    task: GivenTask | None = None
    rework: ReworkRequest | None = None
    carried: str | None = None
    """The tree that it started with, if that held an earlier attempt's work."""


class Intake:
    """It trusts nothing in the outbox, since the session can write whatever it likes there."""

    def __init__(self, paths: RunPaths, ledger: Ledger, session: int, context: BuilderContext) -> None:
        self._clone = Clone(paths.git, context.clone)
        self.outbox = Outbox(self._clone.path)
        self.warnings: list[str] = []
        self._git, self._ledger, self._session, self._context = paths.git, ledger, session, context
        self._lines_read = 0
        self._size_read = 0
        self._has_failed = False
        self._paths = paths
        self._taken = self._in_the_ledger()

    @property
    def rounds(self) -> int:
        return len({one.commit for one in self._taken if isinstance(one, Submission)})

    @property
    def no_change(self) -> NoChange | None:
        return next((one for one in reversed(self._taken) if isinstance(one, NoChange)), None)

    @property
    def has_notes(self) -> bool:
        return any(one.handover for one in self._taken)

    def collect(self) -> None:
        """Take what is new. A failure of the machine's is raised, and the next call tries again."""
        path = self.outbox.submissions
        if not path.is_file() or (size := path.stat().st_size) == self._size_read:
            return
        if self._has_failed:
            self._ledger.settle()
            self._taken = self._in_the_ledger()
        self._has_failed = True
        for text in self.outbox.lines()[self._lines_read :]:
            try:
                self._take(_ENTRY.validate_json(text))
            except ValueError as error:
                self.warnings.append(
                    f"a submission in the outbox is damaged and does not count: {one_line(str(error))}"
                )
            self._lines_read += 1
        self._size_read, self._has_failed = size, False

    def _in_the_ledger(self) -> list[Submission | NoChange]:
        """A supervisor that died, or a write that failed, may have taken some of this session's."""
        lines = (parse(json.loads(text)) for text in self._paths.ledger.lines(self._context.ledger_offset))
        return [one for one in lines if isinstance(one, Submission | NoChange) and one.session == self._session]

    def _take(self, entry: OutboxEntry) -> None:
        at, context = one_line(entry.at, 40), self._context
        if entry.session != self._session or any(one.at == at for one in self._taken):
            return
        said = {
            "at": at,
            "session": self._session,
            "summary": one_line(entry.summary, SUMMARY_LIMIT),
            "handover": clip(plain(entry.handover), HANDOVER_LIMIT),
            "resolves": context.resolves,
            "rework": context.rework,
            "caveats": _remarks(entry.caveats),
            "follow_ups": _remarks(entry.follow_ups),
            "lessons": _remarks(entry.lessons),
        }
        if entry.commit is None:
            line: Submission | NoChange = NoChange.model_validate({"kind": "no_change", **said})
        else:
            work = {"round": context.round, "commit": entry.commit, "tree": entry.tree, "promote": entry.promote}
            origin = {"base": context.base, "slot": context.slot, "builder": context.builder, "task": context.task}
            work["unfinished"] = (entry.unfinished and context.task is not None) or None
            line = Submission.model_validate({"kind": "round", **said, **work, **origin})
            self._import_commit(line, self.outbox.pack(Path(entry.pack or "").name))
            self._clone.hand_over_lfs()
            said_before = set(self.warnings)
            self.warnings += [one_line(text, 400) for text in entry.warnings[:20] if text not in said_before]
        self._keep_lessons(line.lessons)  # First, since an entry that is in the ledger is never taken again.
        self._ledger.append(line)
        self._taken.append(line)

    def _keep_lessons(self, learnt: Sequence[str]) -> None:
        try:
            lessons.add(self._paths.lessons, learnt)
        except RelayError as error:
            self.warnings.append(f"its lessons are only in the ledger: {error.problem.rstrip('.')}")

    def _import_commit(self, submission: Submission, pack: Path) -> None:
        git, commit = self._git, submission.commit
        if not pack.is_file():
            raise ValueError("its files are gone")
        try:
            with pack.open("rb") as objects:
                git.raw("unpack-objects", "-q", stdin=objects)
        except GitError:
            if git.attempt("verify-pack", str(pack)) is None:
                raise ValueError("its files cannot be read") from None
            raise
        if git.resolve(f"{commit}^{{tree}}", f"{commit}^", f"{commit}^2") != [submission.tree, submission.base, None]:
            raise ValueError("its commit is not one change on top of the champion")
        git("update-ref", ref(self._ledger.history.run, f"rounds/{submission.round}"), commit)


def _remarks(texts: Sequence[str]) -> list[str]:
    return [line for text in texts[:MOST_REMARKS] if (line := one_line(text, REMARK_LIMIT))]
