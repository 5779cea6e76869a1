"""The keeper: a small process that starts every session and command, stores its output and ends its tree.

It lives in a session of its own, so it outlives a supervisor that is killed. It then sees its connection close,
ends whatever is running and exits. It never waits for the supervisor, so a time limit holds even while that is stopped
or stuck. Everything below it is Relay's; nothing else is.
"""

import os
import queue
import select
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO

from relay.supervisor.process import ownership, tree
from relay.supervisor.process.messages import Ended, EndTree, Spawn, Started, TimeLimit
from relay.supervisor.process.ownership import Process
from relay.supervisor.process.sandbox.confinement import Confinement
from relay.supervisor.store import files
from relay.supervisor.text import redact

MAX_LINE_BYTES = 4 * 1024 * 1024
HEAD_BYTES = 8 * 1024 * 1024
TAIL_BYTES = 1024 * 1024
_LONG_LINE = b'{"type":"relay","text":"A line past the size limit was left out."}\n'
_GAP = b'{"type":"relay","text":"%d bytes were left out here."}\n'
_TRACKING_SECONDS = 1.0
_TEARDOWN_SECONDS = 1.0
_MOMENT_SECONDS = 0.02
_MOST_UNSENT = 128


class Spool:
    """Stores a stream of any size in bounded memory and disk: its start, and its end."""

    def __init__(self, path: Path, secrets: Sequence[str]) -> None:
        self._path = path
        self._secrets = secrets
        self._openings = _openings(secrets)
        self._held = b""
        self._partial = bytearray()
        self._is_skipping = False
        self._room = HEAD_BYTES
        self._tail: deque[bytes] = deque()
        self._tail_size = 0
        self._left_out = 0
        self._write(b"")

    def take(self, chunk: bytes) -> bytes:
        """Store the lines that `chunk` completes, and return them."""
        finished, newline, rest = chunk.rpartition(b"\n")
        lines = b""
        if newline:
            lines = bytes(self._partial) + finished + newline
            if self._is_skipping:
                lines = _LONG_LINE + lines.partition(b"\n")[2]
            self._partial.clear()
            self._is_skipping = False
        self._partial += rest
        if self._is_skipping or len(self._partial) > MAX_LINE_BYTES:
            self._partial.clear()
            self._is_skipping = True
        return self._pass_on(self._hold_back(lines)) if lines else b""

    def close(self) -> bytes:
        """Returns a last line that had no newline."""
        last = self.take(b"\n") if self._partial or self._is_skipping else b""
        last += self._pass_on(self._held)
        if self._tail:
            self._write((_GAP % self._left_out if self._left_out else b"") + b"".join(self._tail))
        with suppress(OSError):
            self._path.touch()  # After a crash of the supervisor, this tells when the session ended.
        return last

    def _hold_back(self, lines: bytes) -> bytes:
        """Lines that end in the middle of a secret wait for the rest of it."""
        lines, self._held = self._held + lines, b""
        if lines.endswith(self._openings) and len(lines) <= MAX_LINE_BYTES:
            self._held = lines
            return b""
        return lines

    def _pass_on(self, lines: bytes) -> bytes:
        if self._secrets:
            lines = redact(lines.decode(errors="surrogateescape"), self._secrets).encode(errors="surrogateescape")
        if lines:
            self._store(lines)
        return lines

    def _store(self, lines: bytes) -> None:
        if self._room > 0:
            self._room -= len(lines)
            self._write(lines)
            return
        self._tail.append(lines)
        self._tail_size += len(lines)
        while self._tail_size - len(self._tail[0]) >= TAIL_BYTES:
            dropped = len(self._tail.popleft())
            self._tail_size -= dropped
            self._left_out += dropped

    def _write(self, data: bytes) -> None:
        # The session's spend is still counted, and its tree still ended, when its log cannot be stored.
        with suppress(OSError):
            files.append(self._path, data, durable=False)


def _openings(secrets: Sequence[str]) -> tuple[bytes, ...]:
    """Each secret up to each of its line ends."""
    starts = (secret[: at + 1] for secret in secrets for at, character in enumerate(secret) if character == "\n")
    return tuple(start.encode(errors="surrogateescape") for start in starts)


class Keeper:
    def __init__(self, connection: Connection, listing: Path, marker: str, is_subreaper: bool) -> None:
        self.connection = connection
        self.listing = listing
        self.marker = marker
        self.is_subreaper = is_subreaper
        self.is_orphaned = False
        self.wakeup, alarm = os.pipe()
        os.set_blocking(alarm, False)
        signal.set_wakeup_fd(alarm, warn_on_full_buffer=False)
        # Handled, not ignored: a child would inherit an ignored signal and could then not be interrupted.
        for number in (signal.SIGCHLD, signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
            signal.signal(number, lambda *_: None)
        self.unsent: queue.SimpleQueue[Started | Ended | bytes] = queue.SimpleQueue()
        threading.Thread(target=self._deliver, daemon=True).start()

    def serve(self) -> None:
        while not self.is_orphaned:
            if isinstance(message := self.receive(), Spawn):
                before = _cpu_of_children()
                ended = Execution(self, message).run()
                self.send(replace(ended, cpu_seconds=_cpu_of_children() - before))
                with suppress(OSError):
                    ownership.trim(self.listing)

    def receive(self) -> Spawn | EndTree | TimeLimit:
        try:
            message: Spawn | EndTree | TimeLimit = self.connection.recv()
        except (EOFError, OSError):
            self.is_orphaned = True
            return EndTree()
        return message

    def send(self, message: Started | Ended | bytes) -> None:
        self.unsent.put(message)

    def _deliver(self) -> None:
        while True:
            with suppress(OSError):
                self.connection.send(self.unsent.get())


class Execution:
    """One session or command, from its start until its whole tree is gone."""

    def __init__(self, keeper: Keeper, spawn: Spawn) -> None:
        self.keeper = keeper
        self.spawn = spawn
        self.tree = tree.Tree(self._find, keeper.listing, spawn.part_of, anonymous=spawn.anonymous)
        self.stdout = Spool(spawn.stdout, spawn.secrets)
        self.stderr = Spool(spawn.stderr, spawn.secrets)
        self.pipes: dict[IO[bytes], Spool] = {}
        self.end: EndTree | None = None
        self.time_limit = spawn.time_limit
        self.confinement: Confinement | None = None

    def run(self) -> Ended:
        spawn = self.spawn
        if not spawn.sandbox:
            return self._run()
        with ExitStack() as cleanup:
            try:
                self.confinement = Confinement(spawn.sandbox, spawn.grant, spawn.argv, spawn.cwd, spawn.env, cleanup)
            except (OSError, ValueError) as error:
                return Ended(None, sandbox_failure=str(error))
            ended = self._run()
            if ended.exit_code == 1 and not self.confinement.was_entered:
                return Ended(None, sandbox_failure=spawn.stderr.read_text(errors="replace")[-500:] or "bwrap failed")
            return replace(ended, refused=list(self.confinement.refused))

    def _run(self) -> Ended:
        try:
            self.child = self._start()
        except (OSError, ValueError) as error:
            self.stderr.take(f"Could not start {self.spawn.argv[0]}: {error}\n".encode(errors="replace"))
            return Ended(126 if isinstance(error, PermissionError) else 127)
        leader = ownership.identify(self.child.pid, even_dead=True)
        self.tree.enlist({leader} if leader else set())
        self.keeper.send(Started(self.child.pid, leader))
        overdue = self._follow()
        self._await_teardown()
        swept = self.tree.end(leader, self.spawn.grace, self._let_a_moment_pass, is_confined=bool(self.confinement))
        self._drain()
        survivors = sorted(map(str, self._find()))[:50]
        return Ended(self.child.returncode, sorted(map(str, swept))[:50], survivors, overdue=overdue)

    def _start(self) -> subprocess.Popen[bytes]:
        start = self.confinement or self.spawn
        marker = {} if self.spawn.may_leave_daemons else {self.keeper.marker: "1"}
        with open(self.spawn.stdin or os.devnull, "rb") as stdin:
            child = subprocess.Popen(
                start.argv,
                cwd=self.spawn.cwd,
                env={**start.env, **marker},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=self.confinement.descriptors if self.confinement else (),
                start_new_session=True,
            )
        assert child.stdout and child.stderr
        self.pipes = {child.stdout: self.stdout, child.stderr: self.stderr}
        return child

    def _follow(self) -> str | None:
        """Until the leader exits or is to be ended. Returns the time limit's reason if that has passed.

        End of file means nothing: any child may hold the pipes.
        """
        next_look = 0.0
        must_track = not self.keeper.is_subreaper and not self.spawn.may_leave_daemons
        while self.child.returncode is None and not self.end:
            if (left := self.time_limit.at - time.monotonic()) <= 0:
                return self.time_limit.reason
            self._pump(min(_TRACKING_SECONDS, left))
            if must_track and time.monotonic() >= next_look:
                self.tree.enlist(self._within_reach())
                next_look = time.monotonic() + _TRACKING_SECONDS
        return None

    def _await_teardown(self) -> None:
        """All inside a sandbox dies with its leader. Waiting for that is quicker than searching for what is left."""
        until = time.monotonic() + _TEARDOWN_SECONDS
        while self.confinement and self.child.returncode is not None and self._reap() and time.monotonic() < until:
            self._pump(_MOMENT_SECONDS)

    def _let_a_moment_pass(self) -> bool:
        until = time.monotonic() + _MOMENT_SECONDS
        while (left := until - time.monotonic()) > 0:
            self._pump(left)
        return bool(self.end and self.end.at_once)

    def _pump(self, timeout: float) -> None:
        keeper = self.keeper
        orders = [] if keeper.is_orphaned else [keeper.connection.fileno()]
        outputs = [pipe.fileno() for pipe in self.pipes]
        if keeper.unsent.qsize() >= _MOST_UNSENT:  # The output waits in its pipe until the supervisor has caught up.
            outputs, timeout = [], min(timeout, _MOMENT_SECONDS)
        ready = select.select([keeper.wakeup, *orders, *outputs], [], [], timeout)[0]
        for pipe in [pipe for pipe in self.pipes if pipe.fileno() in ready]:
            self._read(pipe)
        match keeper.receive() if keeper.connection.fileno() in ready else None:
            case EndTree() as end:
                self.end = end
            case TimeLimit() as limit:
                self.time_limit = limit
        if keeper.wakeup in ready:
            os.read(keeper.wakeup, 4096)
            self._reap()

    def _read(self, pipe: IO[bytes]) -> None:
        spool = self.pipes[pipe]
        chunk = os.read(pipe.fileno(), 65536)
        if chunk:
            self._forward(spool, spool.take(chunk))
        else:
            del self.pipes[pipe]
            pipe.close()

    def _forward(self, spool: Spool, lines: bytes) -> None:
        """Anything else is sent as nothing, which still shows that the session is not idle."""
        if self.spawn.is_streamed:
            self.keeper.send(lines if spool is self.stdout and b"{" in lines else b"")

    def _drain(self) -> None:
        # Bounded, because a survivor could write for ever.
        for _ in range(64):
            for pipe in select.select(list(self.pipes), [], [], 0)[0] if self.pipes else ():
                self._read(pipe)
        for pipe in self.pipes:
            pipe.close()
        for spool in (self.stdout, self.stderr):
            if last := spool.close():
                self._forward(spool, last)

    def _reap(self) -> bool:
        """Returns whether any child is left."""
        try:
            while (reaped := os.waitpid(-1, os.WNOHANG))[0]:
                if reaped[0] == self.child.pid and self.child.returncode is None:
                    self.child.returncode = os.waitstatus_to_exitcode(reaped[1])
        except ChildProcessError:
            return False
        return True

    def _find(self) -> set[Process]:
        has_children = self._reap()
        if self.spawn.may_leave_daemons:
            alive = {process for process in self.tree.listed if process.is_alive()}
            return alive.union(*(ownership.descendants(process.pid) for process in alive))
        if self.keeper.is_subreaper:
            # A process that keeps forking and exiting can slip through one scan; the kernel's answer cannot.
            for _ in range(100):
                if not has_children or (found := ownership.descendants(os.getpid())):
                    return found if has_children else set()
                has_children = self._reap()
            return set()
        return ownership.follow_up(self.tree.listed | self._within_reach(), self.keeper.marker)

    def _within_reach(self) -> set[Process]:
        """Without a subreaper, an orphan is no descendant any more, but it usually stays in its session."""
        below = ownership.descendants(os.getpid())
        return below | ownership.in_sessions([self.child.pid, *(process.pid for process in below)])


def _cpu_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


if __name__ == "__main__":
    _, descriptor, listing, marker, mode = sys.argv
    os.set_inheritable(int(descriptor), False)
    Keeper(Connection(int(descriptor)), Path(listing), marker, mode == "reap" and tree.become_subreaper()).serve()
