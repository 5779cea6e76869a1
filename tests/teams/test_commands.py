"""The commands that serve every workflow, while a team runs and after it has stopped."""

import json

from tests.support import is_running, wait_for
from tests.teams.chain.support import Chain, script
from tests.teams.pair.test_loop import WISH, Run


def test_only_the_teams_need_the_mcp_sdk(project, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['mcp'] = None")
    without = {"PYTHONPATH": str(tmp_path)}
    assert "doctor" in project.relay("--help", env=without).stdout
    for words in (["pair", "run", "Be polite"], ["chain", "run", "Be polite"], ["mcp"]):
        assert "`teams` extra" in project.relay(*words, env=without, code=6).stderr


def test_they_know_a_chain_whose_files_are_elsewhere(project, tmp_path):
    notes = script(project, direct=True, hang="analyst:behaviour")
    process = project.start("chain", "run", "Be polite", "--root", tmp_path / "elsewhere", "--max-usd", 3)
    wait_for((notes / "hung").exists)

    status = project.status()
    assert (status["state"], status["working"], status["pid"]) == ("running", ["analyst"], process.pid)
    assert (status["spend"]["usd"], status["caps"]["usd"]) == (0.02, 3)
    assert "Session 2: analyst" in project.relay("logs").stdout
    assert "`relay chain run` is running here" in project.relay("doctor", "lock").stdout
    assert "`relay chain run` is running here" in project.relay("run", "A goal", "--dry-run").stdout
    assert "Paused the chain" in project.relay("stop", "--now").stdout
    assert process.wait() == 130
    (row,) = json.loads(project.relay("runs", "--json").stdout)["runs"]
    assert (row["goal"], row["state"], row["spend"]["usd"]) == ("Be polite", "paused", 0.02)


def test_a_pair_outside_git_shows_who_works_and_a_cancel_ends_the_session(project, tmp_path):
    (project.root / ".git").rename(tmp_path / "no-longer-git")
    run = Run(project, tmp_path)
    run.midway()
    run.script({"hang": True})
    process, agent = run.start()
    wait_for(lambda: "$0.01, no cap" in project.relay("status").stdout, "the live session's spend")
    assert "the Engineer, in session 1" in project.relay("pair", "status").stdout
    project.relay("pair", "cancel", "Never mind")
    output = process.communicate(timeout=120)[0]
    assert process.returncode == 0 and "cancelled (Never mind)" in output and not is_running(agent)
    assert run.sessions("killed", "worked") == [("stop", False)]


def test_the_owners_stop_ends_the_live_session(project):
    notes, chain = script(project, direct=True, hang="builder:evidence"), Chain(project.root / ".relay")
    process = project.start("chain", "run", "Be polite")
    wait_for((notes / "hung").exists, timeout=240)
    chain.send("owner>interpreter", "decision", "stop")
    assert "the Owner said stop" in process.communicate(timeout=120)[0]
    assert [(one["role"], one["killed"]) for one in chain.sessions[-2:]] == [("builder", "stop"), ("interpreter", None)]
    assert not chain.messages("evidence")


def test_a_cap_holds_until_a_flag_changes_that_very_cap(project, tmp_path):
    run = Run(project, tmp_path)
    run.script({}, {}, {})
    assert "a higher --max-usd" in run("--max-usd", "0.01")
    assert "dollar cap is reached" in run("--max-hours", "5") and len(run.sessions()) == 1
    preview = run("--dry-run")
    assert (
        "$0.01 (--max-usd), 5" in preview
        and "would stop before this session" in preview
        and "You are the Architect" in preview
    )


def test_a_dry_run_writes_nothing(project):
    script(project)
    assert WISH in project.relay("pair", "run", WISH, "--dry-run").stdout
    preview = project.relay("chain", "run", "Be polite", "--dry-run").stdout
    assert "You are the Interpreter" in preview and "Be polite" in preview
    assert not (project.root / ".relay").exists()


def test_the_builder_is_told_what_its_work_must_pass(project):
    script(project, {"checks": ["make lint"], "protect": ["tests/"]})
    chain = Chain(project.root / ".relay")
    chain("init")
    chain.send("examiner>builder", "expectation", "E1: It greets.", "--refs", "B1")
    preview = project.relay("chain", "run", "--dry-run").stdout
    assert "must not begin to fail: make lint" in preview and "Change no file that matches: tests/" in preview


def test_the_doctor_asks_a_team_for_nothing_that_only_the_ratchet_needs(project, tmp_path):
    run = Run(project, tmp_path)
    run.script("cancel")
    run()
    checks = ("config", "brief", "criteria", "ignore", "bar", "record")
    assert "A team does not need this" in project.relay("doctor", *checks).stdout
    (project.root / "relay.json").unlink()
    assert "a team takes the defaults" in project.relay("doctor", *checks).stdout
