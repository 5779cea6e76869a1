"""One check's result on the challenger, against the champion's."""

import pytest

from relay.supervisor.evaluate.results import FILLED_THE_DISK, CheckResult
from relay.supervisor.gates.checks import regression, sealed_regression


def run(result, ending="exited 1", **tests):
    return CheckResult(name="hidden-name", result=result, ending=ending, tests=tests)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (run("pass"), run("pass"), None),
        (run("fail"), run("fail"), None),
        (run("pass"), run("fail"), "fails a check"),
        (run("fail", a="pass", b="fail"), run("fail", a="pass", b="fail"), None),
        (run("fail", a="pass", b="fail"), run("fail", a="fail", b="pass"), "fails 1 test"),
        (run("fail"), run("fail", FILLED_THE_DISK), FILLED_THE_DISK),
        (run("fail", FILLED_THE_DISK), run("fail", FILLED_THE_DISK), None),
    ],
)
def test_only_what_the_champion_does_better_loses(old, new, reason):
    loss = regression(old, new)
    assert reason in loss.reason if reason else loss is None


def test_a_sealed_check_loses_without_its_name():
    assert sealed_regression(run("fail"), run("fail")) is None
    assert sealed_regression(run("pass"), run("fail")).reason == "it fails 1 sealed check that the champion passes"
    assert sealed_regression(run("fail"), run("fail", FILLED_THE_DISK)).reason == f"a sealed check {FILLED_THE_DISK}"
