"""`relay worker`."""

import sys

import click

from relay.cli import VERSION
from relay.doctor.probe_job import serve_probe
from relay.supervisor.errors import RelayError
from relay.supervisor.ratchet.builder.remote.worker import serve_builder
from relay.supervisor.ratchet.judge.remote import serve_evaluation
from relay.supervisor.remote.worker import serve


@click.command("worker")
def command() -> int:
    """Do one job for a supervisor on another machine, which speaks over standard input and output."""
    if sys.stdin.isatty():
        problem = "`relay worker` is started by an executor, and must not be given a terminal."
        raise RelayError(problem, remedy="Name an executor in relay.json, without -t or --pty.")
    return serve(VERSION, {"evaluation": serve_evaluation, "builder": serve_builder, "probe": serve_probe})
