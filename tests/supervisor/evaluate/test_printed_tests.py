import json

import pytest

from relay.supervisor.evaluate import junit
from relay.supervisor.evaluate.printed_tests import reaches_summary
from relay.supervisor.evaluate.results import ENDED_EARLY, CheckResult

CARGO = """
running 3 tests
test a::sums ... ok
test a::overflows - should panic ... FAILED
test slow ... ignored, takes a day
test result: FAILED. 1 passed; 1 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.00s

running 1 test
test src/lib.rs - sum (line 12) ... ok
test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.10s
"""
GO = "=== RUN   TestSum\n--- FAIL: TestSum (0.00s)\n    --- PASS: TestSum/empty (0.00s)\n--- SKIP: TestBig (0.00s)\n"
TAPE = "TAP version 13\n# sums\nok 1 is equal\nnot ok 2 is equal\nok 3 big # SKIP\n\n1..3\n# tests 3\n"


@pytest.mark.parametrize(
    ("output", "tests"),
    [
        (CARGO, {"a::sums": "pass", "a::overflows": "fail", "slow": "skip", "src/lib.rs - sum": "pass"}),
        (GO, {"TestSum": "fail", "TestSum/empty": "pass", "TestBig": "skip"}),
        (TAPE, {"sums::is equal": "pass", "sums::is equal #2": "fail", "sums::big": "skip"}),
    ],
)
def test_tests_are_read_from_the_output(tmp_path, output, tests):
    assert junit.read_printed(output, tmp_path).tests == tests


def test_go_names_each_tests_package_and_its_output_hides_none(tmp_path):
    output = "no newline--- PASS: TestF (0.00s)\n    --- PASS: TestF/x#01 (0.00s)\nPASS\nok  \tm/a\t(cached)\n"
    output += "--- FAIL: TestF (0.00s)\nFAIL\nFAIL\tm/b\t0.009s\nFAIL\tm/c [build failed]\nFAIL\n"
    report = junit.read_printed(output, tmp_path)
    assert report.tests == {"m/a::TestF": "pass", "m/a::TestF/x": "pass", "m/b::TestF": "fail"}
    assert report.faults == ["m/c"]


def test_a_go_package_that_did_not_build_is_not_mended_by_an_early_exit(tmp_path):
    def run(result, rest):
        report = junit.read_printed("=== RUN   TestF\n--- PASS: TestF (0.00s)\nPASS\nok  \tm/a\t1s\n" + rest, tmp_path)
        return CheckResult(name="go", result=result, tests=report.tests, faults=report.faults)

    champion = run("fail", "FAIL\tm/b [build failed]\n")
    assert run("pass", "PASS\nok  \tm/b\t1s\n").after(champion).result == "pass"
    assert run("pass", "ok  \tm/b\t1s\n").after(champion).ending == ENDED_EARLY
    alone = champion.model_copy(update={"tests": {}})
    assert CheckResult(name="go", result="pass", report_problem="names no test").after(alone).ending == ENDED_EARLY


def test_avas_logs_hooks_and_crashes_are_no_tests(tmp_path):
    def failure(title, name, message):
        return f"not ok 2 - {title}\n  ---\n    name: {name}\n    message: {message}\n  ...\n"

    output = "# before hook\n#   a log\nok 1 - one\n" + failure("two", "AssertionError", "''")
    output += failure("slow", "Error", "Exited because no new tests completed") + failure("Error: r", "Error", "r")
    output += failure("afterEach hook for one", "AssertionError", "''") + "not ok 3 - No tests found in b.js\n"
    report = junit.read_printed(output + "not ok 4 - a.js exited with a non-zero exit code: 1\n", tmp_path)
    assert report.tests == {"one": "pass", "two": "fail", "slow": "fail"} and len(report.faults) == 4


def test_avas_counts_tell_a_hook_with_its_own_title_from_a_test(tmp_path):
    output = "ok 1 - one\nnot ok 2 - open the db\n  ---\n    name: AssertionError\n  ...\n"
    counts = "\n1..2\n# tests 2\n# pass 1\n# fail 1\n"
    report = junit.read_printed(output + "# 1 test remaining in b.js\n" + counts, tmp_path)
    assert (report.tests, report.faults) == ({"one": "pass"}, ["open the db"])
    assert junit.read_printed(output + counts, tmp_path).tests == {"one": "pass", "open the db": "fail"}


def test_a_second_file_of_avas_renames_no_test():
    def report(*names):
        return junit.JunitReport(tests={name.replace(">", "\u203a"): "pass" for name in names})

    assert junit.align(report("a > one", "b > new"), report("one")) == report("one", "b > new").tests
    assert junit.align(report("test > a > one"), report("a > one")) == report("a > one").tests
    assert junit.align(report("b > one"), report("a > one")) == report("b > one").tests


def test_output_without_tests_is_no_report(tmp_path):
    with pytest.raises(ValueError, match="names no test"):
        junit.read_printed("ok  \texample.org/sum\t0.1s\n", tmp_path)


def test_jests_own_report(tmp_path):
    tests = [{"fullName": "sums", "status": "passed"}, {"fullName": "later", "status": "todo"}]
    files = [
        {"name": f"{tmp_path}/{name}", "status": "failed", "assertionResults": one}
        for name, one in (("a.js", tests), ("b.js", []))
    ]
    (tmp_path / "r.json").write_text(json.dumps({"testResults": files}))
    report = junit.read(tmp_path / "r.json", tmp_path)
    assert (report.tests, report.faults) == ({"a.js::sums": "pass", "a.js::later": "skip"}, ["b.js"])


@pytest.mark.parametrize(
    "output",
    [
        CARGO,
        TAPE,
        "==== 1 failed, 2 passed in 0.1s ====",
        "3 passed in 1.0s",
        "Ran 1 test in 0.0s",
        "  4 passing (2ms)",
        "Tests:       2 passed, 2 total",
    ],
)
def test_a_suite_that_ran_to_its_end(output):
    assert reaches_summary(output)


@pytest.mark.parametrize(
    "output", ["", "..", "Ran 0 tests in 0.0s\n\nOK", "2 skipped in 0.1s", CARGO + "running 2 tests\n"]
)
def test_a_suite_that_did_not(output):
    assert not reaches_summary(output)
