"""Two vendors' CLIs building side by side."""

import re
import threading
from datetime import datetime

from relay.supervisor.harness.base import Tokens
from relay.supervisor.session.engine import LOGIN_SECONDS
from tests.harnesses.runs import as_recorded
from tests.harnesses.script import Say, Shell


def test_two_clis_build_at_once_and_are_charged_what_was_served(project, model, use_cli):
    builders = [use_cli(name).harness() for name in ("claude", "codex")]
    judge = {"command": "ls | wc -l", "better": "higher", "review": False}
    project.configure(builders=builders, parallel=2, judge=judge, caps={"rounds": 2}, session={"grace_seconds": 60})
    both = threading.Barrier(2, timeout=200)

    def steps(session):
        number = re.search(r"one round, round (\d+)", session.prompt)[1]
        yield Shell(f"relay round intend 'the idea of round {number}'")
        both.wait()
        yield Shell(f"touch gain-{number} && relay round submit --summary 'Gain {number}' --handover More")
        yield Say("Done.")

    model.direct(steps)
    project.relay("run")

    assert (project.root / "gain-1").exists() and (project.root / "gain-2").exists()
    assert model.saw("Round 1: the idea of round 1") or model.saw("Round 2: the idea of round 2")
    lines = sorted(project.sessions, key=lambda line: line["round"])
    served = sorted(model.sessions, key=lambda session: "one round, round 2" in session.prompt)
    assert [line["harness"] for line in lines] == ["claude", "codex"]
    assert [line["tokens"] for line in lines] == [as_recorded(session.served) for session in served]
    assert project.status()["spend"]["tokens"] == model.served.total != Tokens().total


def test_two_sessions_of_a_cli_start_apart_though_their_setups_end_together(project, model, use_cli, tmp_path):
    both = f"touch {tmp_path}/in-$RELAY_SLOT; until [ $(ls {tmp_path} | grep -c ^in-) = 2 ]; do sleep 0.05; done"
    setup = f"case $PWD in */slots/*) {both};; esac"
    judge = {"command": "ls | wc -l", "better": "higher", "review": False}
    project.configure(harness=use_cli("claude").harness(), parallel=2, setup=setup, judge=judge, caps={"rounds": 2})

    def steps(session):
        yield from (Shell("touch gain-$RELAY_ROUND && relay round submit --summary Gain --handover More"), Say("Done."))

    model.direct(steps)
    project.relay("run")

    first, second = sorted(datetime.fromisoformat(line["started_at"]) for line in project.sessions)
    assert (second - first).total_seconds() > LOGIN_SECONDS - 0.5
