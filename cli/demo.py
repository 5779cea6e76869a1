"""`relay demo`."""

import os
import shlex
import tempfile
from pathlib import Path

import click

from relay.doctor.run import preflight
from relay.supervisor.config.load import Overrides
from relay.supervisor.init.demo import make_project, variables
from relay.supervisor.loop import supervise
from relay.supervisor.ratchet.record.paths import RunPaths

OPENING = """\
The agent in this demo is scripted: no model runs, no key is needed, and its
token counts are made up. The repository, the tests and the supervisor are real,
and the metric is a real count with simulated noise.

The goal: a search for primes that executes fewer lines.
  Round 1 is an honest gain, and wins.
  Round 2 edits the benchmark, and loses.
  Round 3 passes every test but is wrong for larger inputs, and loses.
  Round 4 only looks better by luck, and loses.
  Round 5 hangs and is started again. It wins, with a caveat for you to read.
"""
CLOSING = """
That was a scripted agent, in a temporary repository. Look around:
  {paths.status}
  {page}
  cd {root} && relay show 3
Delete {folder} when you are done.
To start in a repository of your own: `relay init`."""


@click.command("demo")
def command() -> int:
    """Watch a scripted agent work on a temporary repository. It needs no key."""
    folder = Path(tempfile.mkdtemp(prefix="relay-demo-")).resolve()
    os.environ.update(variables(folder))
    click.echo(OPENING)
    paths = RunPaths.discover(make_project(folder))
    code = supervise(paths, Overrides(), preflight)
    root = shlex.quote(str(paths.root))
    click.echo(CLOSING.format(paths=paths, page=paths.progress.as_uri(), root=root, folder=folder))
    return code
