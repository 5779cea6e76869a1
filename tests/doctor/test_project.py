"""The repository, the settings, Relay's state and the sealed files."""

import shutil
import subprocess

import pytest

from relay.doctor import state
from relay.supervisor.init.scaffold import template
from relay.supervisor.process import ownership
from relay.supervisor.session.engine import hold_lock
from tests.support import is_running


def test_git_is_missing_or_too_old(doctor, project, monkeypatch):
    monkeypatch.setenv("PATH", str(project.root / "bin"))
    doctor.sees("git", "fail", "not on PATH", "Install git 2.30")
    project.write({"bin/git": "#!/bin/sh\necho git version 2.9.5\n"})
    doctor.sees("git", "fail", "2.9.5 is too old", "Install git")


def test_several_builders_need_a_git_that_merges_without_a_working_tree(doctor, project, monkeypatch):
    doctor.sees("parallel", "skip")
    project.configure(harness={"name": "command", "command": ["true"]}, judge={"mode": "checks"}, parallel=2)
    doctor.sees("parallel", "pass", "RELAY_SLOT")
    project.edit_config(checks=["true --port 8080"])
    doctor.sees("parallel", "warn", "fixed port", "RELAY_SLOT")
    old = f'#!/bin/sh\ncase "$*" in *--write-tree*) exit 129;; esac\nexec {shutil.which("git")} "$@"\n'
    project.write({"bin/git": old})
    monkeypatch.setenv("PATH", str(project.root / "bin"), prepend=":")
    doctor.sees("parallel", "fail", "cannot merge", "git 2.38")


def test_there_is_no_repository_and_then_no_commit(doctor, project):
    shutil.rmtree(project.root / ".git")
    doctor.sees("repository", "fail", "not in a git repository", "git init")
    project.git("init", "-q")
    doctor.sees("commit", "fail", "no commit", "git commit")


def test_a_merge_is_under_way(doctor, project):
    project.git("checkout", "-qb", "other")
    project.commit({"other.txt": ""})
    project.git("checkout", "-q", "main")
    project.git("merge", "--no-ff", "--no-commit", "other")
    doctor.sees("merge", "fail", "merge is under way", "git merge --abort")


def test_work_is_uncommitted(doctor, project):
    project.write({"draft.py": ""})
    doctor.sees("uncommitted", "warn", "draft.py", "Commit")


def test_the_config_has_a_misspelt_key(doctor, project):
    project.edit_config(chekcs=[])
    doctor.sees("config", "fail", "chekcs", 'Did you mean "checks"?')


def test_there_is_no_cap(doctor, project):
    project.edit_config(caps={"rounds": None, "tokens": None})
    doctor.sees("caps", "warn", "No cap", "caps.tokens")


def test_a_dollar_cap_needs_dollar_reports_or_prices(doctor, project):
    project.configure(harness={"name": "codex"}, caps={"usd": 5})
    doctor.sees("caps", "fail", "codex reports no dollars", "harness.prices")
    project.edit_config(harness={"prices": {"input": 1, "output": 2}})
    doctor.sees("caps", "pass")
    project.configure(harness={"name": "claude", "fallback": ["gemini"]}, caps={"usd": 5})
    doctor.sees("caps", "fail", "gemini reports no dollars", "harness.prices")


def test_the_record_shows_whether_a_command_reports_dollars(doctor, project):
    project.edit_config(caps={"usd": 5})
    doctor.sees("caps", "warn", "Only a session can show", "harness.prices")
    project.relay("run", "--once", code=None)
    doctor.sees("caps", "fail", "reports no dollars", "harness.prices")


def test_the_brief_is_the_template_or_missing(doctor, project):
    project.write({"gauntlet/brief.md": "\ufeff" + template("brief.md").replace("\n", "\r\n")})
    doctor.sees("brief", "fail", "still the template", "Write the goal")
    doctor.paths.brief.unlink()
    doctor.sees("brief", "fail", "does not exist", "relay init")


def test_the_goal_stands_in_for_the_criteria(doctor, project):
    project.write({"gauntlet/criteria.md": template("criteria.md")})
    doctor.sees("criteria", "pass", "the checks say")
    project.edit_config(judge={"mode": "panel"})
    doctor.sees("criteria", "warn", "goal stands in", "criteria.md")


def test_nothing_in_the_bar_can_be_checked(doctor, project):
    project.edit_config(checks=[], judge={"mode": "panel"})
    doctor.sees("bar", "pass")
    project.write({"gauntlet/criteria.md": "1. It is delightful.\n2. It is clean.\n"})
    doctor.sees("bar", "warn", "Nothing in the bar", "checks")


def test_the_metrics_script_is_unprotected_or_misspelt(doctor, project):
    project.commit({"bench.py": ""})
    project.edit_config(judge={"mode": "metric", "command": "python ./bench.py"})
    doctor.sees("protect", "warn", "editing bench.py", "protect")
    project.edit_config(protect=["bnech.py"])
    doctor.sees("protect", "warn", "bnech.py", "spelling")
    project.write({"not_committed.csv": ""})
    project.edit_config(protect=["bench.py", "not_committed.csv"])
    doctor.sees("protect", "pass")
    project.edit_config(protect=["*.py", "**/conftest.py"])
    doctor.sees("protect", "pass")
    project.commit({"test/sum.js": ""})
    doctor.sees("protect", "warn", "editing test/", '"protect": "existing:test/"')


def test_the_prompt_template_is_broken(doctor, project):
    project.write({"mine.md": "{{ breif }}"})
    project.edit_config(prompt_template="mine.md")
    doctor.sees("prompt", "fail", "breif", "Correct the template")


def test_the_state_folder_cannot_be_written(doctor, project, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(project.root.parent / "file"))
    (project.root.parent / "file").touch()
    doctor.sees("state-folder", "fail", "cannot write", "XDG_STATE_HOME")


def test_the_disk_has_less_room_than_is_needed(doctor, project, monkeypatch):
    size = shutil.disk_usage(project.root).total
    monkeypatch.setattr(state, "AMPLE_FREE", size + 1)
    doctor.sees("disk-space", "warn", "MiB are free", "Free some space")
    monkeypatch.setattr(state, "LEAST_FREE", size + 1)
    doctor.sees("disk-space", "fail", "MiB are free", "Free some space")


def test_the_lock_is_held(doctor):
    with hold_lock(doctor.paths.engine):
        doctor.sees("lock", "fail", "Another supervisor", "relay stop")


def test_a_process_of_an_earlier_run_is_ended_and_a_bystander_is_not(doctor):
    with subprocess.Popen(["sleep", "600"]) as left, subprocess.Popen(["sleep", "600"]) as bystander:
        try:
            ownership.enlist(doctor.paths.engine.ownership, [ownership.identify(left.pid)], "session 1")
            doctor.sees("leftovers", "fail", f"PID {left.pid}", "--fix")
            assert is_running(left.pid)
            doctor.repairs("leftovers")
            assert (is_running(left.pid), is_running(bystander.pid)) == (False, True)
        finally:
            left.kill()
            bystander.kill()


def test_the_record_is_damaged(doctor, project):
    project.relay("run", "--once")
    doctor.sees("record", "pass", "1 round")
    doctor.paths.ledger.path.unlink()
    doctor.sees("record", "fail", "ledger.jsonl was deleted", "relay repair")
    assert not doctor.paths.ledger.path.exists()


@pytest.mark.parametrize("content", [None, "mine", "*\n!ledger.jsonl\n"])
def test_the_ignore_lines_are_not_in_force(doctor, content):
    path = doctor.paths.gauntlet / ".gitignore"
    path.write_text(content) if content else path.unlink()
    doctor.sees("ignore", "fail", "does not ignore gauntlet/ledger.jsonl", "--fix")
    doctor.repairs("ignore")
    assert path.read_text().startswith(content or "*")


def test_git_decides_what_the_ignore_lines_mean(doctor, project):
    (doctor.paths.gauntlet / ".gitignore").write_bytes(b"\xef\xbb\xbf*\r\n\r\n!brief.md\r\n!criteria.md\r\n")
    doctor.sees("ignore", "pass")
    project.write({".gitignore": "gauntlet/\n", "gauntlet/ledger.jsonl": ""})
    doctor.sees("ignore", "warn", "brief.md", "Remove the rule")
    project.git("add", "-f", "gauntlet/ledger.jsonl")
    doctor.sees("ignore", "fail", "tracks part of the record", "git rm --cached")


def test_a_sealed_file_is_tracked_or_in_the_history(doctor, project):
    project.write({"gauntlet/sealed/answers.txt": "42"})
    project.git("add", "-f", "gauntlet/sealed")
    doctor.sees("sealed-hidden", "fail", "answers.txt", "git rm -r --cached gauntlet/sealed")
    project.git("commit", "-qm", "Add")
    project.git("rm", "-r", "--cached", "gauntlet/sealed")
    doctor.sees("sealed-hidden", "fail", "answers.txt", "commit")
    project.git("commit", "-qm", "Remove")
    doctor.sees("sealed-hidden", "warn", "earlier commit", "new sealed checks")


@pytest.mark.parametrize("bring", [shutil.copytree, lambda source, link: link.symlink_to(source)], ids=["copy", "link"])
def test_a_sealed_file_is_visible_in_the_builders_clone(doctor, project, bring):
    project.write({"gauntlet/sealed/answers.txt": "42"})
    (doctor.paths.builder_clone / "gauntlet").mkdir(parents=True)
    bring(doctor.paths.sealed, doctor.paths.builder_clone / "gauntlet/sealed")
    doctor.sees("sealed-hidden", "fail", "clone holds 1 sealed file", "--fix")
    doctor.repairs("sealed-hidden")
    assert project.read("gauntlet/sealed/answers.txt") == "42"


def test_a_sealed_check_is_a_link_to_a_committed_file(doctor, project):
    doctor.paths.sealed.mkdir()
    (doctor.paths.sealed / "check").symlink_to("../../score.txt")
    doctor.sees("sealed-hidden", "warn", "committed files", "Move")
