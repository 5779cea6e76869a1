"""One session of a real CLI straight through its adapter, for what `relay run` never asks of it."""

import subprocess

from relay.supervisor.config.models import HarnessConfig
from relay.supervisor.session import hooking, launch, live
from relay.supervisor.session.spec import SessionSpec


def run_session(cli, cwd, prompt="Do the task.", harness=None, **task):
    """Returns the finished process, with the reader's `progress` on it."""
    settings = HarnessConfig.model_validate(cli.harness(**harness or {}))
    plan = launch.plan(SessionSpec("tester", prompt, cwd, settings, **task), settings, None, None)
    stdin = plan.prepare()
    if plan.request.hooks:
        hooking.arm(plan.request.scratch, plan.rules, cwd, 200, keeper_pid=0)
    given = stdin.read_bytes() if stdin else b""
    done = subprocess.run(plan.launch.argv, cwd=cwd, env=plan.env, input=given, capture_output=True, timeout=200)
    reader = plan.harness.reader(plan.request)
    for event in live.events(done.stdout):
        reader.feed(event)
    reader.finish(done.returncode, done.stderr.decode())
    done.progress = reader.progress
    return done
