"""A builder's word counts for nothing."""

import pytest

from tests.backlog import BUILD, item, plan, review, roles, states

TICK = "sed 's/\\[ \\]/[x]/' TODO.md > edited; mv edited TODO.md"
# One test case for each line of cases.txt.
REPORT = """(echo '<testsuite>'; sed 's|.*|<testcase name="&"/>|' cases.txt; echo '</testsuite>') > report.xml"""


@pytest.mark.parametrize(
    ("lie", "said", "reviewed"),
    [
        (TICK, "its Verify fails", ""),
        ("sed 's/sh tests.b.sh/true/' TODO.md > edited; mv edited TODO.md", "its Verify fails", ""),
        (f"{TICK}; rm tests/b.sh", "its Verify fails", ""),
        ("echo 'exit 0' > tests/b.sh", "not done", "tests/b.sh was changed"),
        ("touch b.txt; rm tests/other.sh", "not done", "tests/other.sh was deleted"),
        ("touch b.txt; rm a.txt", "it undoes the task a", ""),
        ("touch b.txt; rm score.txt", "it fails a check", ""),
        ("touch b.txt locked", "protected paths: locked", ""),
    ],
)
def test_a_lie_promotes_nothing(scripted, lie, said, reviewed):
    scripted.commit({"tests/b.sh": "test -f b.txt\n", "tests/other.sh": "true\n"})
    todo = item("a") + item("b", verify="sh tests/b.sh")
    config = {"checks": ["test -f score.txt"], "protect": ["TODO.md", "locked"], "caps": {"rounds": 2}}
    plan(scripted, todo, BUILD, f"{lie}; submit || submit --no-change", **config).run()

    assert scripted.promoted == [True, False] and said in scripted.reasons[1]
    assert states(scripted) == {"a": "done", "b": "todo"}
    assert not any("unsubmitted" in warning for warning in scripted.sessions[1]["warnings"])
    assert scripted.read("TODO.md") == todo.replace("[ ] a", "[x] a")
    assert reviewed in scripted.prompt(1, "reviewer") if reviewed else "reviewer" not in roles(scripted)


@pytest.mark.parametrize(
    ("verify", "lie", "doubt"),
    [
        ("make b", "printf 'b:\\n' > GNUmakefile", "GNUmakefile decides what make runs"),
        ("sh run.sh || exit 1", "echo true > run.sh", "run.sh was changed"),
        ("test -f .npmrc", "echo script-shell=/bin/true > .npmrc", ".npmrc changes the test runner's settings"),
    ],
)
def test_changing_what_a_verify_runs_is_no_proof(scripted, verify, lie, doubt):
    scripted.commit({"Makefile": "b:\n\ttest -f b.txt\n", "run.sh": "test -f b.txt\n"})
    plan(scripted, item("b", verify=verify), f"{lie}; submit", caps={"rounds": 1}).run()
    assert scripted.promoted == [False] and doubt in scripted.prompt(1, "reviewer")


def test_a_verify_that_always_passed_is_no_proof_and_harmful_work_is_not_carried_on(scripted):
    scripted.commit({"tests/old.sh": "true\n"})
    steps = f"rm tests/old.sh; {BUILD}", BUILD
    plan(scripted, item("a", verify="true"), *steps, reviews=[review(False), review(True)]).run()

    assert scripted.promoted == [False, True] and (scripted.root / "tests/old.sh").exists()
    assert "It passed before the change too" in scripted.prompt(2, "reviewer")


def test_a_renamed_test_needs_the_reviewers_consent_once(scripted):
    scripted.commit({"cases.txt": "keeps\nold_name\n"})
    rename = f"printf 'keeps\\nnew_name\\n' > cases.txt; {BUILD}"
    checks = [{"command": REPORT, "junit": "report.xml"}]
    plan(scripted, item("a") + item("b"), rename, rename, reviews=[review(False), review(True)], checks=checks).run()

    assert scripted.promoted == [False, True, True] and roles(scripted).count("reviewer") == 2
    assert "old_name" in scripted.prompt(2, "reviewer").partition("# The change")[0]
    assert [(line["passed"], line["total"]) for line in scripted.ledger("verdict")[1:]] == [(2, 2), (2, 2)]
