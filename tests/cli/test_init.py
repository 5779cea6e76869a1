import json
import os
import pty
import subprocess

import pytest

from relay.supervisor.process.sandbox import bubblewrap
from tests.support import RELAY


def config(project):
    return json.loads(project.read("relay.json"))


def contents(project):
    paths = (path for path in project.root.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path: path.read_bytes() for path in paths}


def test_it_writes_the_files_from_a_subfolder_and_says_what_they_mean(project):
    project.commit({"lib/Makefile": "", "Makefile": "test:\n\ttrue\n"})
    said = project.relay("init", "--goal", "Speed up {{ it }} & $(more)", cwd=project.root / "lib").stdout
    assert project.read("gauntlet/brief.md").startswith("Speed up {{ it }} & $(more)\n")
    assert project.read("gauntlet/.gitignore") == "*\n!brief.md\n!criteria.md\n"
    assert (project.root / "gauntlet/sealed").is_dir()
    assert config(project)["checks"] == ["make test"] and config(project)["judge"] == {"mode": "panel"}
    for wanted in ("20 rounds, 200M tokens", "four judge sessions", '"checks"', "relay demo", "what better means"):
        assert said.count(wanted) == 1
    assert said.endswith("\nNext: `relay doctor`\n")
    assert project.status()["state"] == "not_started" and project.status()["champion"] is None


@pytest.mark.parametrize(("cli", "cap"), [("claude", 50), ("codex", None)])
def test_it_finds_the_installed_cli_and_caps_dollars_where_they_are_reported(project, tmp_path, cli, cap):
    (tmp_path / cli).touch(0o755)
    project.relay("init", env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert (config(project)["harness"]["name"], config(project)["caps"]["usd"]) == (cli, cap)


def test_flags_choose_the_harness_and_the_metric(project):
    project.relay("init", "--harness", "grok", "--model", "m", "--metric", "cat score", "--better", "higher")
    assert config(project)["judge"] == {"mode": "metric", "command": "cat score", "better": "higher"}
    assert config(project)["harness"] == {"name": "grok", "model": "m", "max_turns": 200}


@pytest.mark.parametrize(
    ("manifest", "given", "written"),
    [
        ("requirements.txt", "python3", ".venv/bin/python"),
        ("requirements.txt", "/usr/bin/python3", "/usr/bin/python3"),
        ("uv.lock", "python", "uv run --frozen python"),
    ],
)
def test_the_metric_runs_in_the_environment_that_setup_makes(project, manifest, given, written):
    project.commit({manifest: "six\n", "test_it.py": ""})
    project.relay("init", "--metric", f"{given} bench.py")
    assert config(project)["judge"]["command"] == f"{written} bench.py"


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--goal", " "], "The goal is blank"),
        (["--judge", "metric"], "Add --metric"),
        (["--judge", "checks", "--metric", "true"], "Choose one"),
        (["--harness", "command"], "needs a program"),
    ],
)
def test_bad_flags_write_nothing(project, flags, complaint):
    assert complaint in project.relay("init", *flags, code=2).stderr
    assert project.git("status", "--porcelain", "--ignored") == ""


def test_the_users_files_are_never_replaced(project):
    project.configure(harness="stand-in")
    (project.root / "gauntlet/brief.md").unlink()
    (project.root / "gauntlet/Brief.md").write_bytes("\ufeff# Aim\r\n\r\nGo  faster.\r\nKeep the API.\r\n".encode())
    before = contents(project)
    project.relay("init", "--goal", "go faster.", "--harness", "stand-in")
    assert "relay init --new" in project.relay("init", "--goal", "faster", code=2).stderr
    assert contents(project) == before


def test_a_second_init_corrects_the_first_and_keeps_what_was_edited(project):
    project.commit({"old_bench.py": "", "bench.py": ""})
    project.relay("init", "--goal", "Fsater", "--harness", "claude", "--metric", "python old_bench.py")
    project.edit_config(judge={"pattern": "took (.*)", "same": ["cat out"]}, caps={"rounds": 7})
    project.relay("init", "--better", "higher")

    said = project.relay("init", "--goal", "Faster", "--metric", "python bench.py", "--command", "true").stdout

    assert "Changed in relay.json: harness, caps, judge, protect." in said and "The goal was: Fsater" in said
    assert project.read("gauntlet/brief.md").startswith("Faster\n\n<!--")
    now, edited = config(project), {"pattern": "took (.*)", "same": ["cat out"]}
    assert now["judge"] == {"mode": "metric", "command": "python bench.py", "better": "higher", **edited}
    assert (now["caps"]["rounds"], now["caps"]["usd"], now["protect"]) == (7, None, ["bench.py"])
    assert not (project.root / "gauntlet/archive").exists()

    project.edit_config(protect=["bench.py", "data/"], caps={"usd": 3})
    project.relay("init", "--judge", "panel", "--harness", "claude")
    now = config(project)
    assert now["judge"] == {"mode": "panel", "same": ["cat out"]}
    assert (now["caps"]["usd"], now["protect"]) == (3, ["bench.py", "data/"])


def test_a_change_to_a_coding_cli_brings_its_safe_defaults(project):
    project.relay("init", "--command", "true")
    project.relay("init", "--harness", "claude")
    assert config(project)["caps"]["usd"] == 50
    assert ("sandbox" in config(project)) == (not bubblewrap.obstacle())


def test_the_brief_and_the_caps_follow_a_change_of_list(project):
    project.commit({"A.md": "- [ ] One\n", "B.md": "- [ ] Two\n"})
    project.relay("init", "--tasks", "A.md")
    project.relay("init", "--tasks", "B.md")
    assert project.read("gauntlet/brief.md").startswith("Work through the tasks in B.md.\n")
    assert "Next: `relay init --goal" in project.relay("init", "--metric", "cat score").stdout
    assert config(project)["caps"]["rounds_without_promotion"] == 5 and "tasks" not in config(project)


def test_the_next_step_suits_an_empty_repository_and_a_benchmark_that_is_not_committed(project):
    project.git("rm", "-rq", "--ignore-unmatch", ".")
    assert project.relay("init").stdout.endswith('Next: `relay plan "what to build"`\n')
    project.write({"bench.py": "", "notes.txt": ""})
    assert "Next: commit bench.py, since" in project.relay("init", "--goal", "Go", "--metric", "python bench.py").stdout


@pytest.mark.parametrize("command", ["run", "plan"])
def test_an_agent_without_its_program_is_sent_to_init(project, command):
    said = project.relay(command, "Go", "--harness", "acp", code=2).stderr
    assert '`relay init --harness acp --command "vibe-acp"`' in said


def test_a_goal_joins_a_brief_that_is_still_the_template(project):
    project.commit({"README": ""})
    assert "Next: `relay init --goal" in project.relay("init").stdout
    template = project.read("gauntlet/brief.md")
    project.relay("init", "--goal", "#42 fixed")
    assert project.read("gauntlet/brief.md").endswith(template)
    assert "#42 fixed" in project.relay("status").stdout


def test_it_asks_for_the_goal_on_a_terminal(project):
    master, slave = pty.openpty()
    os.write(master, b"Typed by hand\nn\n")
    subprocess.run([RELAY, "init"], cwd=project.root, stdin=slave, stdout=slave, check=True)
    os.close(slave)
    os.close(master)
    assert project.read("gauntlet/brief.md").startswith("Typed by hand\n")


def test_a_dry_run_from_a_goal_writes_nothing(project):
    assert "Paint it blue" in project.relay("run", "Paint it blue", "--dry-run", "--harness", "stand-in").stdout
    assert project.git("status", "--porcelain", "--ignored") == ""


def test_a_goal_alone_runs_with_the_stand_in_and_a_second_goal_follows(project):
    said = project.relay("run", "First goal", "--harness", "stand-in", "--max-rounds", 1).stdout
    assert said.count("200M tokens") == 1 and "saved in relay.json" in said
    assert [line["role"] for line in project.sessions] == ["builder", "judge", "judge", "judge"]
    assert "Round 1 added this line" in project.read("STAND-IN.md")
    assert project.relay("show").stdout.count("For the challenger. The scripted judge") == 3

    before = contents(project)
    project.relay("init", "--new", "--goal", "", code=2)
    project.relay("init", "--goal", "Second goal", code=2)
    assert "were not used" in project.relay("init", "--harness", "grok").stdout
    assert contents(project) == before
    (project.root / "relay.json").rename(project.root / "kept.json")
    assert "relay repair" in project.relay("init", code=4).stderr
    (project.root / "kept.json").rename(project.root / "relay.json")

    project.relay("init", "--new", "--goal", "Second goal")
    [archived] = (project.root / "gauntlet/archive").iterdir()
    assert (archived / "brief.md").read_text().startswith("First goal") and (archived / "ledger.jsonl").exists()
    assert project.status()["sessions"] == 0
    project.relay("run", "Second goal")
    assert project.read("STAND-IN.md").count("Round 1 added this line") == 2


def test_judging_by_the_checks_stops_when_they_pass(project):
    project.commit({"Makefile": "test:\n\ttest -f STAND-IN.md\n"})
    said = project.relay("init", "--goal", "Pass", "--judge", "checks", "--harness", "stand-in").stdout
    assert "stops when they all pass" in said and "Protect  Makefile" in said
    assert "every check passes" in project.relay("run", "--max-rounds", 2).stdout
    assert project.status()["rounds"] == 1


def test_a_second_goal_is_told_of_the_sealed_checks_that_stay(project):
    assert "Sealed" not in project.relay("init", "--goal", "First").stdout
    project.write({"gauntlet/sealed/old": "#!/bin/sh\n"})
    assert "1 check in gauntlet/sealed/" in project.relay("init", "--new", "--goal", "Second").stdout
