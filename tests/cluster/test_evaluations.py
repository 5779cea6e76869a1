"""`judge.executor` on a real Slurm: builders here, and the metric on a node."""

import os
import re
import signal
import subprocess
from contextlib import contextmanager

import psutil

from tests.cluster.machines import kill_tree
from tests.support import is_running, wait_for

GPU = {"name": "slurm", "args": ["--gres=gpu:1"], "silence_seconds": 8}


def judge(scripted, before=":", executor=GPU):
    """Its metric leaves a line for each run: the job, the node, the GPU and the score."""
    note = f'echo "$SLURM_JOB_ID $(hostname) $CUDA_VISIBLE_DEVICES $(cat score.txt)" >> {scripted.agent}/metric'
    return {"command": f"{note}; {before}; cat score.txt", "repeats": 1, "executor": executor}


def metric_runs(scripted):
    return [line.split() for line in (scripted.agent / "metric").read_text().splitlines()]


def hangs_once(scripted, score):
    """For the metric: mark its own PID and hang, the first time that it meets this score."""
    mark = scripted.agent / "hanging.mark"
    return (
        f"if grep -qx {score} score.txt && ! [ -e {mark} ]; then echo $$ > {mark}.t; mv {mark}.t {mark}; sleep 600; fi"
    )


def listed_jobs(scripted):
    return re.findall(r"Slurm job (\d+)", scripted.read("gauntlet/relay/ownership.md"))


@contextmanager
def every_gpu_taken(slurm):
    """By somebody else's job."""
    other = subprocess.Popen(["srun", "--chdir=/", "--nodes=2", "--gres=gpu:2", "sleep", "600"], stderr=subprocess.PIPE)
    try:
        (job,) = wait_for(lambda: slurm.jobs("RUNNING"), "the other job")
        yield job
    finally:
        slurm.ask("scancel", job)
        other.communicate()


def test_both_sides_are_measured_in_one_job_with_a_gpu(scripted, slurm):
    scripted.write({"gauntlet/sealed/check": f"#!/bin/sh\nhostname > {scripted.agent}/sealed; ! grep -qx 70 score.txt"})
    unseen = f'test ! -e {scripted.root} && test -z "$CALLERS_OWN$AGENT_KEY"'
    harness = {"env": {"AGENT_KEY": "only-for-sessions"}}
    scripted.plan("score 90", "score 70", judge=judge(scripted), checks=[unseen], harness=harness)

    scripted.run(env={"CALLERS_OWN": "stays here"})

    assert scripted.promoted == [True, False] and "sealed" in scripted.reasons[1]
    assert scripted.ledger("verdict")[0]["passed"] == 2
    first, *pair = metric_runs(scripted)
    assert sorted(score for *_, score in pair) == ["100", "90"]
    assert pair[0][:3] == pair[1][:3] and pair[0][0] != first[0] and pair[0][2] in ("0", "1")
    assert {first[0], pair[0][0]} <= set(listed_jobs(scripted))
    assert (scripted.agent / "sealed").read_text().startswith("node")
    assert not subprocess.check_output(["find", os.environ["HOME"], "-path", "*sealed*/check"])


def test_challengers_are_evaluated_at_once_each_with_a_gpu_of_its_own(scripted, slurm):
    together = f"""\
[ -z "$(ls gain-*)" ] || {{ echo "$(hostname) $CUDA_VISIBLE_DEVICES" > {scripted.agent}/gpu-$SLURM_JOB_ID
until [ $(ls {scripted.agent}/gpu-* | wc -l) -ge 3 ]; do sleep 0.1; done; }}"""
    metric = {"command": "ls gain-* | wc -l", "better": "higher", "repeats": 1, "executor": GPU}
    build = "usage 1000; touch gain-$RELAY_ROUND; submit"
    scripted.plan(rest=build, caps={"rounds": 3}, parallel=3, judge=metric, checks=[together])

    scripted.run()

    at_once = sorted(scripted.agent.glob("gpu-*"), key=lambda path: int(path.name[4:]))[:3]
    devices = {path.read_text() for path in at_once}
    assert len(devices) == 3 and {device.split()[0] for device in devices} == {"node1", "node2"}
    assert scripted.promoted == [True] * 3 and scripted.ledger("verdict")[-1]["score"] == 3


def test_a_killed_node_costs_the_round_nothing(scripted, slurm):
    scripted.plan("score 90", judge=judge(scripted, hangs_once(scripted, 90)))
    run = scripted.start("run")
    scripted.marked()
    lost_job, lost_node, *_ = metric_runs(scripted)[-1]

    slurm.kill(lost_node)
    output = run.communicate()[0]
    slurm.revive()

    assert run.returncode == 0 and f"the worker on {lost_node}" in output, output
    assert scripted.promoted == [True] and len(scripted.sessions) == 1
    champion, challenger = sorted(metric_runs(scripted)[-2:], key=lambda line: line[-1])
    assert champion[:2] == challenger[:2] and champion[0] != lost_job and champion[1] != lost_node


def test_a_killed_supervisor_leaves_no_job_and_its_round_is_judged_later(scripted, slurm):
    scripted.plan("score 90", judge=judge(scripted, hangs_once(scripted, 90)))

    scripted.interrupt_at(number=signal.SIGKILL)

    wait_for(lambda: not slurm.jobs() and not slurm.left_running(), "the job to end")
    scripted.run()
    assert scripted.promoted == [True] and len(scripted.sessions) == 1


def test_a_job_that_outlived_its_srun_is_cancelled_by_the_next_start(scripted, slurm):
    patient = {**GPU, "silence_seconds": 600}
    scripted.plan("score 90", judge=judge(scripted, hangs_once(scripted, 90), patient))
    run = scripted.start("run")
    metric = scripted.marked()
    (job,) = slurm.jobs()

    kill_tree([psutil.Process(run.pid)])
    run.wait()

    assert slurm.jobs() == [job]
    assert f"Slurm job {job}" in scripted.run().output
    wait_for(lambda: not is_running(metric), "the metric to end")
    assert scripted.promoted == [True]


def test_a_listed_id_that_now_names_another_job_is_left_alone(scripted, slurm):
    scripted.plan("score 90", "score 80", judge=judge(scripted, executor="slurm")).run("--once")
    with every_gpu_taken(slurm) as other:
        with (scripted.root / "gauntlet/relay/ownership.md").open("a") as listing:
            listing.write(f"| 1 | long-ago | srun | Slurm job {other} relay-0123456789ab | 2020-01-01 |\n")

        scripted.run()

        assert slurm.jobs("RUNNING") == [other] and scripted.promoted == [True, True]


def test_a_queued_job_is_shown_and_only_that_one_is_cancelled(scripted, slurm):
    scripted.plan("mark building; await go; score 90", judge={**judge(scripted), "timeout_seconds": 5})
    run = scripted.start("run")
    scripted.marked("building")
    with every_gpu_taken(slurm) as other:
        scripted.release("go")
        for end in (signal.SIGINT, "stop", signal.SIGKILL):
            run = run if run.poll() is None else scripted.start("run")
            (queued,) = wait_for(lambda: slurm.jobs("PENDING"), "the evaluation to be queued")
            wait_for(lambda job=queued: f"Slurm job {job} in the queue" in scripted.status()["reason"], "the status")
            assert scripted.status()["state"] == "waiting" and listed_jobs(scripted)[-1] == queued
            if end == "stop":
                scripted.relay("stop")
            else:
                run.send_signal(end)
            run.wait()
            wait_for(lambda: slurm.jobs() == [other], "the queued job to go")
        assert scripted.promoted == []
        run = scripted.start("run")
        wait_for(lambda: "in the queue" in scripted.status()["reason"], "the queue again")

    assert re.search(r"started on node\d after .* in the queue", run.communicate()[0])
    assert scripted.promoted == [True]


def test_a_request_that_slurm_refuses_stops_the_run_before_any_session(scripted, slurm):
    scripted.plan("score 90", judge=judge(scripted, executor={"name": "slurm", "args": ["--gres=gpu:64"]}))

    done = scripted.run(code=3)

    assert "Requested node configuration is not available" in done.output and not scripted.sessions


def test_the_doctor_warns_of_a_time_limit_that_one_command_could_use_up(scripted, slurm):
    limited = judge(scripted, executor={"name": "slurm", "args": ["--time=20"]})

    assert "a hang would stop the run" in scripted.plan(judge=limited).relay("doctor", "evaluation-job").stdout
    scripted.edit_config(judge={**limited, "timeout_seconds": 300})
    assert "0 warnings" in scripted.relay("doctor", "evaluation-job").stdout
