"""The dispatcher's work on the Builder's code, with real commands and no sessions."""

import io
import json
from contextlib import contextmanager

import pytest

from relay.supervisor.budget.account import Account
from relay.supervisor.config.load import Overrides
from relay.supervisor.report.terminal import Terminal
from relay.supervisor.store.git import Git
from relay.supervisor.workflow.driver import Announcer, drive
from relay.teams.chain.evidence.claims import Claim
from relay.teams.chain.evidence.prover import Prover, builder_clone
from relay.teams.chain.mail.mailboxes import Mailboxes
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.protocol.message import Message
from relay.teams.chain.protocol.state import ChainState
from relay.teams.chain.roles import briefing
from relay.teams.chain.roles.sessions import session_spec
from relay.teams.chain.run import team_of
from relay.teams.settings import load_team_config
from tests.runs.test_conventions import sign_with_ssh


class Work:
    def __init__(self, project, chain):
        self.project, self.chain, self.screen = project, chain, io.StringIO()
        self.mailboxes = Mailboxes(ChainPaths(chain.root))

    @contextmanager
    def prover(self):
        config, team = (
            load_team_config(self.project.root, Overrides()),
            team_of(self.mailboxes.paths, self.project.root),
        )
        workflow = team.workflow("test")
        self.clone = builder_clone(team, Git.discover(self.project.root), config)
        with drive(Account(workflow.paths, config), config, Announcer(workflow, Terminal(self.screen))) as driver:
            yield Prover(self.mailboxes, ChainState(self.mailboxes.ledger), driver, self.clone)

    def build(self, files, command="cat hello.txt", attachments=(), behaviour="B1", **stamps):
        """Returns the evidence's run."""
        self.chain.specify(behaviour)
        with self.prover() as prover:
            prover.set_aside_unsatisfied(self.mailboxes.pending("builder")[-1:])
            prover.open()
            for name, text in files.items():
                (self.clone.root / name).write_text(text)
            draft = Message("builder", "examiner", "evidence", "Seen.", (behaviour, "E1", "EI"), extra=stamps)
            Claim(draft, command, attachments).save(self.mailboxes.paths)
            prover.send_evidence([])
        return self.chain.messages("evidence")[-1]["run"]

    def prompt(self):
        """What the Builder is told beside its role and its mail."""
        config, paths = load_team_config(self.project.root, Overrides()), self.mailboxes.paths
        engine = team_of(paths, self.project.root).workflow().paths
        return session_spec("builder", "", config, paths, engine, self.clone.root).prompt

    def deliver(self, behaviour="B1"):
        self.chain.report(behaviour)
        with self.prover() as prover:
            self.regressions = prover.recheck().regressions
            prover.deliver()
            self.held = prover.undelivered()
        return self.screen.getvalue()


@pytest.fixture
def work(project, chain):
    project.commit({"ok.txt": "ok\n", ".gitignore": "*.local\n"})
    return Work(project, chain)


def test_clean_frees_the_clones_but_no_unsaved_or_undelivered_work(work, project):
    work.build({"hello.txt": "Hello\n"})
    (work.clone.root / "draft.txt").touch()
    assert "`relay chain run` will save" in project.relay("clean", "--yes").stdout
    (work.clone.root / "draft.txt").unlink()

    assert project.relay("clean", "--yes").stdout.count("the clones in") == 2 and not work.clone.root.exists()
    assert "Delivered" in work.deliver() and project.read("hello.txt") == "Hello\n"


def test_a_delivery_is_signed_and_names_the_hooks_that_did_not_run(work, project, tmp_path):
    sign_with_ssh(project, tmp_path)
    project.write({".git/hooks/pre-commit": "#!/bin/sh\n"})
    work.build({"hello.txt": "Hello\n"})
    assert "pre-commit hook was not run" in work.deliver() and project.git("log", "-1", "--format=%G? %s")[0] == "G"
    assert project.read("hello.txt") == "Hello\n"


def configure(project, **config):
    project.write({"relay.json": json.dumps({"version": 1, **config})})


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ({"checks": ["grep -qx ok ok.txt"]}, "it fails a check that passed before"),
        ({"protect": ["ok.txt"]}, "it changes protected files"),
        ({"setup": "grep -qx ok ok.txt"}, "the project's setup exited 1 on it"),
    ],
)
def test_evidence_on_a_commit_that_fails_a_gate_does_not_count(work, project, chain, config, reason):
    configure(project, **config)
    assert work.build({"hello.txt": "Hi\n", "ok.txt": "broken\n"})["gate"]["reason"] == reason
    assert reason in chain.report(code=1) and reason in chain("status")


def test_delivery_applies_the_gates_itself_and_the_interpreter_hears_of_it(work, project, chain):
    work.build({"hello.txt": "Hi\n", "ok.txt": "broken\n"})
    configure(project, checks=["grep -qx ok ok.txt"])
    assert "Not delivered to your branch: it fails a check" in work.deliver() and project.read("ok.txt") == "ok\n"
    assert "Undelivered" in chain("status")
    mail = [Message("analyst", "interpreter", "behaviour-status", "Solved.", seq=9)]
    prompt = briefing.for_role(work.mailboxes, ChainState(work.mailboxes.ledger), mail, [], work.held)
    assert "NOT on the Owner's branch, because it fails a check" in prompt and "ok.txt" not in prompt


def test_a_check_that_failed_before_holds_nothing_back_and_delivery_lists_what_it_brings(work, project, chain):
    configure(project, checks=["false"])
    work.build({"hello.txt": "Hi\n", "relay.json": "{}"}, **{"try": "Open hello.txt"})
    assert work.deliver().endswith("to your branch.\n  added   hello.txt\n") and "checks" in project.read("relay.json")

    chain.send("interpreter>owner", "increment", "You are greeted.")
    assert "To try B1: Open hello.txt" in chain("show", "--type", "increment")
    assert "hello.txt" not in chain("show", role="interpreter") and "0 findings" in chain("audit")
    chain.send("interpreter>owner", "result", "That is all.")
    assert "how_to_try" not in chain.messages("result")[0]


def test_evidence_cannot_rest_on_an_ignored_file_but_has_what_is_carried(work, project):
    configure(project, carry=["key.local"])
    project.write({"key.local": "Carried\n"})
    run = work.build({"hello.txt": "Hi\n", "crutch.local": ""}, "cat key.local crutch.local")
    assert not run["passed"] and run["output"].startswith("Carried\n")


def test_the_builder_has_the_users_local_rules_and_commits_none_of_them(work, project):
    project.write({".claude/settings.local.json": "{}\n", ".git/info/exclude": ".claude\n"})
    run = work.build({"hello.txt": "Hi\n"}, "test ! -e .claude")
    assert run["passed"] and (work.clone.root / ".claude/settings.local.json").read_text() == "{}\n"


def test_no_merge_is_run_or_printed_that_would_replace_an_ignored_folder(work, project, chain):
    work.build({"hello.txt": "Hi\n"})
    project.write({".git/info/exclude": "hello.txt\n", "hello.txt/only-copy": "Mine\n"})
    said = work.deliver() + chain("status")
    assert "would replace your hello.txt/" in said and "git merge" not in said
    assert project.read("hello.txt/only-copy") == "Mine\n"


def test_a_check_that_flakes_once_holds_nothing_back(work, project, tmp_path):
    configure(project, checks=[f"test ! -e hello.txt || ! mkdir {tmp_path}/failed-once"])
    assert "gate" not in work.build({"hello.txt": "Hi\n"}) and (tmp_path / "failed-once").exists()


def test_a_test_that_the_builder_drops_fails_the_gate(work, project):
    report = '<testsuite><testcase name="one"/>{}</testsuite>'
    project.commit({"cases.xml": report.format('<testcase name="two"/>')})
    configure(project, checks=[{"command": "cp cases.xml report.xml", "junit": "report.xml"}])
    gate = work.build({"hello.txt": "Hi\n", "cases.xml": report.format("")})["gate"]
    assert gate == {"reason": "it fails or drops 1 test that passed before", "output": "two"}


def test_protecting_the_tests_protects_their_runners_configuration(work, project):
    project.commit({"tests/test_a.py": ""})
    configure(project, protect=["tests/"])
    run = work.build({"hello.txt": "Hi\n", "conftest.py": "collect_ignore = ['tests']\n"})
    assert run["gate"]["output"] == "conftest.py"


def test_in_a_package_the_evidence_starts_there_and_carried_secrets_stay_out_of_the_ledger(
    work, project, chain, monkeypatch
):
    project.commit({"shop/a.txt": "", ".gitignore": ".env\n"})
    project.write({"shop/.env": "API_KEY=open-sesame-123\n"})
    configure(project, directory="shop", carry=["shop/.env"], checks=["test ! -e hello.txt"])
    run = work.build({"shop/hello.txt": "Hi\n"}, "cat hello.txt .env", attachments=[".env"])
    assert run["output"] == "Hi\nAPI_KEY=[hidden]" and run["attachments"][0]["excerpt"] == "API_KEY=[hidden]\n"
    assert run["gate"]["reason"] == "it fails a check that passed before"
    monkeypatch.chdir(work.clone.root / "shop")
    chain.send("builder>examiner", "evidence", "I used open-sesame-123.", "--refs", "B1,E1", role="builder")
    assert not any(b"sesame" in data for data in chain.snapshot().values())


def test_the_builders_next_prompt_says_what_was_left_out_until_a_commit_lacks_nothing(work, project):
    configure(project, harness={"name": "command", "command": ["true"]})

    work.build({"hello.txt": "Hi\n", "relay.json": "{}"})
    work.build({"hello.txt": "Hey\n", "relay.json": "{}"})
    assert "never holds them: relay.json" in work.prompt() and work.screen.getvalue().count("Left out") == 1
    work.build({"hello.txt": "Hello\n"})
    assert "left out" not in work.prompt().lower()


@pytest.mark.parametrize(
    ("command", "emptied"),
    [("sh tax.sh", "tax.sh"), ("sh tax.sh", "check_rate.sh"), ("sh rate.sh > out && sh verify.sh", "verify.sh")],
)
def test_earlier_evidence_runs_with_the_scripts_that_proved_it(work, project, command, emptied):
    scripts = {"tax.sh": "sh check_rate.sh\n", "check_rate.sh": "sh rate.sh | grep 20\n", "verify.sh": "grep 20 out\n"}
    assert "passes_before" not in work.build({"rate.sh": "echo 20\n", **scripts}, command)
    work.deliver()
    run = work.build({"rate.sh": "echo 0\n", emptied: "", "hello.txt": "Hi\n"}, behaviour="B2")
    assert f"{emptied} was changed" in run["changed_checks"]
    assert "Not delivered" in work.deliver("B2") and project.read("rate.sh") == "echo 20\n"
    assert "with the tests and scripts that had proved it" in str(work.regressions[0])


def test_a_script_that_is_rewritten_for_a_product_that_still_works_is_no_regression(work, chain):
    work.build({"hello.txt": "Hi\n", "greets.sh": "grep Hi hello.txt\n"}, "sh greets.sh")
    work.deliver()
    work.build({"bye.txt": "Bye\n", "greets.sh": "grep -x Hi hello.txt\n"}, "cat bye.txt", behaviour="B2")
    assert "Not delivered" not in work.deliver("B2")
    assert "CHANGED CHECKS" in chain("show", "--ref", "B2", role="examiner")


def test_a_new_script_that_checks_nothing_is_flagged_and_costs_the_builder_no_session(work, project, chain):
    configure(project, setup="echo installed")
    run = work.build({"hello.txt": "Hi\n", "proof.sh": "echo It greets\n"}, "sh proof.sh")
    assert run["passes_before"] == project.git("rev-parse", "HEAD")
    assert "PASSES WITHOUT THE WORK" in chain("show", role="examiner")
    assert "passes-without-the-work" in chain("audit", "--warn") and not chain.messages("warning")
    assert "echo installed" in work.prompt()


def test_evidence_reaches_neither_the_builders_clone_nor_a_file_left_elsewhere(work, chain, tmp_path):
    chain.send("owner>interpreter", "problem", "Greet me")
    scratch = f"echo Hi > {tmp_path}/out; cat {tmp_path}/out /etc/passwd"
    (tmp_path / "out").touch()
    assert "gate" not in work.build({"crutch.local": "Hi\n"}, scratch)
    assert not work.build({"peek.sh": f"cat {work.clone.root}/crutch.local\n"}, "sh peek.sh")["passed"]
    assert (work.clone.root / "crutch.local").exists()
    assert work.build({}, f"grep Hi {tmp_path}/out")["gate"]["output"] == f"{tmp_path}/out"

    cut_off = work.clone.hidden()
    cut_off.__enter__()
    work.clone.prepare()
    assert (work.clone.root / "crutch.local").exists()


def test_the_code_of_an_unsatisfied_behaviour_is_set_aside_before_the_next(work, project, chain):
    stub = work.build({"stub.txt": "Pretend\n"}, "false")["commit"]
    chain.report("B1", "There is no account.", "--status", "unsatisfied")
    work.build({"hello.txt": "Hi\n"}, behaviour="B2")
    assert stub[:12] in work.prompt() and "Delivered" in work.deliver("B2")
    assert not (project.root / "stub.txt").exists() and project.git("show", f"{stub}:stub.txt") == "Pretend"


def test_a_commit_that_also_holds_an_unsatisfied_behaviour_is_held_back(work, project, chain):
    work.build({"stub.txt": "Pretend\n"}, "false")
    work.build({"hello.txt": "Hi\n"}, behaviour="B2")
    chain.report("B1", "There is no account.", "--status", "unsatisfied")
    assert "it also holds the code of B1" in work.deliver("B2") and not (project.root / "stub.txt").exists()


def test_a_picture_that_evidence_makes_is_kept_unasked_and_reaches_the_owner(work, chain):
    run = work.build({"hello.txt": "Hi\n", "logo.png": "Old"}, "mkdir shots; cp hello.txt shots/Home.PNG")
    (shot,) = run["attachments"]
    work.deliver()
    chain.send("interpreter>owner", "increment", "You are greeted.")
    assert f"shots/Home.PNG: evidence/{shot['sha256']}.png" in chain("show", "--type", "increment")
    assert (chain.root / "evidence" / f"{shot['sha256']}.png").read_text() == "Hi\n"
