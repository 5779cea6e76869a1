"""Evidence sent by hand, and the proof that a satisfied status needs."""

import pytest

from tests.support import is_running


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


def test_a_command_that_hangs_is_ended_with_its_children(project, chain):
    project.commit({"relay.json": '{"version": 1, "judge": {"timeout_seconds": 2}}'})
    chain.specify()
    assert "timed out" in chain.prove("B1,E1", "sleep 600 & echo $!; wait")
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
