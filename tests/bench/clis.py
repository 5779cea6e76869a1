"""The doctor's time and the token cap's overshoot, with each real CLI against the scripted model."""

import time
from contextlib import closing
from itertools import count
from statistics import median

import pytest

from tests.bench.rig import repository, seconds
from tests.harnesses import clis
from tests.harnesses.model import Model
from tests.harnesses.script import Shell
from tests.support import CODING_CLIS, RELAY

TOKEN_CAP = 4000
REPLY_SECONDS = 1.5
"""A real model takes at least this long. One that answered at once would outrun any signal."""


def measure():
    for name in CODING_CLIS:
        with closing(Model()) as model, pytest.MonkeyPatch.context() as patch, repository(200) as project:
            harness = clis.set_up(name, model.url, patch).harness()
            project.configure(harness=harness, caps={"tokens": TOKEN_CAP}, judge={"mode": "checks"})
            yield (
                f"seconds for relay doctor: {name}",
                median(seconds([RELAY, "doctor"], cwd=project.root) for _ in range(5)),
                3,
            )
            model.direct(_endless)
            project.relay("run")
            (session,) = model.sessions
            reply = session.served.total / session.replies
            yield f"replies served past the token cap: {name}", (session.served.total - TOKEN_CAP) / reply, 1


def _endless(session):
    for number in count():
        time.sleep(REPLY_SECONDS)
        yield Shell(f"echo {number}")
