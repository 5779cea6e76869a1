from relay.supervisor.evaluate.commands import excerpt
from relay.supervisor.process.runner import CommandResult

PASSES = "".join(f"ok {number} - fine\n" for number in range(300))


def failed(stdout):
    return excerpt(CommandResult(1, False, 1, stdout, ""), 600)


def test_a_failure_among_many_passes_is_shown_with_the_end():
    shown = failed(f"{PASSES}not ok 7 - adds\n  expected: 4\n{PASSES}FAIL\texample.com/sum\t0.1s\n")
    assert shown.startswith("not ok 7 - adds\n  expected: 4") and shown.endswith("0.1s") and len(shown) <= 600


def test_an_end_that_names_the_failure_is_shown_alone():
    assert "…" not in failed(f"ERROR in a log line\n{PASSES}FAILED test_a.py::test_b - assert 1 == 2\n")
