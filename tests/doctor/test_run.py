"""`relay doctor`, and the doctor at the start of `relay run`."""

import json
import os
import pty
import re
import subprocess

import pytest

from relay.doctor.run import CHECKS
from relay.supervisor.session.engine import hold_lock
from tests.support import RELAY


def statuses(project, *args, **options):
    report = json.loads(project.relay("doctor", "--json", *args, **options).stdout)
    assert all(list(row) == ["id", "status", "detail", "fix"] for row in report["checks"])
    assert report["ok"] == (options.get("code", 0) == 0)
    return {row["id"]: row["status"] for row in report["checks"]}


def test_a_healthy_project_passes_from_a_subfolder_and_no_run_is_started(doctor, project):
    before = project.git("status", "--porcelain", "--ignored", "-uall")
    found = statuses(project, cwd=project.root / "gauntlet")
    assert list(found) == [check.id for check in CHECKS] and len(found) >= 21
    assert set(found.values()) == {"pass", "skip"}
    assert project.git("status", "--porcelain", "--ignored", "-uall") == before
    assert not doctor.paths.has_run and project.git("for-each-ref", "refs/relay") == ""


def test_a_broken_config_is_a_failed_check_and_its_dependents_are_skipped(doctor, project):
    project.write({"relay.json": '{"version": 1,}'})
    found = statuses(project, code=3)
    assert [name for name, status in found.items() if status == "fail"] == ["config"]
    assert (found["caps"], found["metric"], found["ignore"]) == ("skip", "skip", "pass")
    assert statuses(project, "metric", code=3) == {"config": "fail", "metric": "skip"}


def test_before_init_there_is_one_thing_to_do(project):
    found = statuses(project, code=3)
    assert [name for name, status in found.items() if status in ("fail", "warn")] == ["config"]


def test_it_prints_what_needs_attention_and_one_line_for_the_rest(doctor, project):
    (project.root / "gauntlet/.gitignore").unlink()
    failure, fix, tally = project.relay("doctor", code=3).stdout.splitlines()[-3:]
    assert failure.startswith("fail  ignore") and "Fix:" in fix and tally.startswith("1 failed")

    repair, tally, following = project.relay("doctor", "--fix").stdout.splitlines()
    assert "Repaired" in repair and "--verbose" in tally and following == "Next: `relay run --once`"

    everything = project.relay("doctor", "--verbose").stdout
    assert re.findall(r"^(?:pass|skip)  (\S+)", everything, re.M) == [check.id for check in CHECKS]


def test_a_terminal_is_told_why_the_doctor_goes_quiet(doctor, project):
    master, slave = pty.openpty()
    with subprocess.Popen([RELAY, "doctor"], cwd=project.root, stdout=slave), open(master, "rb") as screen:
        os.close(slave)
        shown = b""
        while b" passed, " not in shown:
            shown += screen.readline()
    assert b"may take a while" in shown


def test_checks_are_listed_run_by_name_and_repaired(doctor, project):
    assert project.relay("doctor", "--list").stdout.count("\n") == len(CHECKS)
    assert 'Did you mean "ignore"?' in project.relay("doctor", "ignroe", code=2).stderr
    (project.root / "gauntlet/.gitignore").unlink()
    assert "Fix: Run `relay doctor --fix`" in project.relay("doctor", "ignore", code=3).stdout
    assert statuses(project, "--fix", "Ignore", "guard", "--harness", "grok") == {"ignore": "pass", "guard": "pass"}


def test_a_live_run_is_not_disturbed(doctor, project, tmp_path):
    project.edit_config(checks=[f"touch {tmp_path}/ran"])
    with hold_lock(doctor.paths.engine):
        found = statuses(project, code=3)
    assert (found["lock"], found["checks"], found["record"]) == ("fail", "skip", "pass")
    assert not (tmp_path / "ran").exists() and not doctor.paths.judging.exists()


def test_a_run_is_refused_with_every_failure_and_starts_once_they_are_mended(doctor, project, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    project.write({"gauntlet/brief.md": "", "gauntlet/sealed/riddle.sh": "#!/bin/sh\nsphinx-tool\n"})
    output = project.relay("run", "--once", code=3).output
    assert re.search(r"brief: .*\n +Fix: Write the goal", output) and "sealed-checks: " in output
    assert project.sessions == [] and project.ledger() == []
    written = [path.read_text() for path in doctor.paths.engine.folder.rglob("*") if path.is_file()]
    assert not any("riddle" in text or "sphinx" in text for text in [output, *written])
    assert "riddle.sh cannot run: sphinx-tool" in project.relay("doctor", "sealed-checks", code=3).stdout

    project.write({"gauntlet/brief.md": "Lower it.", "../bin/sphinx-tool": "#!/bin/sh\n"})
    project.edit_config(protect=["no-such-file"])
    assert re.search("Warning: .*no-such-file", project.relay("run", "--once").output)
    assert (project.ledger("start")[0]["passed"], len(project.sessions)) == (2, 1)


def test_the_doctor_and_the_run_measure_the_champion_once(doctor, project, tmp_path):
    project.edit_config(checks=[f"cat score.txt >> {tmp_path}/measured"])
    doctor.sees("checks", "pass")
    project.relay("run", "--once")
    assert (tmp_path / "measured").read_text().split() == ["9", "8"]


def test_a_failure_of_the_machine_does_not_become_the_bar(doctor, project, tmp_path):
    project.edit_config(checks=[f"test -e {tmp_path}/database"])
    doctor.sees("checks", "pass", "0 of 1 pass")
    (tmp_path / "database").touch()
    project.relay("run", "--once")
    assert project.ledger("start")[0]["passed"] == 1
    (tmp_path / "database").unlink()
    doctor.sees("checks", "pass", "0 of 1 pass")
    project.relay("run", "--once")
    assert "fails a check that the champion passes" in project.ledger("verdict")[-1]["reason"]


@pytest.mark.parametrize("command", ["cd . && own-tool", "true; own-tool"])
def test_a_program_that_has_gone_since_the_last_run_is_missed(doctor, project, tmp_path, monkeypatch, command):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    project.write({"../bin/own-tool": "#!/bin/sh\n"})
    project.edit_config(checks=[command])
    project.relay("run", "--once")
    (tmp_path / "bin/own-tool").unlink()
    if command.startswith("true"):  # Only running it can tell.
        doctor.sees("checks", "fail", "own-tool was not found")
    assert "own-tool was not found" in project.relay("run", "--once", code=3).stderr


def test_no_secret_and_no_escape_sequence_reaches_the_report(doctor, project, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "hunter2hunter2")
    project.edit_config(setup="printf '\\033[2J'; echo $DEPLOY_TOKEN; false # hunter2hunter2")
    detail = doctor.look("setup").detail
    assert "[hidden]" in detail and "hunter2" not in detail and "\x1b" not in detail


def test_each_check_comes_after_those_it_needs():
    names = [check.id for check in CHECKS]
    assert len(set(names)) == len(names)
    assert all(set(check.needs) <= set(names[:at]) for at, check in enumerate(CHECKS))
