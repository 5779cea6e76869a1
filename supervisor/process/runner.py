"""The supervisor's side of the keeper: run one process tree at a time, and wait for it by PID."""

import os
import select
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Self

from relay.supervisor.errors import Exit, RelayError
from relay.supervisor.process import environment, machine, ownership, toolchains, tree
from relay.supervisor.process.interrupts import Interrupts
from relay.supervisor.process.messages import Ended, EndTree, Spawn, Started, TimeLimit
from relay.supervisor.process.policy import Grant, Policy, Sandbox
from relay.supervisor.process.sandbox import bubblewrap, hints
from relay.supervisor.process.sharing import MachineShare, Unwanted
from relay.supervisor.process.watcher import Activity, Watcher
from relay.supervisor.store.clone.settings_files import carried_variables
from relay.supervisor.store.secrets import known_secrets
from relay.supervisor.store.temporary import temporary_folder
from relay.supervisor.text import duration, one_line, redact

TICK_SECONDS = 1.0
# The limits that pass with time, whatever the tree does. The keeper is told the nearest one.
_TIME_LIMITS = ("deadline", "cap", "grace")


@dataclass(frozen=True)
class CommandResult:
    """How a command ended, and what it printed."""

    exit_code: int | None
    timed_out: bool
    seconds: float
    stdout: str
    stderr: str
    raw: tuple[str, str] = field(default=("", ""), repr=False)
    """Both again with no secret hidden, if that was asked for. They are for parsing, never for storing or showing."""
    cpu_seconds: float = 0

    @property
    def passed(self) -> bool:
        return self.exit_code == 0 and not self.timed_out

    @property
    def ending(self) -> str:
        if self.timed_out:
            return f"timed out after {duration(self.seconds)}"
        if self.exit_code is not None and self.exit_code < 0:
            return f"was killed by signal {-self.exit_code}"
        return f"exited {self.exit_code}"

    def tail(self, limit: int = 1500) -> str:
        both = (self.stdout.strip(), self.stderr.strip())
        share = limit // 2 if all(both) else limit
        ends = (text if len(text) <= share else text[-share:].split("\n", 1)[-1] for text in both if text)
        return "\n".join(ends)


class Monitor:
    """Decides when a tree must end. This one knows only a deadline, in awake time."""

    def __init__(self, kind_of: Activity) -> None:
        self._kind_of = kind_of
        self.began = time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.began

    def started(self, pid: int) -> None:
        pass

    def output(self, lines: bytes) -> None:
        pass

    def tick(self) -> None:
        pass

    def limits(self) -> dict[str, float]:
        """Each reason to end the tree, with the seconds until it applies."""
        return {"deadline": self._kind_of.deadline - self.elapsed} if self._kind_of.deadline else {}

    def time_limit(self) -> TimeLimit:
        nearest = min(((left, why) for why, left in self.limits().items() if why in _TIME_LIMITS), default=None)
        return TimeLimit(time.monotonic() + nearest[0], nearest[1]) if nearest else TimeLimit()

    def activity(self) -> Activity:
        return Activity(self._kind_of.kind, self._kind_of.label, self.elapsed, self._kind_of.deadline)


class _CommandMonitor(Monitor):
    def __init__(self, kind_of: Activity, is_unwanted: Callable[[], bool]) -> None:
        super().__init__(kind_of)
        self._is_unwanted = is_unwanted

    def limits(self) -> dict[str, float]:
        return {"unwanted": 0} if self._is_unwanted() else super().limits()


class Runner:
    """Nothing that it starts outlives the call that started it, nor this process."""

    def __init__(
        self,
        listing: Path,
        *,
        sandbox: Sandbox | None,
        grace: float = 10,
        watcher: Watcher | None = None,
        use_subreaper: bool = True,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        """`sandbox` confines all that it starts, and has no default, so that no caller can forget it.

        `variables` go to all that it starts.
        """
        self.listing = listing
        self.sandbox = sandbox
        self.grace = grace
        self.watcher = watcher or Watcher()
        self.interrupts = Interrupts()
        self.share = MachineShare(self.interrupts)
        self.spawns = 0
        self._warned_of: set[str] = set()
        self._variables = dict(variables or {})
        self._cleanup = ExitStack()
        self._leader: ownership.Process | None = None
        self._mode = "reap" if use_subreaper else "track"
        self._name = uuid.uuid4().hex[:12]
        self._keeper: tuple[subprocess.Popen[bytes], Connection] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._dismiss_keeper()
        self.interrupts.close()
        self._cleanup.close()

    @cached_property
    def variables(self) -> dict[str, str]:
        """The slot's own."""
        with suppress(OSError):  # The doctor says so when the state folder cannot be written.
            return {"RELAY_SLOT": str(self._cleanup.enter_context(machine.unique_number())), **self._variables}
        return self._variables

    @cached_property
    def companion(self) -> "Runner":
        """For a program that carries this one's work to another machine. It is not confined, and takes no slot."""
        companion = self._cleanup.enter_context(Runner(self.listing, sandbox=None))
        companion.variables = {}
        return companion

    @property
    def keeper_pid(self) -> int:
        return self._connect()[0].pid

    def command(
        self,
        command: str | Sequence[str],
        cwd: Path,
        *,
        timeout: float,
        label: str,
        env: Mapping[str, str] | None = None,
        stdin: bytes | None = None,
        pausable: bool = True,
        anonymous: bool = False,
        policy: Policy | None = None,
        unconfined: bool = False,
        keep_raw: bool = False,
        is_unwanted: Callable[[], bool] = lambda: False,
    ) -> CommandResult:
        """Run a shell command or an argv. `label` is shown and recorded. A pause raises Stop.

        In a sandbox it gets its clone and what `policy` names. `unconfined` is for a command that no agent can change.
        """
        if pausable:
            self.interrupts.raise_if_paused()
        toolchains.prepare(cwd, inherited := environment.inherited())
        variables = inherited | toolchains.variables(cwd, inherited) | environment.unattended(cwd) | dict(env or {})
        argv = ["/bin/sh", "-c", command] if isinstance(command, str) else command
        with temporary_folder("relay-command-") as folder:
            source, out, err = (Path(folder, name) for name in ("stdin", "stdout", "stderr"))
            source.write_bytes(stdin or b"")
            monitor = _CommandMonitor(Activity("command", label, deadline=timeout), is_unwanted)
            secrets = known_secrets(variables, *carried_variables(cwd))
            spawn = Spawn(
                argv, cwd, variables, source, out, err, label, self.grace, [] if keep_raw else secrets, anonymous
            )
            spawn = replace(spawn, grant=Grant(policy or Policy()), is_streamed=False)
            ended, killed = self.follow(spawn, monitor, pausable=pausable, unconfined=unconfined)
            stdout, stderr = (path.read_bytes().decode(errors="replace") for path in (out, err))
        if pausable:
            self.interrupts.raise_if_paused()
        if killed == "unwanted":
            raise Unwanted
        if killed == "keeper_lost":
            raise RelayError(f"Relay's keeper process was killed during {label}.", Exit.FAILURE, remedy="Run again.")
        causes = [hints.refused_hosts(ended.refused)] if ended.refused else []
        if self.sandbox and ended.exit_code and not (unconfined or anonymous):
            output = redact(f"{stdout[-50_000:]}\n{stderr[-50_000:]}", secrets)
            causes += hints.causes(self.sandbox, cwd, variables, " ".join(argv), output)
        for cause in causes:
            if cause not in self._warned_of:
                self._warned_of.add(cause)
                self.watcher.say(f"Warning: during {label}, {cause}.")
            if ended.exit_code:
                stderr += f"Relay: {cause}.\n"
        done = CommandResult(ended.exit_code, killed == "deadline", monitor.elapsed, stdout, stderr)
        done = replace(done, cpu_seconds=ended.cpu_seconds)
        if keep_raw:
            return replace(done, stdout=redact(stdout, secrets), stderr=redact(stderr, secrets), raw=(stdout, stderr))
        return done

    def follow(
        self, spawn: Spawn, monitor: Monitor, *, pausable: bool = True, unconfined: bool = False
    ) -> tuple[Ended, str | None]:
        """Returns once the whole tree is gone, with the reason if Relay ended it."""
        self.spawns, self._leader = self.spawns + 1, None
        env = {**spawn.env, **self.variables}
        if not spawn.gets_unique_number:
            env.pop("RELAY_SLOT", None)
        spawn = replace(spawn, env=env, sandbox=None if unconfined else self.sandbox, time_limit=monitor.time_limit())
        if spawn.sandbox:
            bubblewrap.require(has_network=spawn.sandbox.network is None)
        try:
            ended, killed = self._follow(self._connect()[1], spawn, monitor, pausable)
        except _KeeperLost:
            self._dismiss_keeper()
            known: set[ownership.Process] = {self._leader} if self._leader else set()
            find = partial(ownership.follow_up, known, ownership.MARKER_PREFIX + self._name)
            swept = tree.Tree(find, self.listing, spawn.part_of, anonymous=spawn.anonymous).end(None, self.grace)
            return Ended(None, sorted(map(str, swept))), "keeper_lost"
        except BaseException:
            self._dismiss_keeper()
            raise
        if ended.sandbox_failure:
            problem = f"The sandbox for {spawn.part_of} could not be made: {one_line(ended.sandbox_failure, 400)}."
            raise RelayError(problem, Exit.FAILURE, remedy="Check the paths under `sandbox` in relay.json.")
        return ended, killed

    def end_leftovers(self) -> list[str]:
        """End what an earlier supervisor left running, and name it."""
        limit = time.monotonic() + self.grace + 5
        keepers = ownership.leftovers(self.listing).keepers
        while any(keeper.is_alive() for keeper in keepers) and time.monotonic() < limit:
            tree.sleep()
        rest = tree.Tree(lambda: ownership.leftovers(self.listing).others, self.listing, "an earlier run")
        return sorted(map(str, rest.end(None, self.grace)))

    def rest(self, seconds: float, *descriptors: int) -> None:
        """Sleep, and wake early for a signal, or when one of these can be read."""
        select.select([self.interrupts.wakeup, *descriptors], [], [], max(0, seconds))
        self.interrupts.clear_wakeup()

    def _follow(self, keeper: Connection, spawn: Spawn, monitor: Monitor, pausable: bool) -> tuple[Ended, str | None]:
        _send(keeper, spawn)
        killed: str | None = None
        heard = 0
        next_tick = time.monotonic() + TICK_SECONDS
        while True:
            limits = {} if killed else monitor.limits()
            # Only the keeper can tell whether the tree was done in time, since this process may have been stopped.
            limits.pop("deadline", None)
            if pausable and self.interrupts.count > heard:
                heard = self.interrupts.count
                killed = killed or self.interrupts.reason
                _send(keeper, EndTree(at_once=heard > 1))
            elif killed is None and (killed := next((why for why, left in limits.items() if left <= 0), None)):
                _send(keeper, EndTree())
            timeout = min([next_tick - time.monotonic(), *limits.values()])
            ready = select.select([keeper.fileno(), self.interrupts.wakeup], [], [], max(0, timeout))[0]
            if self.interrupts.wakeup in ready:
                self.interrupts.clear_wakeup()
            match _receive(keeper) if keeper.fileno() in ready else None:
                case Ended() as ended:
                    return ended, ended.overdue or killed
                case Started(pid, leader):
                    self._leader = leader
                    monitor.started(pid)
                    self.watcher.began(monitor.activity())
                case bytes(lines):
                    monitor.output(lines)
            if time.monotonic() >= next_tick:
                monitor.tick()
                _send(keeper, monitor.time_limit())
                self.watcher.tick(monitor.activity())
                next_tick = time.monotonic() + TICK_SECONDS

    def _connect(self) -> tuple[subprocess.Popen[bytes], Connection]:
        if self._keeper and self._keeper[0].poll() is not None:
            self._dismiss_keeper()
        if not self._keeper:
            ours, theirs = socket.socketpair()
            arguments = [str(theirs.fileno()), str(self.listing), ownership.MARKER_PREFIX + self._name, self._mode]
            with theirs:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "relay.supervisor.process.keeper", *arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    cwd=os.sep,
                    start_new_session=True,
                )
            self._keeper = process, Connection(ours.detach())
            ownership.enlist(self.listing, [ownership.myself()], "supervisor")
            ownership.enlist(self.listing, filter(None, [ownership.identify(process.pid)]), f"keeper {self._name}")
        return self._keeper

    def _dismiss_keeper(self) -> None:
        if self._keeper:
            process, connection = self._keeper
            self._keeper = None
            connection.close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(self.grace + 5)


class _KeeperLost(Exception):
    pass


def _send(keeper: Connection, message: Spawn | EndTree | TimeLimit) -> None:
    try:
        keeper.send(message)
    except OSError:
        raise _KeeperLost from None


def _receive(keeper: Connection) -> object:
    try:
        return keeper.recv()
    except (EOFError, OSError):
        raise _KeeperLost from None
