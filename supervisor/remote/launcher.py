"""Starting `relay worker` on another machine, through `srun`, `ssh` or the like.

A keeper runs that program, so that it cannot outlive the supervisor even while it is queued.
"""

import hashlib
import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from relay.supervisor.config.models import ExecutorConfig
from relay.supervisor.process import environment, ownership
from relay.supervisor.process.messages import Spawn
from relay.supervisor.process.runner import Monitor, Runner
from relay.supervisor.process.watcher import Activity
from relay.supervisor.remote.channel import Channel
from relay.supervisor.store.temporary import temporary_folder
from relay.supervisor.text import secrets_in

# A keeper stores the output of what it starts. A job's output is a conversation, so it goes through named pipes.
_THROUGH_PIPES = 'exec "$@" <"$0/in" >"$0/out"'
_GRACE_SECONDS = 6.0
_WORKER = ("relay", "worker")
_CALLER = "RELAY_CALLER"
# What a program needs to find its way, on any machine.
_BASICS = ("PATH", "HOME")


def argv(executor: ExecutorConfig, job_name: str) -> list[str]:
    if executor.name == "command":
        return [*executor.command, *_WORKER]
    # The last of a repeated option wins: the user may change those before theirs, and not those after.
    defaults = [f"--export={','.join(_BASICS)}", "--chdir=/", *_step_options(executor)]
    fixed = ["--nodes=1", "--ntasks=1", "--disable-status", f"--job-name={job_name}"]
    return [executor.program, *defaults, *executor.args, *fixed, *_WORKER]


def _step_options(executor: ExecutorConfig) -> list[str]:
    """In an allocation a job is a step, which takes every CPU that the allocation has on its node by default."""
    if "SLURM_JOB_ID" not in os.environ or "--whole" in executor.args:
        return []
    cpus = os.environ.get("SLURM_CPUS_PER_TASK")  # Since Slurm 22.05, `srun` does not read it.
    return ["--exact", f"--cpus-per-task={cpus}"] if cpus else ["--exact"]


def variables(executor: ExecutorConfig) -> dict[str, str]:
    """For `srun` or `ssh` itself, which needs the caller's settings and logins."""
    environment.install_launcher()
    env = environment.inherited()
    env["PATH"] = os.pathsep.join([str(environment.launcher().parent), env.get("PATH", os.defpath)])
    if executor.name == "command":
        env[_CALLER] = ",".join(_digest(name, value) for name, value in env.items() if name not in _BASICS)
    return env


def leaked(env: Mapping[str, str]) -> list[str]:
    """The caller's variables in a worker that was started through a command that passes them on, as `taskset` does."""
    digests = set(env.get(_CALLER, "").split(","))
    return [name for name, value in env.items() if name == _CALLER or _digest(name, value) in digests]


def _digest(name: str, value: str) -> str:
    return hashlib.sha256(os.fsencode(f"{name}={value}")).hexdigest()[:8]


class Launcher(Monitor):
    """`runner` is for it alone, since a thread of its own waits there for as long as the program runs."""

    def __init__(self, runner: Runner, command: Sequence[str], env: Mapping[str, str], cwd: Path, part_of: str) -> None:
        super().__init__(Activity("command", part_of))
        self.process: ownership.Process | None = None
        self.exit_code: int | None = None
        """No proof that the job was done: `srun` exits 0 when its node fails."""
        self._runner = runner
        runner.interrupts.count = 0
        self._cleanup = ExitStack()
        self._folder = folder = self._cleanup.enter_context(temporary_folder("relay-job-"))
        far_source, sink = _named_pipe(folder / "in")
        source, far_sink = _named_pipe(folder / "out")
        self.channel = Channel(source, sink)
        words = ["/bin/sh", "-c", _THROUGH_PIPES, str(folder), *command]
        logs = folder / "stdout", folder / "stderr"
        spawn = Spawn(words, cwd, env, None, *logs, part_of, _GRACE_SECONDS, secrets_in(env), may_leave_daemons=True)
        self._thread = threading.Thread(target=self._follow, args=(spawn, far_source, far_sink), daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    @property
    def stderr(self) -> str:
        with suppress(OSError):
            return (self._folder / "stderr").read_text(errors="replace")
        return ""

    def started(self, pid: int) -> None:
        self.process = ownership.identify(pid, even_dead=True)

    def interrupt(self) -> None:
        self._runner.interrupts.interrupt()

    def discard(self) -> None:
        self.channel.close()
        self._cleanup.close()

    def _follow(self, spawn: Spawn, *far_ends: int) -> None:
        """The far ends stay open until the program is gone, so that the channel breaks then and no earlier."""
        try:
            self.exit_code = self._runner.follow(spawn, self)[0].exit_code
        finally:
            for descriptor in far_ends:
                os.close(descriptor)


def _named_pipe(path: Path) -> tuple[int, int]:
    os.mkfifo(path, 0o600)
    reading = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    writing = os.open(path, os.O_WRONLY)
    os.set_blocking(reading, True)
    return reading, writing
