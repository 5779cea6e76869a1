from relay.supervisor.evaluate.results import CheckResult, Measurement


def test_a_missing_report_is_no_warning_where_the_code_did_not_build():
    champion = CheckResult(name="cargo test", result="pass", exit_code=0, tests={"a": "pass"})

    def warnings(exit_code):
        run = CheckResult(name="cargo test", result="fail", exit_code=exit_code, report_problem="was not written")
        return Measurement(checks=[run.after(champion)]).warnings

    assert warnings(101) == []
    assert warnings(0) == ["the report of `cargo test` was not written"]
