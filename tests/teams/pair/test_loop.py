"""`relay pair run`, with real sessions."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from relay.supervisor.errors import RelayError
from tests.support import is_running, read_lines, wait_for
from tests.teams.pair.support import Pair

WISH = "Greet people\n\nPut it in $(greeting.txt), {{ politely }}."


class Run:
    def __init__(self, project, notes):
        self.project, self.notes, self.pair = project, notes, Pair(project.root)
        agent = [sys.executable, str(Path(__file__).with_name("agent.py")), str(notes)]
        self.pair.configure(harness={"name": "command", "command": agent}, session={"grace_seconds": 5})

    def script(self, *steps):
        (self.notes / "hanging").unlink(missing_ok=True)
        (self.notes / "steps.json").write_text(json.dumps([{"say": s} if isinstance(s, str) else s for s in steps]))

    def __call__(self, *flags, code=0):
        return self.project.relay("pair", "run", WISH, *flags, code=code).output

    def start(self):
        process, mark = self.project.start("pair", "run", WISH), self.notes / "hanging"
        return process, int(wait_for(lambda: mark.exists() and mark.read_text()))

    def midway(self):
        self.pair.plan("Greet people", WISH)
        self.pair.direct()

    @property
    def run_folder(self):
        return self.pair.path / "pair-run" / self.pair.store.history()[0].task_id

    def sessions(self, *fields):
        return [tuple(line[field] for field in fields) for line in read_lines(self.run_folder / "relay.jsonl")]


@pytest.fixture
def run(project, tmp_path):
    return Run(project, tmp_path)


def test_a_task_is_argued_to_approval_with_checks_that_outrank_the_report(run, project):
    project.edit_config(checks=["cat greeting.txt"], notify=f"cat >> {run.notes}/told")
    run.script(
        "REJECT", "COMPLETED", "APPROVE", "REJECT", {"say": "COMPLETED", "write": {"greeting.txt": "Hi"}}, "APPROVE"
    )
    output = run()
    assert "Caps: 200M tokens" in output and "approved the task after 2 reports" in output
    assert "6 sessions, 6k tokens, $0.06" in output
    roles = ["architect", "engineer", "architect", "architect", "engineer", "architect"]
    assert run.sessions("role", "worked") == [(role, number != 2) for number, role in enumerate(roles)]
    assert run.sessions("verdict")[-2:] == [("continue",), ("stop",)]
    review = (run.run_folder / "sessions/0003/prompt.md").read_text()
    assert WISH in review and "FAIL: cat greeting.txt" in review
    assert [(line["event"], line["exit_code"]) for line in read_lines(run.notes / "told")] == [("stop", 0)]
    seen = project.git("status", "--porcelain", "-uall")
    assert ".relay/pair.jsonl" in seen and "pair-run" not in seen
    assert "approved already" in run() and len(run.sessions()) == 6


def test_words_end_nothing_and_three_empty_sessions_stop_the_run(run, project):
    run.script({}, {}, {}, "cancel")
    assert "three sessions in a row were empty" in run(code=5)
    assert "Another task is open" in project.relay("pair", "run", "Something else", code=2).output
    assert "cancelled (Moot.)" in project.relay("pair", "run").output
    assert len(run.sessions()) == 4


def test_the_iteration_cap_ends_an_argument_and_a_higher_one_resumes_it(run):
    run.midway()
    run.script("COMPLETED", "REJECT", {"error": "auth"})
    assert "iteration cap is reached: 1 report" in run("--max-iterations", "1")
    assert run.sessions("role", "verdict") == [("engineer", "continue"), ("architect", "stop")]
    assert "needs a login" in run("--max-iterations", "2", code=6)


def test_caps_count_one_task_across_restarts_and_a_limit_is_waited_out(run, project):
    run.script({"error": "rate_limit"}, {}, {}, {})
    output = run("--max-tokens", "2k")
    assert "usage limit" in output and "token cap is reached" in output
    assert "dollar cap is reached" in run("--max-usd", "0.02")
    assert len(run.sessions()) == 2
    project.relay("pair", "cancel")
    run("--max-tokens", "1k")
    assert len(run.sessions()) == 1 and len(read_lines(run.pair.path / "tasks.jsonl")) == 2


def test_a_pause_and_then_a_kill_carry_on_the_same_task(run, project):
    run.midway()
    run.script({"say": "COMPLETED", "hang": True})
    process, agent = run.start()
    assert json.loads(project.relay("pair", "status", "--json").stdout)["running"]
    run(code=7)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130 and not is_running(agent)

    run.script({"say": "APPROVE", "hang": True})
    process, agent = run.start()
    process.kill()
    process.wait()
    assert "approved the task after 1 report" in run()
    assert not is_running(agent)
    assert run.sessions("killed", "worked", "cost_usd") == [("pause", True, 0.01), ("crash", True, 0.01)]
    assert len(read_lines(run.pair.path / "tasks.jsonl")) == 1


def test_a_report_whose_checks_outlast_the_session_still_counts(run, project):
    run.midway()
    project.edit_config(checks=[f"test -e {run.notes}/checking || {{ touch {run.notes}/checking; sleep 600; }}"])
    run.script({"say": "COMPLETED", "impatient": True}, {"error": "auth"})
    run(code=6)
    assert run.sessions("role", "worked") == [("engineer", True), ("architect", False)]
    report = run.pair.store.history()[-1]
    assert (report.content, [check.result == "pass" for check in report.checks]) == ("I say COMPLETED.", [True])


def test_a_session_past_its_deadline_is_ended(run, project):
    project.edit_config(session={"deadline_seconds": 0.3})
    run.script(*[{"hang": True}] * 3)
    run(code=5)
    assert run.sessions("killed") == [("deadline",)] * 3


def test_an_engineer_that_removes_the_checks_gets_no_review(run, project):
    run.midway()
    loosened = project.read("relay.json")
    project.edit_config(checks=["false"])
    run.script({"say": "COMPLETED", "write": {"relay.json": loosened}}, "APPROVE")
    assert "checks in relay.json changed" in run(code=4)
    assert "They were `false`, and are now" in run(code=4) and run.sessions("role") == [("engineer",)]
    with pytest.raises(RelayError, match="A session changed the checks"):
        run.pair.approve()
    assert "approved the task" in run("--accept-checks")


def test_an_edited_session_record_is_refused_until_it_is_restored(run):
    run.script({"error": "auth"}, {"error": "auth"})
    run(code=6)
    (run.run_folder / "relay.jsonl").write_text("")
    output = run(code=4)
    assert "shrank" in output
    subprocess.run(output.partition("restore it with: ")[2], shell=True, check=True)
    run(code=6)
    assert len(run.sessions()) == 2


def test_what_cannot_work_is_refused_before_a_task_is_planned(project):
    assert "no task to carry on" in project.relay("pair", "run", code=2).output
    assert "blank" in project.relay("pair", "run", " ", code=2).output
    assert "needs the program claude" in project.relay("pair", "run", WISH, code=3).output
    assert not (project.root / ".relay").exists()


def test_the_record_and_ignored_files_survive_an_engineer_who_tidies_up_with_git(run, project):
    project.write({".gitignore": ".env\n", ".env": "API_KEY=open-sesame-123\n"})
    project.edit_config(checks=["test -f .env"])
    run.midway()
    run.script({"shell": "git clean -fdxq"}, {"shell": "git stash -aq", "say": "COMPLETED"}, "APPROVE")
    assert "approved the task after 1 report" in run()
    assert "sesame" in project.read(".env") and "sesame" not in project.git("log", "--all", "-p", "-m")
    assert not list(project.root.glob(".git/relay-spare/*")) and not (run.pair.path / ".gitignore").exists()
    assert run.sessions("killed", "worked") == [(None, False), (None, True), (None, True)]
    assert len(list(run.pair.path.glob("exchanges/*"))) == 3


def test_a_stashed_record_is_no_cancel_and_can_be_popped(run, project):
    run.midway()
    task = run.pair.task
    project.git("stash", "-u")
    assert not run.pair.store.is_cancelled(task)
    project.git("stash", "pop")
    run.pair.cancel()
    run.pair.plan()
    assert run.pair.store.is_cancelled(task)


def test_a_cap_that_cannot_cover_the_next_session_is_the_one_to_raise(run):
    run.script("REJECT", "COMPLETED")
    output = run("--max-usd", "0.025")
    assert "cap leaves" in output and "a higher --max-usd" in output


def test_a_carried_secret_stays_out_of_the_sessions_logs(run, project):
    project.commit({".gitignore": ".env\n"})
    project.write({".env": "API_KEY=open-sesame-123\n"})
    run.pair.configure(harness={"name": "command", "command": ["cat", ".env"]}, carry=[".env"])

    run(code=5)

    assert "API_KEY=[hidden]" in (run.run_folder / "sessions/0001/stream.jsonl").read_text()
