"""The keeper: a small process that starts every session and command, stores its output and ends its tree.

It lives in a session of its own, so it outlives a supervisor that is killed. It then sees its connection close,
ends whatever is running and exits. Everything below it is Relay's; nothing else is.
"""

import os
import select
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO, TYPE_CHECKING

from relay.supervisor.process import ownership, tree
from relay.supervisor.process.messages import Ended, EndTree, Spawn, Started
from relay.supervisor.process.ownership import Process
from relay.supervisor.process.spool import Spool

if TYPE_CHECKING:
    from relay.supervisor.process.sandbox.confinement import Confinement

_TRACKING_SECONDS = 1.0
_LOGIN_SECONDS = 0.5
_TEARDOWN_SECONDS = 1.0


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

    def serve(self) -> None:
        while not self.is_orphaned:
            if isinstance(message := self.receive(), Spawn):
                self.send(Execution(self, message).run())
                with suppress(OSError):
                    ownership.trim(self.listing)

    def receive(self) -> Spawn | EndTree:
        try:
            message: Spawn | EndTree = self.connection.recv()
        except (EOFError, OSError):
            self.is_orphaned = True
            return EndTree()
        return message

    def send(self, message: Started | Ended | bytes) -> None:
        with suppress(OSError):
            self.connection.send(message)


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
        self.confinement: Confinement | None = None

    def run(self) -> Ended:
        spawn = self.spawn
        if not spawn.sandbox:
            return self._run()
        from relay.supervisor.process.sandbox.confinement import Confinement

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
        self._follow()
        self._await_teardown()
        swept = self.tree.end(leader, self.spawn.grace, self._let_a_moment_pass, is_confined=bool(self.confinement))
        self._drain()
        survivors = self._find()
        return Ended(self.child.returncode, sorted(map(str, swept))[:50], sorted(map(str, survivors))[:50])

    def _start(self) -> subprocess.Popen[bytes]:
        start = self.confinement or self.spawn
        with open(self.spawn.stdin or os.devnull, "rb") as stdin:
            child = subprocess.Popen(
                start.argv,
                cwd=self.spawn.cwd,
                env={**start.env, self.keeper.marker: "1"},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=self.confinement.descriptors if self.confinement else (),
                start_new_session=True,
            )
        assert child.stdout and child.stderr
        self.pipes = {child.stdout: self.stdout, child.stderr: self.stderr}
        return child

    def _follow(self) -> None:
        """Until the leader exits or is to be ended. End of file means nothing: any child may hold the pipes."""
        next_look = 0.0
        timeout = None if self.keeper.is_subreaper else _TRACKING_SECONDS
        if self.confinement and self.confinement.has_login:
            timeout = _LOGIN_SECONDS
        while self.child.returncode is None and not self.end:
            self._pump(timeout)
            if self.confinement:
                self.confinement.keep_logins_in_step()
            if not self.keeper.is_subreaper and time.monotonic() >= next_look:
                self.tree.enlist(self._within_reach())
                next_look = time.monotonic() + _TRACKING_SECONDS

    def _await_teardown(self) -> None:
        """All inside a sandbox dies with its leader. Waiting for that is quicker than searching for what is left."""
        until = time.monotonic() + _TEARDOWN_SECONDS
        while self.confinement and self.child.returncode is not None and self._reap() and time.monotonic() < until:
            self._pump(0.02)

    def _let_a_moment_pass(self) -> bool:
        until = time.monotonic() + 0.02
        while (left := until - time.monotonic()) > 0:
            self._pump(left)
        return bool(self.end and self.end.at_once)

    def _pump(self, timeout: float | None) -> None:
        keeper = self.keeper
        orders = [] if keeper.is_orphaned else [keeper.connection.fileno()]
        ready = select.select([keeper.wakeup, *orders, *(pipe.fileno() for pipe in self.pipes)], [], [], timeout)[0]
        for pipe in [pipe for pipe in self.pipes if pipe.fileno() in ready]:
            self._read(pipe)
        if keeper.connection.fileno() in ready and isinstance(message := keeper.receive(), EndTree):
            self.end = message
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


if __name__ == "__main__":
    _, descriptor, listing, marker, mode = sys.argv
    os.set_inheritable(int(descriptor), False)
    Keeper(Connection(int(descriptor)), Path(listing), marker, mode == "reap" and tree.become_subreaper()).serve()
    os._exit(0)  # The supervisor waits for this, and the interpreter has nothing worth tidying up.
