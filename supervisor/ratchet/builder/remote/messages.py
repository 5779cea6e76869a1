"""What a builder's job adds to the protocol."""

import re

from relay.supervisor.budget.log import Gate
from relay.supervisor.harness.base import Progress
from relay.supervisor.ratchet.builder.in_session.assignment import Assignment
from relay.supervisor.ratchet.builder.in_session.trial import TrialReport
from relay.supervisor.remote.transfer import FileBatch
from relay.supervisor.session.spec import Ticket
from relay.supervisor.store.model import Model

MIRRORED = re.compile(r"relay-outbox/(?!lock$|ring-|doorbell$)\w[\w.-]*|lfs/objects/\w\w/\w\w/\w{64}")
"""The files of the clone's git directory that go to the supervisor, which takes no others."""


class PrepareClone(Model):
    champion: str


class CloneReady(Model):
    """The clone holds the champion and its setup."""

    ledger_bytes: int
    ledger_digest: str
    """Of the board's copy of the ledger, as the last job left it."""


class CarryOn(Model):
    """Put an earlier attempt into the clone."""

    assignment: Assignment


class CarriedOn(Model):
    tree: str | None


class CapsLeft(Model):
    """What the caps leave for the session. None is no cap."""

    tokens: float | None = None
    usd: float | None = None
    seconds: float | None = None


class StartSession(Model):
    """Its attachment is the ledger from `ledger_from` on. The paths are blank: the worker puts in its own."""

    ticket: Ticket
    prompt: str
    env: dict[str, str]
    budget_usd: float | None
    left: CapsLeft
    assignment: Assignment
    ledger_from: int
    draft_seconds: float


class SessionBegun(Model):
    prompt: str
    """As the CLI gets it, with the secrets of that machine hidden."""
    prompt_bytes: int
    session_id: str


class SessionSpend(Model):
    progress: Progress


class LogPiece(Model):
    """Its attachment goes at the end of that log."""

    is_stderr: bool


class OutboxFiles(FileBatch):
    """What has changed in the outbox. The session waits for `OutboxTaken`."""


class OutboxTaken(Model):
    intentions: dict[int, str]


class TrialDone(Model):
    report: TrialReport


class Draft(Model):
    """Work that is not submitted, in the attached bundle. It replaces the last draft. None withdraws that."""

    commit: str | None


class SessionEnded(Model):
    progress: Progress
    seconds: float
    exit_code: int | None
    killed: str | None
    gate: Gate
    warnings: list[str]
    stderr: str
    never_started: bool
    was_signalled: bool
    """The machine ended the whole job, as Slurm does at a time limit."""
