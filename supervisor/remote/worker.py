"""`relay worker`: do one job for a supervisor at the other end of standard input and output."""

import os
import signal
import socket
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from relay.supervisor.config.models import Config
from relay.supervisor.errors import Exit, RelayError, Stop
from relay.supervisor.process.policy import Sandbox
from relay.supervisor.process.runner import Runner
from relay.supervisor.remote import launcher
from relay.supervisor.remote.cache import NodeCache, free_number
from relay.supervisor.remote.channel import BrokenChannel, Channel, Envelope
from relay.supervisor.remote.link import Link
from relay.supervisor.remote.messages import PROTOCOL, Hello, JobSettings, Refused, UploadOffer, Welcome
from relay.supervisor.session.sandboxing import sandbox_for
from relay.supervisor.store import files
from relay.supervisor.store.temporary import temporary_folder

# Until the supervisor has said how long it may be silent.
_FIRST_SILENCE_SECONDS = 120
_FLUSH_SECONDS = 5
_ENDED_FROM_OUTSIDE = {code for one in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL) for code in (-one, 128 + one)}


@dataclass(frozen=True)
class Worker:
    """All that a job has on the worker's machine."""

    config: Config
    link: Link
    runner: Runner
    cache: NodeCache
    scratch: Path
    """Removed when the job ends."""

    def receive(self) -> Envelope:
        """The next message that is not part of an upload."""
        while (envelope := self.link.receive()).holds(UploadOffer):
            self.cache.receive_upload(self.link, envelope.open(UploadOffer))
            self.runner.sandbox = self._sandbox()  # Nothing runs before the first upload, which it depends on.
        return envelope

    def _sandbox(self) -> Sandbox | None:
        if not self.config.sandbox.enabled:
            return None
        sandbox, borrowed = sandbox_for(self.config, self.cache.git.root), self.cache.objects
        return sandbox and replace(sandbox, readable=[*sandbox.readable, *borrowed])

    def was_signalled(self, exit_code: int | None) -> bool:
        """Whether the whole job is being ended. Its signal may reach a command just before it reaches the worker."""
        if exit_code in _ENDED_FROM_OUTSIDE and not self.runner.interrupts.count:
            self.runner.rest(1)
        return bool(self.runner.interrupts.count)

    @contextmanager
    def clone_number(self, among: Path) -> Iterator[int]:
        """A number for this job's clones in that folder. What a killed worker left running there is ended first."""
        with free_number(among) as number:
            self.runner.listing = among / f"{number}.ownership.md"
            self.runner.end_leftovers()
            files.remove(self.runner.listing)
            yield number


def serve(version: str, jobs: Mapping[str, Callable[[Worker], None]]) -> Exit:
    """A job runs until the supervisor hangs up. The exit code is for people: the supervisor trusts only messages."""
    for name in launcher.leaked(os.environ):
        del os.environ[name]
    channel = Channel(*_take_standard_streams())
    hello = Hello(protocol=PROTOCOL, version=version, node=socket.gethostname(), slurm_job=os.getenv("SLURM_JOB_ID"))
    with (
        temporary_folder("relay-worker-") as scratch,
        Runner(Path(scratch, "ownership.md"), sandbox=None) as runner,
    ):
        runner.watcher = link = Link(channel, runner.interrupts, _FIRST_SILENCE_SECONDS)
        channel.start_beating()
        try:
            with runner.interrupts.from_signals(), suppress(BrokenChannel, Stop):
                welcome = link.greet(hello).open(Welcome)
                if welcome.protocol != PROTOCOL:
                    problem = f"The supervisor speaks protocol {welcome.protocol}, and this Relay speaks {PROTOCOL}."
                    raise RelayError(problem, Exit.HARNESS, remedy="Install the same version on both machines.")
                link.silence_seconds, runner.grace = welcome.silence_seconds, welcome.grace_seconds
                cache = NodeCache.here(welcome.project)
                config = link.receive().open(JobSettings).config
                worker = Worker(config, link, runner, cache, Path(scratch).resolve())
                jobs[welcome.kind](worker)
                while True:  # A worker that left first could take its last words with it.
                    link.receive()
        except RelayError as error:
            link.send(Refused(message=str(error), code=error.code))
            return error.code
        except OSError as error:
            message = f"{error.filename or 'The worker'}: {error.strerror or error}. Mend that, then run again."
            link.send(Refused(message=message, code=Exit.FAILURE))
            return Exit.FAILURE
        finally:
            channel.hang_up(_FLUSH_SECONDS)
    return Exit.OK


def _take_standard_streams() -> tuple[int, int]:
    """They become the channel's alone, so that no stray print and no child can disturb it."""
    taken = os.dup(0), os.dup(1)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return taken
