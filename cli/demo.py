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
and the metric is a real count with simulated noise. One round will win, one
break a test, one score worse, one look better by luck and be turned down, one
hang and be killed, and one win again.

The goal: a search for primes that executes fewer lines.
"""
CLOSING = """
That was a scripted agent, in a temporary repository. Look around:
  {paths.status}
  {page}
  cd {root} && relay show 2
Delete {folder} when you are done.
To start in a repository of your own: `relay run "your goal"`."""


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
