"""The doctor's time and the token cap's overshoot, with each real CLI against the scripted model."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from statistics import median

import pytest

from relay.doctor.base import Context
from relay.doctor.clis import probes
from tests.bench.rig import repository, seconds
from tests.harnesses import clis
from tests.harnesses.model import Model
from tests.harnesses.script import Shell
from tests.support import CODING_CLIS, RELAY

TOKEN_CAP = 4000
REPLY_SECONDS = 1.5
"""A real model takes at least this long. One that answered at once would outrun any signal."""


def measure():
    with closing(Model()) as model, pytest.MonkeyPatch.context() as patch, repository(200) as project:
        first, *others = every = [clis.set_up(name, model.url, patch).harness() for name in CODING_CLIS]
        doctor, bare = _doctor_and_bare(project, {**first, "fallback": others})
        yield "relay doctor with all the CLIs, against the same launches run bare", doctor / bare, None
        # Python needs longer to start than the quickest CLIs do, so for one alone the yardstick has that time too.
        own, _ = _doctor_and_bare(project, {"name": "command", "command": ["true"]})
        for harness in every:
            doctor, bare = _doctor_and_bare(project, harness)
            times = f"{doctor:.2f} s against {bare:.2f} s + {own:.2f} s"
            figure = f"relay doctor with {harness['name']}, against its bare launches plus a doctor with no CLI"
            yield f"{figure} ({times})", doctor / (bare + own), None
    yield from _overshoots()


def _doctor_and_bare(project, harness):
    """Median seconds, taken in alternation."""
    project.configure(harness=harness, judge={"mode": "checks", "review": False})
    pairs = [(seconds([RELAY, "doctor"], cwd=project.root), _bare_launches(project)) for _ in range(3)]
    return median(doctor for doctor, _ in pairs), median(bare for _, bare in pairs)


def _overshoots():
    for name in CODING_CLIS:
        with closing(Model()) as model, pytest.MonkeyPatch.context() as patch, repository(200) as project:
            harness = clis.set_up(name, model.url, patch).harness()
            project.configure(harness=harness, caps={"tokens": TOKEN_CAP}, judge={"mode": "checks", "review": False})
            model.direct(_endless)
            project.relay("run")
            (session,) = model.sessions
            reply = session.served.total / session.replies
            yield f"replies served past the token cap: {name}", (session.served.total - TOKEN_CAP) / reply, 1


def _bare_launches(project):
    """Seconds for the very launches that the doctor makes, side by side and with nothing of Relay's around them."""

    def start(plan):
        given = plan.launch.prompt if plan.launch.on_stdin else ""
        # In a session of its own, as under the keeper: on a busy machine Linux shares the cores out by session.
        how = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "start_new_session": True}
        subprocess.run(plan.launch.argv, cwd=plan.request.cwd, env=plan.env, input=given.encode(), **how)

    context = Context(project.root)
    with context.cleanup:
        plans = [plan for one in probes.installed_clis(context) for plan in probes.prepared(one).values()]
        began = time.perf_counter()
        with ThreadPoolExecutor(max_workers=16) as pool:
            list(pool.map(start, plans))
        return time.perf_counter() - began


def _endless(session):
    for number in count():
        time.sleep(REPLY_SECONDS)
        yield Shell(f"echo {number}")
