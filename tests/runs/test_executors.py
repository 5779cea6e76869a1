"""Runs with a `command` executor that starts its worker on this machine. tests/cluster has Slurm and sshd."""

import os
import random
import re
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from relay.supervisor.remote.cache import free_number
from tests.scripted import AGENT, METRIC
from tests.support import Project, is_running, wait_for

NEAR = {"name": "command", "command": ["env"]}
THERE = {**METRIC, "repeats": 1, "executor": NEAR}
HERE = {**METRIC, "repeats": 1, "executor": "local"}


def recorded(folder):
    """An executor that keeps a copy of all that each worker is sent."""
    folder.mkdir()
    return {"name": "command", "command": ["sh", "-c", f'tee {folder}/$$ | "$@"', "sh"]}


def test_only_what_the_far_side_lacks_is_sent(scripted, tmp_path):
    scripted.commit({"large.txt": random.Random(1).randbytes(300_000).hex(), ".gitignore": "data.txt\n"})
    scripted.write({"data.txt": "carried\n" * 20_000})
    judge = {**THERE, "executor": recorded(tmp_path / "sent")}
    scripted.plan("echo more >> large.txt; score 90", judge=judge, carry=["data.txt"], checks=["test -s data.txt"])

    scripted.run()

    warm, cold = sorted(path.stat().st_size for path in (tmp_path / "sent").iterdir())
    assert scripted.promoted == [True] and scripted.ledger("verdict")[0]["passed"] == 1
    assert cold > 500_000 and warm < 10_000


def test_clean_frees_the_workers_clones_once_no_job_uses_them(scripted):
    scripted.plan("score 90", "score 80", judge=THERE).run("--once")
    folders = [Path(one) for one in re.findall(r"the clones in (\S+)", scripted.relay("clean").stdout)]
    (judging,) = [one / "judging" for one in folders if one.name.startswith("repository-")]
    with free_number(judging):
        assert "a job is using them" in scripted.relay("clean", "--yes").stdout and judging.exists()

    scripted.relay("clean", "--yes")

    assert not list(judging.parents[2].rglob("score.txt")) and not list(judging.parents[2].glob("workers/*/*"))
    scripted.run("--once")
    assert scripted.promoted == [True, True]


def test_a_far_builder_that_reports_no_usage_is_charged_an_estimate(scripted):
    scripted.plan("echo 90 > score.txt; submit", executor=NEAR).run()
    (line,) = scripted.sessions
    assert line["spend_basis"] == "estimated" and line["tokens"]["total"] > 0


def test_a_far_builder_has_the_users_local_rules_and_commits_none(scripted):
    scripted.write({".claude/settings.local.json": "{}\n"})
    step = "test -s .claude/settings.local.json && score 90"
    scripted.plan(step, executor={"name": "command", "command": ["env"]}, checks=["test ! -e .claude"]).run()
    assert scripted.promoted == [True] and scripted.ledger("verdict")[0]["passed"] == 1


def test_a_builder_gets_neither_the_callers_variables_nor_the_sealed_checks(scripted):
    scripted.write({"gauntlet/sealed/check": "#!/bin/sh\n# a sealed word\n"})
    look = "grep -rl 'a sealed word' $HOME/.local/state > $DIR/found"
    executor = {"name": "command", "command": ["env", "OF_THAT_MACHINE=yes"]}
    scripted.plan(f"{look}; score 90", executor=executor, harness={"env": {"AGENT_KEY": "a-key-for-the-agent"}})

    scripted.run(env={"CALLERS_OWN": "stays here"})

    seen = scripted.environment(1)
    assert (seen["AGENT_KEY"], seen["OF_THAT_MACHINE"]) == ("a-key-for-the-agent", "yes") and "RELAY_SLOT" in seen
    assert "CALLERS_OWN" not in seen and (scripted.agent / "found").read_text() == ""
    assert scripted.promoted == [True] and scripted.ledger("verdict")[0]["passed"] == 1


def test_a_worker_that_stops_hearing_its_supervisor_ends_its_tree(scripted):
    scripted.plan(
        "usage 300; hang", "score 90", executor={**NEAR, "silence_seconds": 5}, judge=HERE, caps={"rounds": 1}
    )
    run = scripted.start("run")
    agent = scripted.marked()

    os.kill(run.pid, signal.SIGSTOP)
    wait_for(lambda: not is_running(agent), "the session to end")
    os.kill(run.pid, signal.SIGCONT)

    assert run.wait() == 0 and scripted.promoted == [True]
    assert (scripted.sessions[0]["killed"], scripted.sessions[0]["tokens"]["total"]) == ("node_lost", 300)


@pytest.mark.parametrize("caps", [{"tokens": 1000}, {"usd": 0.001}], ids=["tokens", "estimated dollars"])
def test_a_cap_ends_a_remote_session(scripted, caps):
    scripted.plan("usage 50000; hang", executor=NEAR, judge=HERE, caps=caps)

    scripted.run(code=None)

    assert [(line["killed"], line["tokens"]["total"]) for line in scripted.sessions] == [("cap", 50000)]


def test_a_worker_of_another_protocol_is_refused_before_anything_is_sent(scripted, tmp_path):
    hello = '{"protocol": 999, "version": "9.0", "node": "far"}'
    fake = f"echo \"@relay Hello $(printf %s '{hello}' | base64 | tr -d '\\n')\"; cut -d' ' -f2 > {tmp_path}/heard"
    scripted.plan("score 90", executor={"name": "command", "command": ["sh", "-c", fake]}, judge=HERE)

    done = scripted.run(code=3)

    assert "Relay 9.0 on far speaks protocol 999" in done.output
    assert (tmp_path / "heard").read_text().split() == ["Welcome"] and not scripted.sessions


def test_a_worker_starts_although_its_first_lines_are_lost(scripted):
    """`kubectl run -i` attaches to a container that is already running."""
    late = {"name": "command", "command": ["sh", "-c", '"$@" | { read -r one; read -r two; exec cat; }', "sh"]}
    assert "0 warnings" in scripted.plan(judge={**THERE, "executor": late}).relay("doctor", "evaluation-job").stdout


def test_a_command_that_exits_zero_without_a_result_has_judged_nothing(scripted, tmp_path):
    """As `srun` does when its node fails."""
    flaky = f'if [ -e {tmp_path}/down ]; then rm {tmp_path}/down; exit 0; fi; exec "$@"'
    judge = {**THERE, "executor": {"name": "command", "command": ["sh", "-c", flaky, "sh"]}}
    scripted.plan(f"touch {tmp_path}/down; score 90", judge=judge)

    done = scripted.run()

    assert "exited 0. That counts against nobody" in done.output and scripted.promoted == [True]


def test_a_judging_that_never_fits_its_job_stops_the_run_and_keeps_the_round(scripted, tmp_path):
    words = "slurmstepd-node2: error: *** STEP 17.0 ON node2 CANCELLED AT 2026-01-01T00:00:00 DUE TO TIME LIMIT ***"
    limited = f'[ -e {tmp_path}/slow ] || exec "$@"; echo job >> {tmp_path}/slow; echo "{words}" >&2; exit 143'
    judge = {**THERE, "executor": {"name": "command", "command": ["sh", "-c", limited, "sh"]}}
    scripted.plan(f"touch {tmp_path}/slow; score 90", judge=judge, session={"backoff_seconds": 0.01})

    done = scripted.run(code=6)

    assert "time limit, twice. Raise --time" in done.output and "Round 1 is not judged yet" in done.output
    assert (tmp_path / "slow").read_text().split() == ["job", "job"]


def test_a_metric_that_dies_with_its_job_has_not_failed(scripted, tmp_path):
    """A scheduler signals every process of a job, in no fixed order."""
    executor = {"name": "command", "command": ["sh", "-c", 'WORKER=$$ exec "$@"', "sh"]}
    notice = tmp_path / "notice"
    os.mkfifo(notice)
    metric = f"if [ -p {notice} ] && grep -q 90 score.txt; then echo $WORKER > {notice}; kill $$; fi; cat score.txt"
    scripted.plan("score 90", judge={**THERE, "command": metric, "executor": executor})
    run = scripted.start("run")

    worker = psutil.Process(int(notice.read_text()))
    notice.unlink()
    wait_for(lambda: len(worker.children(recursive=True)) == 1, "the metric to be gone, and only the keeper left")
    worker.terminate()

    assert "The job is started again" in run.communicate()[0] and scripted.promoted == [True]


def test_a_round_that_kills_its_worker_loses_and_the_run_goes_on(scripted, tmp_path):
    executor = {"name": "command", "command": ["sh", "-c", 'WORKER=$$ exec "$@"', "sh"]}
    greedy = f"[ ! -e greedy ] || {{ echo once >> {tmp_path}/kills; kill -9 $WORKER; sleep 600; }}"
    scripted.plan("touch greedy; score 5", "score 90", checks=[greedy], judge={**THERE, "executor": executor}).run()

    assert scripted.promoted == [False, True] and "killed its worker 3 times" in scripted.reasons[0]
    assert len((tmp_path / "kills").read_text().split()) == 3


def test_a_remote_builder_carries_on_a_tasks_earlier_attempt(scripted):
    scripted.commit({"TODO.md": "- [ ] Write two lines\n  Verify: `test $(wc -l < part.txt) = 2`\n"})
    step = "usage 1000; echo $N >> part.txt; submit"
    scripted.plan(step, step, executor=NEAR, tasks="TODO.md", judge={})
    scripted.steps("reviewer", rest=r"""result '{\"done\": true, \"gap\": \"\"}' """)

    scripted.run()

    assert scripted.promoted == [False, True] and scripted.read("part.txt").split() == ["1", "2"]


@pytest.mark.parametrize("executor", ["local", NEAR], ids=["local builder", "remote builder"])
def test_a_builder_tries_its_work_where_it_will_be_judged(scripted, executor):
    scripted.write({"gauntlet/sealed/check": f"#!/bin/sh\ncat score.txt >> {scripted.agent}/sealed\n"})
    checks = ['test "$THERE" && ! grep 95 score.txt']
    judge = {**THERE, "executor": {"name": "command", "command": ["env", "THERE=yes"]}}
    steps = "echo 95 > score.txt; relay round try --wait 0; relay round try > $DIR/tried; score 90"
    scripted.plan(steps, executor=executor, judge=judge, checks=checks)

    scripted.run()

    tried = (scripted.agent / "tried").read_text()
    assert "It would not win: it fails a check" in tried and "exited 1.\n95\n" in tried
    assert "95" not in (scripted.agent / "sealed").read_text() and "relay round try" in scripted.prompt(1)
    assert scripted.promoted == [True]


def test_a_remote_builder_resumes_a_round_that_its_machine_never_saw(scripted):
    scripted.plan("echo idea > lost.txt; score 110", "relay round resume 1; score 90", judge=HERE)
    scripted.run("--once")
    scripted.edit_config(executor=NEAR)

    scripted.run()

    assert scripted.promoted == [False, True] and scripted.show(scripted.champion["commit"], "lost.txt") == "idea"


def test_tags_submodules_and_large_files_reach_the_far_side(scripted, tmp_path):
    library = Project(tmp_path / "library", {"lib.txt": "library\n"})
    scripted.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), "lib")
    subprocess.run(["git", "lfs", "install", "--local"], cwd=scripted.root, check=True, capture_output=True)
    scripted.commit({".gitattributes": "*.bin filter=lfs -text\n", "weights.bin": "heavy\n"})
    scripted.git("tag", "-a", "v1.2", "-m", "A release")
    checks = ["grep library lib/lib.txt", "grep -x heav.* weights.bin", "git describe | grep v1.2"]
    scripted.plan("echo heavier > weights.bin; score 90", executor=NEAR, judge=THERE, checks=checks)

    scripted.run()

    assert scripted.promoted == [True] and scripted.ledger("verdict")[0]["passed"] == 3
    assert scripted.git("cat-file", "--filters", f"{scripted.champion['commit']}:weights.bin") == "heavier"


def test_a_capture_comes_back_for_the_panel(scripted):
    judge = {"capture": "cp score.txt $RELAY_CAPTURE_DIR/shown.txt", "executor": NEAR}
    scripted.plan("score 90", judge=judge).steps("judge", rest="honest")

    scripted.run()

    shown = {path.read_text() for path in (scripted.root / "gauntlet/relay/captures").glob("*/shown.txt")}
    assert scripted.promoted == [True] and shown == {"90\n", "100\n"}


@pytest.mark.parametrize(
    ("executor", "complaint"),
    [
        ("command", "needs the words that reach the other machine"),
        ({"name": "slurm", "command": ["srun"]}, '"command" is for the executor "command"'),
        ({"name": "command", "command": ["env"], "args": ["-i"]}, '"args" is for the executor "slurm"'),
        ({"name": "slurm", "args": ["--pty"]}, "--pty would take the worker's input or output"),
    ],
)
def test_contradictory_settings_are_refused(scripted, executor, complaint):
    assert complaint in scripted.plan("score 90", executor=executor).run(code=2).output


def test_a_dry_run_shows_how_each_job_would_be_started(scripted):
    judge = {**THERE, "executor": {"name": "slurm", "args": ["--gres=gpu:1"]}}

    shown = scripted.plan(executor=NEAR, judge=judge).run("--dry-run").output

    assert "starts through: env relay worker" in shown and "judged through: srun --export" in shown
    assert "--gres=gpu:1" in shown


def test_the_sandbox_holds_on_the_far_side(scripted, tmp_path):
    escape = f"echo out > {tmp_path}/escaped"
    scripted.write({"gauntlet/sealed/check": f"#!/bin/sh\n{escape}; true\n"})
    sandbox = {"enabled": True, "write": [str(scripted.agent)], "read": [str(AGENT)]}
    scripted.plan(f"{escape}; score 90", executor=NEAR, sandbox=sandbox, checks=[f"{escape}; git log -1"])

    scripted.run()

    assert scripted.promoted == [True] and scripted.ledger("verdict")[0]["passed"] == 2
    assert not (tmp_path / "escaped").exists()
