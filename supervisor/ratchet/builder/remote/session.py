"""A remote builder's session as the supervisor follows it: spend, logs and submissions arrive as they happen."""

import time
from contextlib import closing, suppress
from dataclasses import replace
from math import isfinite
from pathlib import Path

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.harness.base import Failure, Progress
from relay.supervisor.harness.registry import HARNESSES
from relay.supervisor.ratchet.builder.remote.messages import (
    CapsLeft,
    LogPiece,
    SessionBegun,
    SessionEnded,
    SessionSpend,
)
from relay.supervisor.ratchet.builder.remote.outbox import RemoteOutbox
from relay.supervisor.ratchet.builder.tools import RunTools, ToolChanges
from relay.supervisor.remote.channel import Envelope
from relay.supervisor.remote.job import NodeLost, RemoteJob
from relay.supervisor.session.live import Allowance
from relay.supervisor.session.spec import NODE_LOST, Outcome, Ticket
from relay.supervisor.store import files
from relay.supervisor.store.secrets import hide
from relay.supervisor.text import one_line


class RemoteSession:
    def __init__(
        self,
        job: RemoteJob,
        harness: HarnessConfig,
        ticket: Ticket,
        folder: Path,
        allowance: Allowance,
        outbox: RemoteOutbox,
        tools: RunTools,
    ) -> None:
        self._job, self._harness, self._ticket, self._folder = job, harness, ticket, folder
        self._allowance, self._outbox = allowance, outbox
        self._tools = tools
        self._warnings: list[str] = []
        self._progress = Progress()
        self._began = time.monotonic()
        self._told = self.left

    @property
    def left(self) -> CapsLeft:
        """The worker keeps to it by itself, so the caps hold even while the supervisor cannot be heard."""
        left, progress = self._allowance.left(), self._progress
        takes_budget = HARNESSES[self._harness.name].TAKES_BUDGET
        if ((progress.cost_usd if takes_budget else self._allowance.usd_of(progress)) or 0) >= left.usd:
            return CapsLeft(tokens=0, usd=0)
        tokens, usd, seconds = (one if isfinite(one) else None for one in (left.tokens, left.usd, left.seconds))
        return CapsLeft(tokens=tokens, usd=usd, seconds=seconds)

    def follow(self) -> Outcome:
        job, interrupts = self._job, self._job.runner.interrupts
        job.overhear = self._take_news
        try:
            with closing(self._outbox):
                while interrupts.count < 2:
                    if interrupts.count:
                        job.cancel()
                    envelope = job.receive()
                    with job.distrusting():
                        if envelope and envelope.holds(SessionEnded):
                            self._charge((end := envelope.open(SessionEnded)).progress)
                            self._outbox.finish()
                            return self._outcome(end)
                        self._keep_up(envelope)
                raise job.lose("was not waited for")
        except NodeLost as lost:
            return self._lost(str(lost))

    def _take_news(self, envelope: Envelope) -> bool:
        if envelope.holds(SessionSpend):
            self._charge(envelope.open(SessionSpend).progress)
        elif envelope.holds(LogPiece):
            with suppress(OSError):
                name = "stderr.txt" if envelope.open(LogPiece).is_stderr else "stream.jsonl"
                files.append(self._folder / name, envelope.file.read(), durable=False)
        return envelope.holds(SessionSpend) or envelope.holds(LogPiece)

    def _keep_up(self, envelope: Envelope | None) -> None:
        if envelope is None:
            self._charge(self._progress)
        elif envelope.holds(SessionBegun):
            begun = envelope.open(SessionBegun)
            self._ticket.prompt_bytes, self._progress.session_id = begun.prompt_bytes, begun.session_id
            files.replace(self._folder / "prompt.md", hide(begun.prompt), durable=False)
        elif envelope.holds(ToolChanges):
            self._warnings += self._tools.take(envelope.open(ToolChanges), envelope.file)
        else:
            self._outbox.take(envelope)
        self._outbox.attend()
        if ((left := self.left).tokens, left.usd) != (self._told.tokens, self._told.usd):
            self._job.send(left)
            self._told = left

    def _charge(self, progress: Progress) -> None:
        progress.session_id = progress.session_id or self._progress.session_id
        self._progress = progress
        self._allowance.charge(self._ticket, progress, time.monotonic() - self._began)

    def _outcome(self, end: SessionEnded) -> Outcome:
        interrupts, killed = self._job.runner.interrupts, end.killed
        if not interrupts.count and (killed == "pause" or end.was_signalled):
            return self._lost(f"the job on {self._job.node} was ended from outside, as at a time limit")
        self._ticket.seconds = end.seconds
        killed = interrupts.reason if killed == "pause" else killed
        warnings = [one_line(warning, 600) for warning in (*end.warnings, *self._warnings)]
        return Outcome(
            self._ticket,
            self._harness,
            end.progress,
            end.exit_code,
            killed,
            end.gate,
            warnings,
            end.stderr,
            end.never_started,
        )

    def _lost(self, how: str) -> Outcome:
        interrupts = self._job.runner.interrupts
        self._ticket.seconds = time.monotonic() - self._began
        progress = replace(self._progress, failure=None if interrupts.count else Failure("transient"))
        killed = interrupts.reason if interrupts.count else NODE_LOST
        warning = f"{how}. The session is charged as far as it had reported, and is not run again"
        return Outcome(self._ticket, self._harness, progress, None, killed, "not_fired", [warning])
