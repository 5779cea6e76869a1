"""`executor` on a real Slurm: the sessions themselves run on the nodes."""

import os
import re
import signal
import subprocess

import pytest

from relay.supervisor.text import duration
from tests.harnesses import runs
from tests.harnesses.script import Shell
from tests.support import RELAY, wait_for

SLURM = {"name": "slurm", "silence_seconds": 8}
HERE = {"command": "cat score.txt", "repeats": 1, "executor": "local", "review": False}


def node_of(scripted, session=1):
    return scripted.environment(session)["SLURMD_NODENAME"]


def test_a_parallel_run_reaches_the_right_champion_with_exact_tokens(scripted, slurm):
    build = f"""\
hostname > $DIR/node-$RELAY_ROUND; relay round intend "idea $RELAY_ROUND" > $DIR/others-$RELAY_ROUND
until [ $(ls $DIR/others-* | wc -l) -ge 3 ]; do sleep 0.1; done
usage 100$RELAY_ROUND 0.0$RELAY_ROUND
if [ $RELAY_ROUND = 2 ]; then touch broken; fi
test ! -e {scripted.root} && touch gain-$RELAY_ROUND && submit"""
    metric = {"command": "ls gain-* | wc -l", "better": "higher", "repeats": 1}
    executor = {**SLURM, "args": ["--cpus-per-task=2"]}
    scripted.plan(rest=build, caps={"rounds": 4}, parallel=3, executor=executor, judge=metric, checks=["! ls broken"])

    scripted.run()

    files = scripted.git("ls-tree", "--name-only", scripted.champion["commit"]).split()
    assert files == ["gain-1", "gain-3", "gain-4", "score.txt"]
    spent = {line["round"]: (line["tokens"]["total"], line["cost_usd"]) for line in scripted.sessions}
    assert spent == {number: (1000 + number, number / 100) for number in (1, 2, 3, 4)}
    assert {path.read_text().strip() for path in scripted.agent.glob("node-*")} == {"node1", "node2"}
    assert any("idea" in path.read_text() for path in scripted.agent.glob("others-*"))
    scripted.relay("check")


def test_builders_inside_an_allocation_work_side_by_side(scripted, slurm):
    meet = "mark $RELAY_ROUND; await 1; await 2; score 9$RELAY_ROUND"
    scripted.plan(rest=meet, caps={"rounds": 2}, parallel=2, executor=SLURM, judge=HERE)

    subprocess.run(["salloc", "--nodes=1", "--ntasks=2", RELAY, "run"], cwd=scripted.root, check=True)

    assert len(scripted.ledger("round")) == 2


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_real_cli_finishes_a_round_on_a_node(scripted, slurm, model, use_cli, monkeypatch, name):
    cli = use_cli(name)
    for variable in cli.env:
        monkeypatch.delenv(variable)
    harness = cli.harness(env={**cli.env, "TMPDIR": os.environ["TMPDIR"], "SHELL": "/bin/bash"})
    scripted.configure(harness=harness, executor=SLURM, judge=HERE, caps={"rounds": 1}, session={"grace_seconds": 60})
    model.play([Shell("hostname > node.txt"), runs.submit(90)])

    scripted.run()

    (line,) = scripted.sessions
    assert scripted.promoted == [True] and scripted.show(scripted.champion["commit"], "node.txt").startswith("node")
    assert line["tokens"] == runs.as_recorded(model.served) and line["spend_basis"] == "reported"
    assert line["gate"] == "own_accord" and line["warnings"] == []
    assert "hostname" in scripted.relay("logs").stdout


def test_the_probe_finds_that_a_login_stayed_behind(scripted, slurm, use_cli):
    scripted.configure(harness=use_cli("claude").harness(), executor=SLURM, judge=HERE)

    done = scripted.run(code=3)

    assert re.search(r"On node\d: claude: it has no login", done.output) and not scripted.sessions


def test_a_killed_node_is_an_outage_that_keeps_the_round_the_spend_and_the_draft(scripted, slurm):
    scripted.plan(
        "score 90; usage 500 0.05; echo half > next.txt; hang",
        "relay round resume; cat next.txt > $DIR/resumed; score 80",
        executor=SLURM,
        judge=HERE,
    )
    run = scripted.start("run")
    scripted.marked()
    wait_for(lambda: "unsubmitted" in scripted.git("for-each-ref", "refs/relay"), "a draft")

    slurm.kill(node_of(scripted))
    output = run.communicate()[0]
    slurm.revive()

    lost, after = scripted.sessions
    assert (lost["killed"], lost["failure"], lost["spend_basis"]) == ("node_lost", "transient", "streamed"), output
    assert lost["tokens"]["total"] == 1500 and f"the worker on {node_of(scripted)}" in scripted.warnings(1)
    assert scripted.show(lost["unsubmitted"], "next.txt") == "half"
    assert scripted.promoted == [True, True] and after["worked"] and node_of(scripted, 2) != node_of(scripted)


def test_a_job_that_slurm_ends_is_no_strike(scripted, slurm):
    ended = "usage 10; scancel $SLURM_JOB_ID; exec sleep 600"
    scripted.plan(ended, ended, ended, "score 90", executor=SLURM, judge=HERE, caps={"rounds": 1})

    scripted.run()

    assert [line["killed"] for line in scripted.sessions] == ["node_lost"] * 3 + [None]
    assert scripted.promoted == [True]


def test_a_killed_supervisor_loses_no_round_and_no_token(scripted, slurm):
    scripted.plan("score 90; setsid sleep 600 & hang", executor=SLURM, judge=HERE)

    scripted.interrupt_at(number=signal.SIGKILL)

    wait_for(lambda: not slurm.jobs() and not slurm.left_running(), "the job to end")
    scripted.run()
    (line,) = scripted.sessions
    assert (line["killed"], line["tokens"]["total"]) == ("crash", 1000) and scripted.promoted == [True]


def test_a_pause_saves_the_unsubmitted_work(scripted, slurm):
    scripted.plan("usage 700; echo 95 > score.txt; hang", executor=SLURM, judge=HERE)

    code, _ = scripted.interrupt_at()

    (line,) = scripted.sessions
    assert code == 130 and not slurm.jobs("RUNNING")
    assert (line["killed"], line["tokens"]["total"], scripted.show(line["unsubmitted"])) == ("pause", 700, "95")


def test_time_in_the_queue_is_no_part_of_the_deadline(scripted, slurm):
    late = {**SLURM, "args": ["--begin=now+12"]}
    scripted.plan("usage 1; submit --no-change", "score 90", executor=SLURM, judge=HERE, caps={"rounds": 1})
    scripted.run("--once")  # The probe job of a first start would wait as well.
    scripted.edit_config(executor=late, session={"deadline_seconds": 10})

    assert "in the queue" in scripted.run().output

    assert scripted.sessions[-1]["killed"] is None and scripted.promoted == [True]


@pytest.mark.parametrize(("limit", "least", "most"), [("10", 540, 600), ("1-0", 3600, 3600)])
def test_the_deadline_fits_into_the_jobs_time_limit(scripted, slurm, limit, least, most):
    scripted.plan("score 90", executor={**SLURM, "args": [f"--time={limit}"]}, judge=HERE).run("--once")

    seconds = scripted.sessions[0]["deadline_ms"] / 1000
    assert least <= seconds <= most and f"({duration(seconds)} from the start)" in scripted.prompt(1)


def test_the_hours_cap_cancels_a_builder_that_is_still_queued(scripted, slurm):
    scripted.plan("usage 1; submit --no-change", executor=SLURM, judge=HERE).run("--once")
    spent = scripted.status()["spend"]["hours"]
    scripted.edit_config(executor={**SLURM, "args": ["--begin=now+1hour"]})

    output = scripted.run("--max-hours", spent + 15 / 3600).output

    assert "in the queue" in output and "hours cap" in output and len(scripted.sessions) == 1
