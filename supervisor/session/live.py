"""One session from spawn to exit: read its output, and say when it must be ended."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path

from relay.supervisor.budget.reservations import Lease
from relay.supervisor.budget.spend import Cost
from relay.supervisor.config.models import SessionConfig
from relay.supervisor.harness.base import Event, Progress
from relay.supervisor.process.messages import Ended, Spawn
from relay.supervisor.process.runner import Monitor, Runner
from relay.supervisor.process.sandbox.hints import refused_hosts
from relay.supervisor.process.watcher import Activity
from relay.supervisor.session import hooking
from relay.supervisor.session.launch import LaunchPlan
from relay.supervisor.session.spec import Outcome, SessionSpec, Ticket
from relay.supervisor.store import files
from relay.supervisor.text import duration, one_line

CHECKPOINT = "checkpoint.json"
_CHECKPOINT_SECONDS = 30
_STDERR_BYTES = 16 * 1024


def events(lines: bytes) -> Iterator[Event]:
    """The JSON objects among these lines. Anything else is skipped."""
    for line in lines.split(b"\n"):
        if line.lstrip().startswith(b"{"):
            try:
                event = json.loads(line.decode(errors="replace"))
            except (ValueError, RecursionError):
                continue
            yield event


def read_stderr(folder: Path) -> str:
    try:
        with (folder / "stderr.txt").open("rb") as file:
            file.seek(max(0, file.seek(0, 2) - _STDERR_BYTES))
            return file.read().decode(errors="replace")
    except OSError:
        return ""


@dataclass(frozen=True)
class Allowance:
    """What the caps leave for this session."""

    lease: Lease
    """It is kept up to date with what the session spends, for the sake of the other live sessions."""
    left: Callable[[], Cost]
    usd_of: Callable[[Progress], float | None]

    def charge(self, ticket: Ticket, progress: Progress, seconds: float) -> None:
        """Tell the other live sessions, and a recovery, what has been spent."""
        self.lease.spent = Cost(progress.tokens.total, self.usd_of(progress) or 0)
        has_spent = (progress.tokens, progress.cost_usd) != (ticket.tokens, ticket.cost_usd)
        if has_spent or seconds - ticket.seconds >= _CHECKPOINT_SECONDS:
            ticket.tokens, ticket.cost_usd, ticket.seconds = progress.tokens, progress.cost_usd, seconds
            _checkpoint(ticket)


def _checkpoint(ticket: Ticket) -> None:
    """The stored stream may lose its middle; this keeps the whole sum for a recovery."""
    with suppress(OSError):
        files.replace(ticket.scratch / CHECKPOINT, ticket.model_dump_json(), durable=False)


class LiveSession(Monitor):
    def __init__(
        self, plan: LaunchPlan, ticket: Ticket, folder: Path, timing: SessionConfig, allowance: Allowance
    ) -> None:
        super().__init__(Activity("session", f"session {ticket.session} ({ticket.role})", deadline=ticket.deadline))
        self.plan = plan
        self.ticket = ticket
        self.folder = folder
        self.timing = timing
        self.allowance = allowance
        self.reader = plan.harness.reader(plan.request)
        self._heard_at = 0.0
        self._finished_at = inf
        self._on_activity: Callable[[], None] | None = None
        self._is_called_off: Callable[[], bool] | None = None
        self._is_unwanted = False

    def run(self, runner: Runner, spec: SessionSpec) -> Outcome:
        rules, self._on_activity, self._is_called_off = spec.rules, spec.on_activity, spec.is_called_off
        scratch, hooks = self.plan.request.scratch, self.plan.request.hooks
        stdin = self.plan.prepare()
        if rules and hooks:
            cwd, deadline, is_confined = self.ticket.cwd, self.ticket.deadline, self.plan.request.is_confined
            hooking.arm(scratch, self.plan.rules, cwd, deadline, runner.keeper_pid, is_confined=is_confined)
        outcome = self._spawn(runner, self.plan, stdin)
        while hooks and hooks.gate and self.plan.harness.HOOKS == "guard" and outcome.has_ended_its_turn:
            if not (refusal := hooking.ask_gate(scratch)):
                break
            self.reader.progress.finished, self._finished_at = False, inf
            again = self.plan.resumed(outcome.progress.session_id or self.ticket.session_id, refusal)
            earlier, outcome = outcome, self._spawn(runner, again, again.prepare())
            outcome.warnings[:0] = earlier.warnings
        if rules and hooks:
            outcome.gate, unfired = hooking.read_marks(scratch, rules, outcome.progress, outcome.has_ended_its_turn)
            outcome.warnings += unfired
        return outcome

    def _spawn(self, runner: Runner, plan: LaunchPlan, stdin: Path | None) -> Outcome:
        stream, errors = self.folder / "stream.jsonl", self.folder / "stderr.txt"
        part_of, grace = f"session {self.ticket.session}", self.timing.grace_seconds
        spawn = Spawn(plan.launch.argv, plan.request.cwd, plan.env, stdin, stream, errors, part_of, grace, plan.secrets)
        spawn = replace(spawn, grant=plan.grant, gets_unique_number=not plan.request.neutral)
        ended, killed = runner.follow(spawn, self)
        stderr = read_stderr(self.folder)
        self.reader.finish(ended.exit_code, stderr)
        self.ticket.seconds = self.elapsed
        self._keep_up()
        progress = self.reader.progress
        progress.hit_max_turns |= killed == "turns"
        warnings = self._warnings(ended, killed)
        never_started = self.ticket.pid is None and ended.exit_code is not None
        return Outcome(
            self.ticket,
            plan.request.settings,
            progress,
            ended.exit_code,
            killed,
            "not_fired",
            warnings,
            stderr,
            never_started,
        )

    def started(self, pid: int) -> None:
        self.ticket.pid = pid
        _checkpoint(self.ticket)

    def output(self, lines: bytes) -> None:
        self._heard_at = self.elapsed
        for event in events(lines):
            self.reader.feed(event)
        if lines:
            self.tick()

    def tick(self) -> None:
        self.reader.poll()
        self._keep_up()
        if self._on_activity:
            self._on_activity()
        if self._is_called_off:
            self._is_unwanted = self._is_called_off()

    def _keep_up(self) -> None:
        progress = self.reader.progress
        self._finished_at = min(self._finished_at, self.elapsed) if progress.finished else inf
        self.allowance.charge(self.ticket, progress, self.elapsed)

    def limits(self) -> dict[str, float]:
        progress, left, now = self.reader.progress, self.allowance.left(), self.elapsed
        if progress.finished:
            # It spends no more, so only the grace period can end it. A moment is needed even to exit.
            return {"grace": self._finished_at + max(self.timing.grace_seconds, 1) - now}
        usd = progress.cost_usd if self.plan.harness.TAKES_BUDGET else self.allowance.usd_of(progress)
        is_spent = progress.tokens.total >= left.tokens or (usd or 0) >= left.usd
        is_over = not self.plan.harness.CAPS_TURNS and progress.turns > self.plan.request.settings.max_turns
        return {
            "stop": 0 if self._is_unwanted else inf,
            "cap": 0 if is_spent else left.seconds,
            "turns": 0 if is_over else inf,
            "deadline": self.ticket.deadline - now,
            "idle": self._heard_at + (self.timing.idle_seconds or inf) - now,
        }

    def activity(self) -> Activity:
        base, progress = super().activity(), self.reader.progress
        spent = progress.tokens.total, self.allowance.usd_of(progress)
        return Activity(base.kind, base.label, base.elapsed, base.deadline, None, *spent, one_line(progress.action))

    def _warnings(self, ended: Ended, killed: str | None) -> list[str]:
        causes = {
            "deadline": f"at its deadline of {duration(self.ticket.deadline)}",
            "idle": f"after {duration(self.timing.idle_seconds or 0)} without output (idle)",
            "cap": "when it reached a cap",
            "turns": "at its turn cap",
            "pause": "when the run was paused",
            "stop": "because the run ended",
            "grace": "because it stayed after its result",
            "keeper_lost": "because Relay's keeper process died",
        }
        warnings = [f"the session was killed {causes[killed]}"] if killed else []
        if ended.swept:
            warnings.append(f"swept children that it left running: {', '.join(ended.swept)}")
        if ended.refused:
            warnings.append(refused_hosts(ended.refused))
        if ended.survivors:
            warnings.append(f"could not end {', '.join(ended.survivors)}; end them yourself")
        return warnings
