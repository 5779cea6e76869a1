"""reports/ holds real runners' reports on a small project, without stack traces.

Each `broken` one has failing tests, hooks, teardowns and files, repeated names and an id that changes each run. The
`mended` one mends it all and adds tests at the top.
"""

from pathlib import Path

import pytest

from relay.supervisor import upgrade
from relay.supervisor.evaluate import junit

REPORTS = Path(__file__).with_name("reports")
JS_FAILING = ["same #2", "reads", "writes", "tidies"]
# For each runner: how the names of its failing tests end, its made-up entries, and how many tests pass once mended.
RUNNERS = {
    "pytest": (["test_both", "test_teardown", "test_sub"], 1, 12),
    "jest": (JS_FAILING, 1, 14),
    "jest-suite-errors": (JS_FAILING, 2, 13),  # One took no time in both reports, and cannot be told from the todo.
    "vitest": (["same #2", "tidies"], 4, 14),
    "mocha": (["same #2"], 4, 14),
    "node": (JS_FAILING, 2, 14),
    "gotestsum": (["same #2", "TestTable"], 2, 9),
    "ctest": (["mended", "unbuilt", "needs"], 0, 5),
}


def real(runner, state):
    return junit.read(REPORTS / f"{runner}.{state}.xml", Path("/project"))


def named(tests, result):
    return [name for name, outcome in tests.items() if outcome == result]


def aligned(new, old):
    return junit.align(junit.JunitReport(tests=new), junit.JunitReport(tests=old))


@pytest.fixture
def report(tmp_path):
    def read(text):
        (tmp_path / "report.xml").write_text(text)
        return junit.read(tmp_path / "report.xml", tmp_path)

    return read


@pytest.mark.parametrize("runner", RUNNERS)
def test_only_real_tests_fail_and_made_up_entries_are_kept_apart(runner):
    (endings, faults, _), broken = RUNNERS[runner], real(runner, "broken")
    failing = named(broken.tests, "fail")
    assert len(failing) == len(endings) and all(map(str.endswith, failing, endings)), failing
    assert len(broken.faults) == faults, broken.faults


@pytest.mark.parametrize("runner", RUNNERS)
def test_mending_and_adding_lose_no_test(runner):
    broken, mended = real(runner, "broken"), real(runner, "mended")
    old, new = broken.tests, junit.align(mended, broken)
    assert {new.get(name) for name in named(old, "pass") + named(old, "fail")} == {"pass"}
    assert not mended.faults and len(named(new, "pass")) == RUNNERS[runner][2]


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.parametrize("state", ["broken", "mended"])
def test_a_test_that_did_not_run_has_not_passed(runner, state):
    tests = real(runner, state).tests
    idle = {result for name, result in tests.items() if name.lower().endswith(("skipped", "later", "disabled"))}
    assert idle == {"skip"}


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("t[0.8444218515250481]", "t[0.75795440294]", True),
        ("t[/tmp/tmpab_c/x]", "t[/tmp/tmpzz9/x]", True),
        ("t[port 40123]", "t[port 39877]", True),
        ("t[2026-01-01 10:00:00]", "t[2026-01-02 11:00:01]", True),
        ("t[1]", "t[2]", False),
        ("t[faded]", "t[decade]", False),
        ("t[40123]", "u[39877]", False),
    ],
)
def test_only_what_changes_each_run_may_differ_in_an_id(old, new, is_same):
    assert aligned({new: "fail"}, {old: "pass"}) == {old if is_same else new: "fail"}


def test_ids_that_stay_keep_their_own_results():
    old = {"t[2020-01-01]": "pass", "t[2020-02-30]": "fail"}
    new = {"t[2020-01-01]": "fail", "t[2020-02-30]": "pass"}
    assert aligned(new, old) == new


@pytest.mark.parametrize(
    ("known", "todos", "passing"),
    [
        ({"a": "pass", "b": "fail"}, 0, ["a"]),
        ({"a": "fail", "b": "skip"}, 1, ["a"]),
        ({"a": "fail", "b": "skip"}, 0, []),
        ({"a": "pass", "b": "pass"}, 0, []),
    ],
)
def test_a_jest_todo_hides_behind_no_quick_test(report, known, todos, passing):
    cases = '<testcase classname="a" name="a" time="0"/><testcase classname="b" name="b" time="0"/>'
    found = report(f'<testsuites name="jest tests"><testsuite name="s" tests="1">{cases}</testsuite></testsuites>')
    earlier = junit.JunitReport(tests=known, todos=[junit.Todos(count=todos, among=[])])
    assert named(junit.align(found, earlier), "pass") == passing


def test_names_that_the_first_release_stored_still_match():
    stored = {
        "sum::sum a": "fail",
        "sum::sum a #2": "pass",
        "undefined:: top": "pass",
        "m::TestT/x": "pass",
        "m::TestT/x#01": "pass",
        "m::TestMain": "fail",
    }
    known = upgrade.rename_tests(stored)
    now = {"sum a": "pass", "sum a #2": "fail", "top": "pass", "m::TestT/x": "pass", "m::TestT/x #2": "pass"}
    assert aligned(now, known) == known


def test_a_failing_test_about_a_file_is_a_test(report):
    assert report('<testcase name="loads index.js"><failure/></testcase>').tests == {"loads index.js": "fail"}


def test_endless_nesting_is_refused(report):
    with pytest.raises(ValueError, match="deeper than the limit"):
        report("<testsuite>" * 10_000)
