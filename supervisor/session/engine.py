"""The session engine. A workflow drives it like this:

with hold_lock(home), Engine.open(Account(home, config), config, watcher) as engine:
    for lost in engine.recover():
        engine.record(lost, worked=...)
    while ...:
        outcome = engine.run(SessionSpec(...))  # Raises Stop for a cap, a pause, three strikes or a login.
        engine.record(outcome, worked=...)  # The disk says whether it worked.
"""

import json
import shutil
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

from relay.supervisor.budget.account import Account
from relay.supervisor.budget.log import SessionLine
from relay.supervisor.budget.reservations import Budget, Lease
from relay.supervisor.budget.spend import price
from relay.supervisor.config.models import Config, HarnessConfig
from relay.supervisor.errors import Exit, RelayError, Stop
from relay.supervisor.harness.base import Progress
from relay.supervisor.harness.registry import CLIS, HARNESSES
from relay.supervisor.process import environment, slurm
from relay.supervisor.process.machine import staying_awake
from relay.supervisor.process.runner import TICK_SECONDS, Runner
from relay.supervisor.process.watcher import Activity, Watcher
from relay.supervisor.session import charge, launch, recovery
from relay.supervisor.session.live import Allowance, LiveSession
from relay.supervisor.session.retries import Hold, Now, Retries
from relay.supervisor.session.sandboxing import sandbox_for
from relay.supervisor.session.spec import Outcome, SessionSpec, Ticket
from relay.supervisor.store import files
from relay.supervisor.store.engine_paths import EnginePaths
from relay.supervisor.store.lock import locked
from relay.supervisor.store.secrets import write_json
from relay.supervisor.store.state_folder import state_directory
from relay.supervisor.text import clip, local_time, one_line, redact, timestamp

LONG_WAIT_SECONDS = 60
NOTIFY_SECONDS = 10
LOGIN_SECONDS = 3.0
"""Two starts of a CLI are kept this far apart, since two that refresh one login together can log each other out."""

RemoteRun = Callable[[Ticket, Allowance], Outcome]
"""Runs a session on another machine."""


class HarnessOnHold(Exception):
    """Since this harness was chosen, another session has met its limit. Nothing was started."""


@contextmanager
def hold_lock(paths: EnginePaths) -> Iterator[None]:
    refusal = f"Another supervisor is running here: it holds the lock {paths.lock}. Let it finish, or stop it first."
    if (paths.root / ".git").exists():
        refusal += " For a second goal at the same time, run `git worktree add ../FOLDER`, and start Relay there."
    files.never_recreate(paths.root)
    with locked(paths.lock, timeout=0.3, refusal=refusal):
        try:
            yield
        except (OSError, RelayError):
            if paths.root.is_dir():
                raise
            remedy = "Run the same command in its new place. That saves the last session's work, and goes on."
            raise RelayError(f"{paths.root} was moved or removed.", Exit.FAILURE, remedy=remedy) from None


@dataclass
class _Shared:
    """What the engines of a run's slots have in common. The record's lock guards it."""

    budget: Budget
    retries: Retries
    due: Stop | None = None
    last_starts: dict[str, tuple[int, float]] = field(default_factory=dict)
    """For each CLI, the slot that started it last, and when."""
    refused: dict[int, str] = field(default_factory=dict)
    """By slot, the harness of a session that met a limit or an outage, until its line says what follows from that."""


class Engine:
    def __init__(
        self, account: Account, config: Config, runner: Runner, slot: int = 0, shared: _Shared | None = None
    ) -> None:
        self.account = account
        self.paths = account.paths
        self.config = config
        self.runner = runner
        self.slot = slot
        self._shared = shared or _Shared(Budget(account), Retries(config.session))
        self.budget = self._shared.budget
        self._retries = self._shared.retries
        self._ran_out_of_dollars = False

    @classmethod
    @contextmanager
    def open(cls, account: Account, config: Config, watcher: Watcher) -> Iterator["Engine"]:
        """The caller holds the lock. From here on, a signal pauses the run instead of ending the process."""
        sandbox = sandbox_for(config, account.paths.root)
        runner = Runner(account.paths.ownership, sandbox=sandbox, grace=config.session.grace_seconds, watcher=watcher)
        with runner, runner.interrupts.from_signals(), staying_awake():
            account.start_clock()
            try:
                yield cls(account, config, runner)
            finally:
                if account.totals.sessions:
                    account.save_clock()

    def expect_builders(self, count: int) -> None:
        self._retries.builders = count

    @contextmanager
    def for_slot(self, slot: int, variables: Mapping[str, str]) -> Iterator["Engine"]:
        """One more engine for the same run, with a keeper of its own. It hears the signals that this one hears."""
        interrupts = self.runner.interrupts
        with Runner(
            self.runner.listing,
            sandbox=self.runner.sandbox,
            grace=self.runner.grace,
            variables=variables,
        ) as runner:
            interrupts.followers.append(runner.interrupts)
            runner.interrupts.count = interrupts.count
            try:
                yield Engine(self.account, self.config, runner, slot, self._shared)
            finally:
                interrupts.followers.remove(runner.interrupts)

    def recover(self) -> list[Outcome]:
        """End what a dead supervisor left running. Returns its sessions that still need a line."""
        if ended := [*self.runner.end_leftovers(), *slurm.cancel_leftovers(self.runner.listing)]:
            self.runner.watcher.say(f"Ended what an earlier run left behind: {', '.join(ended)}")
        if self.paths.log.settle().state == "torn":
            self.runner.watcher.say("Warning: relay.jsonl had a torn last line, which is mended.")
        self.account.log.catch_up()
        lost = []
        for ticket in recovery.open_tickets(self.paths):
            if ticket.session in self.account.totals.numbers:
                self._retire(ticket)
            else:
                lost.append(recovery.replay(ticket, self.paths, self.config))
                self.account.count_time_until(ticket.run_seconds + ticket.seconds)
        return lost

    def obstacle(self, *roles: str, heed_stop: bool = True) -> Stop | None:
        """Why one session of each of these roles should not start."""
        if self.runner.interrupts.count:
            return Stop("paused by a signal", Exit.PAUSED)
        if self._shared.due:
            return self._shared.due
        if heed_stop and self.paths.inbox.has_stop:
            return Stop("`relay stop` asked for it")
        with self.account.lock:
            reason = self.account.brake(*roles)
        return Stop(reason) if reason else None

    def admit(self, harness: HarnessConfig, *roles: str, heed_stop: bool = True) -> HarnessConfig:
        """Raise Stop, or wait out any limit and return the harness to use."""
        while True:
            if stop := self.obstacle(*roles, heed_stop=heed_stop):
                raise stop
            choice = self.choose(harness)
            if isinstance(choice, Hold):
                self.wait(choice, roles)
            elif self.budget.has_room(*roles):
                return choice
            else:
                self.runner.rest(TICK_SECONDS)  # Until another slot's session has shown what it cost.

    def choose(self, harness: HarnessConfig) -> HarnessConfig | Hold:
        """The harness or one of its fallbacks, or else the wait that ends soonest."""
        with self.account.lock:
            return self._retries.choose(harness, _now())

    def run(self, spec: SessionSpec, *, heed_stop: bool = True, beside_others: bool = False) -> Outcome:
        """`beside_others` leaves dollars for the other slots, unless such a share was too small here last time."""
        sharers = self._retries.builders if beside_others and not self._ran_out_of_dollars else 1
        while True:
            settings = self.admit(spec.harness, spec.role, heed_stop=heed_stop)
            with self.account.lock:
                lease = self.reserve(settings, spec.role, sharers) if self.budget.has_room(spec.role) else None
            if lease:
                with suppress(HarnessOnHold):
                    return self.run_reserved(replace(spec, harness=settings), lease)
                self.budget.release(lease.session)

    def deadline(self, role: str) -> float:
        """The role's usual one, in seconds."""
        with self.account.lock:
            return self.account.deadline(role)

    def reserve(self, settings: HarnessConfig, role: str, sharers: int = 1) -> Lease:
        """For a workflow that needs the session's number before it can say what the session is to do."""
        return self.budget.reserve(role, takes_budget=HARNESSES[settings.name].TAKES_BUDGET, sharers=sharers)

    def run_reserved(self, spec: SessionSpec, lease: Lease, remote: RemoteRun | None = None) -> Outcome:
        """On the very harness that the spec names. Raises HarnessOnHold if that can no longer be used."""
        self._wait_to_start(spec.harness)
        allowance = self._allowance(spec.harness, lease)
        if remote:  # The launch is planned there, where the CLI is.
            session_id = str(uuid.uuid4())
            scratch = state_directory() / "sessions" / session_id
            outcome = remote(self._open_ticket(spec, lease, session_id, scratch, spec.prompt), allowance)
        else:
            plan, folder = (
                launch.plan(spec, spec.harness, lease.budget_usd, self.runner.sandbox),
                self.paths.session(lease.session),
            )
            files.replace(folder / "prompt.md", redact(plan.launch.prompt, plan.secrets), durable=False)
            ticket = self._open_ticket(spec, lease, plan.request.session_id, plan.request.scratch, plan.launch.prompt)
            outcome = LiveSession(plan, ticket, folder, self.config.session, allowance).run(self.runner, spec)
        self._ran_out_of_dollars = outcome.progress.hit_budget
        if outcome.progress.failure or outcome.progress.overage:
            with self.account.lock:
                self._shared.refused[self.slot] = spec.harness.name
        return outcome

    def record(
        self,
        outcome: Outcome,
        *,
        worked: bool,
        reason: str = "",
        faults: Sequence[str] = (),
        warnings: Sequence[str] = (),
        fields: Mapping[str, Any] | None = None,
        stop: Stop | None = None,
        next_roles: Sequence[str] = (),
    ) -> SessionLine:
        """Write the session's line. `stop` is one that the workflow will raise itself; `fields` are its own."""
        account = self.account
        with account.lock:
            self._shared.refused.pop(self.slot, None)
            outcome.progress.failure = self._retries.failure_of(outcome, worked)
            line = charge.draft_line(outcome, worked, account.totals, account.spent.seconds)
            self._shared.due = self._retries.note(outcome, worked, _now()) or self._unpriced(outcome, line)
            line.faults = [one_line(fault, 600) for fault in faults]
            line.warnings += [one_line(warning, 600) for warning in warnings]
            line.ending = one_line(reason, 400) or line.ending
            stop = stop or self.obstacle() or account.brake_after(line, next_roles)
            line.verdict, line.reason = ("stop", stop.reason) if stop else ("continue", line.ending)
            self.budget.settle(line.session, {**line.model_dump(), **(fields or {})})
        result = {**asdict(outcome.progress), "result": clip(outcome.progress.result, 100_000)}
        result |= {"exit_code": outcome.exit_code, "killed": outcome.killed}
        write_json(self.paths.session(line.session) / "result.json", result)
        self._retire(outcome.ticket)
        return line

    def notify(self, event: str, **details: object) -> None:
        """Tell the user's command. Nothing that it does can harm the run."""
        if not self.config.notify:
            return
        message = json.dumps({"event": event, "at": timestamp(), **details}).encode() + b"\n"
        try:
            done = self.runner.command(
                self.config.notify,
                self.paths.root,
                timeout=NOTIFY_SECONDS,
                label="notify",
                stdin=message,
                pausable=False,
                unconfined=True,
            )
            problem = None if done.passed else done.ending
        except OSError as error:
            problem = f"could not start: {error}"
        if problem:
            self.runner.watcher.say(f"Warning: the notify command {problem}.")

    def wait(self, hold: Hold, roles: Sequence[str] = ()) -> None:
        """Show the wait and sit it out. Raises Stop for a pause, a stop request or a cap."""
        seconds = hold.left(_now())
        until, watcher = time.time() + seconds, self.runner.watcher
        watcher.say(f"Waiting for {hold.reason}, until {local_time(until)}.")
        if seconds >= LONG_WAIT_SECONDS:
            self.notify("wait", reason=hold.reason, until=timestamp(until))
        watcher.began(Activity("wait", hold.reason, 0, seconds, until))
        while (left := hold.left(_now())) > 0:
            self.runner.rest(min(left, TICK_SECONDS))
            if stop := self.obstacle(*roles):
                raise stop
            watcher.tick(Activity("wait", hold.reason, seconds - left, seconds, until))
            self.account.keep_time()

    def _wait_to_start(self, harness: HarnessConfig) -> None:
        """The last look before a launch. Getting ready takes time, in which other slots start and end sessions."""
        shared = self._shared
        while True:
            with self.account.lock:
                if self._retries.is_held(harness, _now()):
                    raise HarnessOnHold
                slot, started = shared.last_starts.get(harness.name, (self.slot, -inf))
                left = started + LOGIN_SECONDS - time.monotonic() if slot != self.slot and harness.name in CLIS else 0
                is_in_doubt = any(name == harness.name for slot, name in shared.refused.items() if slot != self.slot)
                if left <= 0 and not is_in_doubt:
                    shared.last_starts[harness.name] = self.slot, time.monotonic()
                    return
            self.runner.rest(max(left, 0.05))
            self.runner.interrupts.raise_if_paused()

    def _open_ticket(self, spec: SessionSpec, lease: Lease, session_id: str, scratch: Path, prompt: str) -> Ticket:
        """It is on disk before the session starts, so that no crash can forget the spend."""
        ticket = Ticket(
            session=lease.session,
            role=spec.role,
            harness=spec.harness.name,
            model=spec.harness.model,
            session_id=session_id,
            started=time.time(),
            run_seconds=self.account.spent.seconds,
            deadline=spec.deadline or self.deadline(spec.role),
            prompt_bytes=len(prompt.encode(errors="replace")),
            cwd=spec.cwd,
            scratch=scratch,
            context=dict(spec.context),
            slot=self.slot,
        )
        files.replace(self.paths.slot_ticket(self.slot), ticket.model_dump_json())
        return ticket

    def _allowance(self, settings: HarnessConfig, lease: Lease) -> Allowance:
        caps, totals = self.account.caps, self.account.totals

        def usd_of(progress: Progress) -> float | None:
            if progress.cost_usd is not None:
                return progress.cost_usd
            if settings.prices:
                return price(progress.tokens, settings.prices)
            return totals.estimate_usd(progress.tokens) if caps.usd or totals.knows_prices else None

        return Allowance(lease, partial(self.budget.left_for, lease), usd_of)

    def _unpriced(self, outcome: Outcome, line: SessionLine) -> Stop | None:
        """A dollar cap must never silently mean no cap."""
        if self.account.caps.usd is None or line.cost_usd is not None or not line.tokens.total:
            return None
        line.warnings.append("it reported no dollars, so an estimate counts against the dollar cap")
        settings = outcome.settings
        env = {**environment.inherited(), **settings.env}
        could_have = self.account.totals.knows_prices or HARNESSES[settings.name].reports_dollars(settings, env)
        if could_have or outcome.killed not in (None, "grace") or outcome.progress.failure:
            return None
        reason = f"{settings.name} reported no dollars, so the dollar cap cannot hold"
        return Stop(f"{reason}. Set harness.prices, or set caps.usd to null and rely on the token cap", Exit.USAGE)

    def _retire(self, ticket: Ticket) -> None:
        if ticket.scratch.name == ticket.session_id:
            shutil.rmtree(ticket.scratch, ignore_errors=True)
        files.remove(self.paths.slot_ticket(ticket.slot))


def _now() -> Now:
    return Now(time.time(), time.monotonic())
