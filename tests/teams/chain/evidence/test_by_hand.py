"""Evidence sent by hand, and the proof that a satisfied status needs."""

import pytest

from relay.supervisor.errors import RelayError
from relay.teams.chain.evidence.claims import Claim, Recheck
from relay.teams.chain.evidence.lineage import proven_commit
from relay.teams.chain.mail.ledger import ChainLedger
from relay.teams.chain.mail.paths import ChainPaths
from relay.teams.chain.mail.turn import Turn
from relay.teams.chain.protocol.state import ChainState
from tests import clock
from tests.support import is_running


def delivery(chain):
    return proven_commit(ChainState(ChainLedger(ChainPaths(chain.root))))


def test_relay_records_what_happened_and_commits_nothing(project, chain):
    chain.specify()
    head = project.git("rev-parse", "HEAD")
    project.write({"mine.txt": "Uncommitted."})
    chain.prove(
        "B1,E1", "echo out; echo err >&2; echo kept > shot.txt; exit 3", "--attach", "shot.txt", "--attach", "no"
    )
    run = chain.messages("evidence")[0]["run"]
    assert (run["exit_code"], run["passed"], run["output"]) == (3, False, "out\nerr")
    assert (run["commit"], run["dirty"]) == (head, True) and project.git("rev-parse", "HEAD") == head
    kept, missing = run["attachments"]
    copy = chain.root / "evidence" / kept["sha256"]
    assert copy.read_text() == "kept\n" and "not a file" in missing["problem"]
    copy.write_text("Better.\n")
    assert "shot.txt" in chain("verify", code=1)


def test_a_command_that_hangs_is_ended_with_its_children(project, chain, tmp_path, monkeypatch):
    clock.race_after(tmp_path / "hanging", monkeypatch.setattr)
    project.commit({"relay.json": '{"version": 1, "judge": {"timeout_seconds": 100}, "session": {"grace_seconds": 0}}'})
    chain.specify()
    assert "timed out" in chain.prove("B1,E1", f"sleep 600 & echo $!; touch {tmp_path}/hanging; wait")
    assert not is_running(int(chain.messages("evidence")[0]["run"]["output"]))


def test_satisfied_needs_a_passing_run_for_every_expectation(chain):
    assert "no expectations" in chain.report(code=1)
    chain.specify()
    chain.send("builder>examiner", "evidence", "It all passes, exit 0.", "--refs", "B1,E1,EI")
    assert "E1 has no executed evidence; EI has no executed evidence" in chain.report(code=1)
    chain.prove("B1,E1")
    chain.prove("B1,EI", "false")
    assert "EI has evidence whose command failed" in chain.report(code=1)
    assert "evidence violation" in chain.send("analyst>interpreter", "behaviour-status", "Done!", code=1)
    chain.prove("b1,integration")
    chain.report()
    chain.specify("B2")
    assert "B2 cannot be reported" in chain.report("B1,B2", code=1)
    chain.send("examiner>builder", "expectation", "E1: It greets twice.", "--refs", "B1")
    assert "E1 has no executed evidence" in chain.report(code=1)


@pytest.mark.parametrize(("second", "code"), [("The Slack integration posts.", 1), ("Integration: it all works.", 0)])
def test_satisfied_needs_an_integration_expectation(chain, second, code):
    chain.specify(expectations=f"E1: It greets.\nE2: {second}")
    chain.prove("B1,E1,E2")
    assert ("no integration expectation" in chain.report(code=code)) == bool(code)


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (["Not yet satisfied."], 0),
        (["Blocked on an account."], 0),
        (["Nearly satisfied", "--status", "unsatisfied"], 0),
        (["Satisfied: nothing failed."], 1),
        (["All good."], 1),
        (["Nothing failed. Everything holds."], 1),
        (["Pending invoices are listed, so B1 is satisfied."], 1),
        (["E1 passes, but B1 is not satisfied."], 0),
        (["Failed logins are counted.", "--status", "satisfied"], 1),
    ],
)
def test_only_bad_news_needs_no_proof(chain, words, code):
    chain.specify()
    assert chain.report("B1", *words, code=code).startswith("rejected: evidence violation" if code else "#3")


def test_an_increment_reports_what_no_longer_holds(project, chain):
    project.commit({"word.txt": "Hello\n"})
    chain.specify()
    chain.prove("B1,E1", "grep Hello word.txt")
    chain.prove("B1,EI")
    chain.report()
    project.commit({"word.txt": "Go away\n"})
    assert "B1 E1 no longer holds" in chain.send("interpreter>owner", "increment", "More.")
    recheck = chain.messages("increment")[0]["recheck"]
    assert recheck["ran"] == 2 and [one["seq"] for one in recheck["regressions"]] == [3]
    assert "B1 E1 no longer holds" in chain.report(code=1)


def test_the_analyst_cannot_report_more_than_the_examiner_nor_less_by_accident(project, chain):
    chain.specify()
    chain.prove("B1,E1,EI")
    chain.report("B1", "The commands test nothing.", "--status", "unsatisfied")
    refusal = chain.send("analyst>interpreter", "behaviour-status", "Solved.", "--refs", "B1", code=1)
    assert "the Examiner reported it as unsatisfied" in refusal and not delivery(chain)
    chain.report()
    chain.send("analyst>interpreter", "behaviour-status", "Failed payments are now listed.", "--refs", "B1")
    assert delivery(chain) == project.git("rev-parse", "HEAD")
    chain.send("analyst>interpreter", "behaviour-status", "The problem is not solved.", "--refs", "B1")
    assert not delivery(chain)


@pytest.mark.parametrize("later", ["true", "false"])
def test_evidence_after_the_examiners_report_does_not_change_what_is_delivered(project, chain, later):
    examined = project.commit({"word.txt": "Hello\n"})
    chain.specify()
    chain.prove("B1,E1,EI", "grep Hello word.txt")
    chain.report()
    project.commit({"word.txt": "Half of the next thing\n"})
    chain.prove("B1,E1", later)
    chain.prove("B1,EI", "false")
    assert delivery(chain) == examined
    assert "E1,EI no longer holds" in chain.send("interpreter>owner", "increment", "More.")


def test_an_attachment_that_cannot_be_read_is_a_note_and_no_failure(chain):
    chain.specify()
    chain.prove("B1,E1", "ln -s loop loop", "--attach", "loop")
    assert "problem" in chain.messages("evidence")[0]["run"]["attachments"][0]


def test_a_secret_of_the_harness_stays_out_of_the_output_and_the_attachments(project, chain):
    config = '{"version": 1, "harness": {"name": "claude", "env": {"SHOP_API_KEY": "dummy-0123456789"}}}'
    project.write({"relay.json": config, ".env": "SHOP_API_KEY=dummy-0123456789\n"})
    chain.specify()
    chain.prove("B1,E1", "cat .env", "--attach", ".env")
    assert chain.messages("evidence")[0]["run"]["output"] == "SHOP_API_KEY=[hidden]"
    assert not any(b"dummy-0123" in content for content in chain.snapshot().values())


def test_it_starts_in_the_directory_and_hides_carried_secrets(project, chain):
    project.commit({"shop/a.txt": "", "relay.json": '{"version": 1, "directory": "shop", "carry": ["shop/.env"]}'})
    project.write({"shop/.env": "API_KEY=open-sesame-123\n"})
    chain.specify()
    chain.prove("B1,E1", "cat .env", "--attach", ".env")
    run = chain.messages("evidence")[0]["run"]
    assert run["output"] == run["attachments"][0]["excerpt"].strip() == "API_KEY=[hidden]"


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"at": 1, "command": "", "attachments": [], "message": {}, "results": 1}']
)
@pytest.mark.parametrize(
    ("name", "read"), [("turn.json", Turn.read), ("recheck.json", Recheck.read), ("drafts/a.json", Claim.waiting)]
)
def test_a_damaged_file_of_work_in_flight_is_named_with_its_remedy(tmp_path, name, read, text):
    paths = ChainPaths(tmp_path)
    paths.drafts.mkdir(parents=True)
    (paths.local / name).write_text(text)
    with pytest.raises(RelayError, match=f"{name} is damaged. Delete it"):
        read(paths)


@pytest.mark.parametrize("refs", ["B1,EI", "B1"])
@pytest.mark.parametrize("lifted_by", ["evidence", "verdict"])
def test_a_failing_verdict_stands_until_the_examiner_has_a_reason_to_lift_it(chain, refs, lifted_by):
    def analyst(code):
        return chain.send("analyst>interpreter", "behaviour-status", "Solved.", "--refs", "B1", code=code)

    chain.specify()
    chain.prove("B1,E1,EI")
    chain.send("examiner>builder", "verdict", "The name is missing.", "--refs", refs, "--status", "fail")
    chain.send("builder>examiner", "evidence", "It is there.", "--refs", "B1,EI")
    assert "E1 passing; EI turned down" in chain("status") and '"EI": "failing"' in chain("status", "--json")
    assert "failing verdict #4" in analyst(1) and "failing verdict #4" in chain.report(code=1)
    if lifted_by == "evidence":
        chain.prove("B1,EI")
    else:
        chain.send("examiner>builder", "verdict", "I misread it.", "--refs", refs, "--status", "pass")
    assert "the Examiner has not reported" in analyst(1)
    chain.report()
    analyst(0)
