"""`relay chain run`, with agent.py in every role."""

import json
import shlex
import shutil
import signal
import subprocess
from importlib import import_module
from pathlib import Path

import pytest

from tests.support import read_lines, wait_for
from tests.teams.chain.support import KILLED, Chain, die_at_write, in_child, script

ONE_BEHAVIOUR = [
    *("problem", "behaviour-to-implement", "behaviour", "expectation", "expectation", "evidence", "evidence"),
    *("behaviour-status", "behaviour-status", "result"),
]


@pytest.fixture
def chain(project):
    return Chain(project.root / ".relay")


def types(chain):
    return [one["type"] for one in chain.messages()]


def answer(chain, asked, count, kind, body):
    wait_for(lambda: chain("show", "--type", asked).count(f"[{asked}]") == count, f"{asked} {count}")
    chain.send("owner>interpreter", kind, body)


def started(project, chain, *args):
    process = project.start("chain", "run", *args)
    wait_for((chain.root / "ledger.jsonl").exists)
    return process


def finish(process, code=0):
    output = process.communicate(timeout=120)[0]
    assert process.returncode == code, output
    return output


def test_two_behaviours_with_a_question_a_failed_verdict_a_warning_and_a_kill(project, chain):
    notes = script(project, behaviours=2, ask=True, wrong=1, leak=True, hang="analyst:behaviour")
    project.write({"README.md": "My own edit.\n", "draft.txt": "Mine too.\n"})
    first = started(project, chain, "Be polite to visitors")
    answer(chain, "question", 1, "clarification", "English")
    answer(chain, "roadmap", 1, "roadmap-verdict", "approve")
    wait_for((notes / "hung").exists)
    assert chain.box("inbox", "analyst"), "the kill must fall between the reply and its acknowledgement"
    first.kill()
    first.wait()
    second = project.start("chain", "run", "Be polite to visitors")
    answer(chain, "continue-query", 1, "decision", "continue")
    answer(chain, "continue-query", 2, "decision", "stop")
    output = finish(second)

    work = ["behaviour-to-implement", "behaviour", "expectation", "expectation", "evidence", "evidence"]
    report = ["behaviour-status", "behaviour-status", "increment", "continue-query", "decision"]
    assert types(chain) == [
        *("problem", "question", "clarification", "roadmap", "roadmap-verdict"),
        *(*work, "warning", "verdict", "evidence", "evidence", *report),
        *(*work, *report, "result"),
    ]
    assert "Finished: the Owner said stop" in output and "No regression: 2 earlier commands passed again" in output
    assert subprocess.check_output("sh greet.sh Eve; sh part.sh Eve", shell=True, cwd=project.root, text=True) == (
        "Hello, Eve\nGoodbye, Eve\n"
    )
    assert chain("verify").startswith("OK: 32 messages") and not chain.box("inbox")
    assert [one["run"]["exit_code"] for one in chain.messages("evidence")] == [1, 1, 0, 0, 0, 0]
    (warning,) = chain.messages("warning")
    assert warning["to"] == "builder" and "greet.sh" in warning["body"]

    head = project.git("rev-parse", "HEAD")
    trace = chain("trace", head[:8])
    assert trace.startswith("#0 owner > interpreter [problem]\n    Be polite") and trace.endswith(f"commit {head}\n")
    assert "hears Goodbye" in trace and "hears Hello" not in trace and chain("trace", "HEAD") == trace

    assert (project.read("README.md"), project.read("draft.txt")) == ("My own edit.\n", "Mine too.\n")
    assert project.git("show", "HEAD:README.md") == "A project."
    assert project.git("ls-tree", "--name-only", "HEAD").split() == ["README.md", "greet.sh", "part.sh", "relay.json"]

    launches = read_lines(notes / "launches")
    assert [one["role"] for one in launches] == [one["role"] for one in chain.sessions]
    assert [one["killed"] for one in chain.sessions if one["killed"]] == ["crash"]
    assert all(one["worked"] for one in chain.sessions)
    for one in launches:
        assert not Path(one["cwd"]).is_relative_to(project.root)
        assert ("README.md" in one["files"]) == (one["role"] == "builder")
    for role in ("analyst", "examiner", "builder"):
        assert not any("Be polite" in prompt or "English" in prompt for prompt in chain.prompts(role))
    assert not any("greet.sh" in prompt for role in ("interpreter", "analyst") for prompt in chain.prompts(role))

    status = json.loads(chain("status", "--json"))
    assert status["state"] == "finished" and status["spend"]["tokens"] == 1000 * len(launches)
    assert [(one["id"], one["state"]) for one in status["behaviours"]] == [("B1", "satisfied"), ("B2", "satisfied")]
    project.relay("chain", "run", "Be polite to visitors")
    assert len(chain.sessions) == len(launches)


def test_a_reply_that_was_cut_in_half_is_finished_and_not_doubled(project, chain):
    notes = script(project, direct=True, hang="examiner:expectation")
    process = started(project, chain, "Be polite")
    wait_for((notes / "hung").exists)
    process.send_signal(signal.SIGINT)
    assert "Paused" in finish(process, 130)
    assert "still at work" in project.relay("chain", "run", "Something else", code=2).output
    project.relay("chain", "run")
    assert types(chain) == ONE_BEHAVIOUR
    assert "Already sent" in chain.prompts("examiner")[1]


def test_the_dispatcher_survives_a_kill_after_each_of_its_writes(project, chain, monkeypatch, tmp_path):
    import_module("relay.cli.chain_run")  # Once, and not in each child.
    script(project, direct=True)
    monkeypatch.chdir(project.root)
    (deaths := tmp_path / "deaths").mkdir()

    def is_fatal(path, moment):
        """Once for each file at each length of the ledger, from the Builder's turn to the Examiner's report."""
        length = chain.root.joinpath("ledger.jsonl").read_bytes().count(b"\n") if chain.box("*") else 0
        mark = deaths / f"{length}-{path.parent.name}-{path.name}"
        is_new = moment == "after" and 5 <= length <= 8 and chain.root in path.parents and not mark.exists()
        if is_new := is_new and "chain-run" not in path.parts and "audit" not in path.parts:
            mark.touch()
        return is_new

    def attempt():
        die_at_write(is_fatal)
        chain("run", "Be polite")

    while (code := in_child(attempt)) == KILLED:
        pass
    assert code == 0 and len(list(deaths.iterdir())) > 20
    assert types(chain) == ONE_BEHAVIOUR and not chain.box("inbox")
    assert len(chain.sessions) == 7 and chain("verify").startswith("OK")
    assert project.read("greet.sh") and not (project.root / "said.txt").exists()


@pytest.mark.parametrize("acks", [True, False])
def test_with_or_without_an_agents_own_acks_a_closing_verdict_needs_no_answer(project, chain, acks):
    script(project, direct=True, acks=acks, praises=True)
    project.relay("chain", "run", "Be polite", "--max-verdicts", 1)
    assert not any("rejected" in path.read_text() for path in chain.root.glob("chain-run/*/sessions/*/stderr.txt"))
    assert [one["refs"] for one in chain.messages("evidence")] == [["B1", "E1"], ["B1", "EI"]]
    assert types(chain)[-1] == "result" and not chain.box("inbox")


def test_an_answer_about_one_behaviour_does_not_acknowledge_mail_about_another(project, chain):
    script(project, direct=True, at_once=True)
    process = started(project, chain, "Be polite")
    assert "the Interpreter gave the result" in finish(process)
    assert project.git("ls-files", "*.sh").split() == ["greet.sh", "part.sh"]
    assert not chain.box("inbox") and not chain.messages("warning")


def test_sessions_that_send_but_never_answer_their_mail_are_empty(project, chain):
    script(project, direct=True, astray=True)
    assert "three sessions in a row" in project.relay("chain", "run", "Be polite", "--max-tokens", "9k", code=5).output


def test_work_that_ended_unsatisfied_is_no_part_of_the_next_problem(project, chain):
    script(project, direct=True, wrong=1, gives_up=True)
    project.relay("chain", "run", "Be polite")
    project.relay("chain", "run", "Say goodbye")
    assert project.git("ls-files", "*.sh") == "part.sh"


def test_mail_that_is_not_handled_stays_and_three_empty_sessions_stop_the_run(project, chain):
    script(project, direct=True, idle="analyst")
    assert "three sessions in a row" in project.relay("chain", "run", "Be polite", code=5).output
    assert chain.box("inbox") == ["0001-interpreter-behaviour-to-implement.json"]
    assert "is not handled yet" in next(chain.root.glob("chain-run/*/sessions/0002/stderr.txt")).read_text()


def test_the_verdict_cap_asks_the_owner_and_a_new_problem_drops_stopped_work(project, chain):
    script(project, direct=True, wrong=2, vague=True)
    process = started(project, chain, "Be polite", "--max-verdicts", 1)
    wait_for(lambda: "waiting for the Owner" in chain("status") or process.poll() is not None)
    (question,) = chain.messages("question")
    assert question["by"] == "relay" and "verdict cap" in question["body"]
    assert len(chain.prompts("builder")) == 1
    subprocess.run(shlex.split(chain("status").splitlines()[-1]), check=True, capture_output=True)
    answer(chain, "question", 2, "decision", "stop")
    assert "verdict cap" in finish(process)
    assert len(chain.prompts("builder")) == 2 and not (project.root / "greet.sh").exists()

    project.relay("chain", "run", "Say goodbye")
    assert project.git("ls-files", "*.sh") == "part.sh"
    assert [path.name[:4] for path in sorted(chain.root.glob("chain-run/0*"))] == ["0000", "0016"]


def test_a_regression_reaches_the_examiner_and_the_owner_and_holds_back_delivery_until_merged(project, chain):
    script(project, behaviours=3, breaks=True)
    process = started(project, chain, "Be polite")
    answer(chain, "roadmap", 1, "roadmap-verdict", "approve")
    answer(chain, "continue-query", 1, "decision", "continue")
    refusal = next(line for line in process.stdout if "Not delivered" in line)
    next(line for line in process.stdout if "REGRESSION: B1 E1 no longer holds" in line)
    assert "B1 EI no longer holds" in chain.prompts("examiner")[-1]
    assert "Hello" in project.read("greet.sh")

    project.git(*refusal.partition("To take it: git ")[2].split())
    answer(chain, "continue-query", 2, "decision", "continue")
    answer(chain, "continue-query", 3, "decision", "stop")
    finish(process)
    assert [len(one["recheck"]["regressions"]) for one in chain.messages("increment")] == [0, 2, 0]
    assert "Thanks" in project.read("thank.sh")


def test_a_models_audit_is_batched_and_counts_against_the_caps(project, chain):
    script(project, direct=True)
    output = project.relay("chain", "run", "Be polite", "--audit-every", 2, "--max-tokens", 2500).output
    assert "token cap" in output and [one["role"] for one in chain.sessions][:2] == ["interpreter", "sentinel"]
    project.relay("chain", "run", "--audit-every", 50, "--max-tokens", "1M")
    assert [one["role"] for one in chain.sessions].count("sentinel") == 2
    assert [(one["seq"], one["rule"]) for one in read_lines(chain.root / "audit/findings.jsonl")] == [
        (1, "missing-roadmap"),
        (0, "drift"),
        (3, "drift"),
    ]
    assert "Keep it plain" in chain.prompts("analyst")[0] and not chain.box("inbox")


def test_deleting_the_state_folder_starts_afresh_and_setup_is_no_part_of_the_work(project, chain):
    script(project, {"setup": "echo ready > made-by-setup"}, direct=True)
    project.relay("chain", "run", "Be polite", "--max-tokens", 500)
    shutil.rmtree(chain.root)
    project.relay("chain", "run", "Be polite")
    assert types(chain) == ONE_BEHAVIOUR and len(chain.sessions) == 7
    (builder,) = (one for one in read_lines(project.root.parent / "notes/launches") if one["role"] == "builder")
    assert "made-by-setup" in builder["files"] and "made-by-setup" not in project.git("ls-files")


def test_nothing_moves_while_the_owner_is_asked_and_an_added_role_is_woken_afterwards(project, chain):
    script(project)
    chain("init")
    topology = json.loads(project.read(".relay/topology.json"))
    topology["mailboxRoles"].append("scribe")
    topology["allowed"]["sentinel>scribe"] = ["advisory"]
    project.write({".relay/topology.json": json.dumps(topology), ".relay/prompts/scribe.md": "Take notes."})
    chain.send("sentinel>scribe", "advisory", "Write it down.")
    chain.send("interpreter>owner", "roadmap", "1. Greet.")
    process = project.start("chain", "run")
    next(line for line in process.stdout if "Waiting for the Owner" in line)
    assert not chain.sessions
    chain.send("interpreter>owner", "result", "Never mind.")
    finish(process)
    assert [one["role"] for one in chain.sessions] == ["scribe"] and not chain.box("inbox")


def test_a_command_harness_may_be_named_from_the_projects_root(project, chain):
    script(project, direct=True)
    python, agent, *rest = json.loads(project.read("relay.json"))["harness"]["command"]
    project.commit({"agent.py": Path(agent).read_text()})
    project.write({"python": f'#!/bin/sh\nexec {shlex.quote(python)} "$@"\n'})
    project.edit_config(harness={"command": ["./python", "agent.py", *rest]})
    project.relay("chain", "run", "Be polite")
    assert types(chain) == ONE_BEHAVIOUR


def test_a_run_refuses_a_tampered_ledger_and_an_empty_problem(project, chain):
    script(project)
    assert "no problem" in project.relay("chain", "run", " ", code=2).output
    assert not chain.root.exists()
    chain("init")
    chain.send("owner>interpreter", "problem", "Be polite")
    ledger = chain.root / "ledger.jsonl"
    ledger.write_text(ledger.read_text().replace("polite", "rude"))
    assert "#0 was edited" in project.relay("chain", "run", code=4).output
    assert not chain.sessions


def test_a_git_clean_in_the_project_costs_neither_the_ledger_nor_an_ignored_file(project, chain):
    script(project, direct=True, tidies=str(project.root))
    project.write({".gitignore": ".env\n", ".env": "My only copy.\n"})
    project.relay("chain", "run", "Be polite")
    assert types(chain) == ONE_BEHAVIOUR and chain("verify").startswith("OK") and len(chain.sessions) == 7
    assert project.read(".env") == "My only copy.\n" and "Hello" in project.read("greet.sh")
