"""How `relay worker` is started on another machine."""

import hashlib
import os
from collections.abc import Mapping

from relay.supervisor.config.models import ExecutorConfig
from relay.supervisor.process import environment

_WORKER = ("relay", "worker")
_CALLER = "RELAY_CALLER"
# What a program needs to find its way, on any machine.
_BASICS = ("PATH", "HOME")


def argv(executor: ExecutorConfig, job_name: str) -> list[str]:
    if executor.name == "command":
        return [*executor.command, *_WORKER]
    # The last of a repeated option wins: the user may change those before theirs, and not those after.
    defaults = [f"--export={','.join(_BASICS)}", "--chdir=/"]
    fixed = ["--nodes=1", "--ntasks=1", "--disable-status", f"--job-name={job_name}"]
    return [executor.program, *defaults, *executor.args, *fixed, *_WORKER]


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
