"""`relay worker`."""

import sys

import click

from relay.cli import VERSION
from relay.supervisor.errors import RelayError
from relay.supervisor.remote.worker import Worker, serve


@click.command("worker")
def command() -> int:
    """Do one job for a supervisor on another machine, which speaks over standard input and output."""
    if sys.stdin.isatty():
        problem = "`relay worker` is started by an executor, and must not be given a terminal."
        raise RelayError(problem, remedy="Name an executor in relay.json, without -t or --pty.")
    return serve(VERSION, {"evaluation": _evaluate, "builder": _build, "probe": _probe})


# A job waits for its worker to start, so each kind imports only what it needs.
def _evaluate(worker: Worker) -> None:
    from relay.supervisor.ratchet.judge.remote import serve_evaluation

    serve_evaluation(worker)


def _build(worker: Worker) -> None:
    from relay.supervisor.ratchet.builder.remote.worker import serve_builder

    serve_builder(worker)


def _probe(worker: Worker) -> None:
    from relay.doctor.probe_job import serve_probe

    serve_probe(worker)
