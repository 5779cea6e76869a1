"""`relay run --detach`: the same command again, away from the terminal, watched until its start has succeeded."""

import os
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import click

from relay.supervisor.process.environment import RELAY_ARGV

_READY = "RELAY_READY_DESCRIPTOR"


def start(log: Path, arguments: Sequence[str]) -> int:
    log.parent.mkdir(parents=True, exist_ok=True)
    listening, telling = os.pipe()
    with log.open("ab") as output, log.open("rb") as reader:
        reader.seek(0, os.SEEK_END)
        child = subprocess.Popen(
            [*RELAY_ARGV, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env={**os.environ, _READY: str(telling)},
            pass_fds=[telling],
            start_new_session=True,
        )
        os.close(telling)
        try:
            has_started = bool(os.read(listening, 1))
        except KeyboardInterrupt:
            has_started = False
            child.terminate()
        code = 0 if has_started else child.wait()
        click.echo(reader.read(), nl=False, err=not has_started)
    if has_started:
        click.echo(f"Relay goes on in the background as PID {child.pid}, and writes to {log}.")
        click.echo("`relay status` shows how it is going, and `relay stop` ends it.")
    return code if code >= 0 else 128 - code


def ready_signal() -> Callable[[], None] | None:
    """In the detached process: how to say that the start has succeeded."""
    if _READY not in os.environ:
        return None
    descriptor = int(os.environ.pop(_READY))
    os.set_inheritable(descriptor, False)

    def ready() -> None:
        with suppress(OSError), open(descriptor, "wb") as pipe:
            pipe.write(b"!")

    return ready
