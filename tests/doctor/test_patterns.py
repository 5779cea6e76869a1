"""The pattern that the doctor suggests, on the real output of benchmark tools."""

import pytest

from relay.doctor.project.commands import suggest_pattern
from relay.supervisor.evaluate.scores import PrintedScore, read_score
from tests.support import REPOSITORY

OUTPUTS = REPOSITORY / "tests/supervisor/evaluate/outputs"


@pytest.mark.parametrize(
    ("name", "unit"),
    [("hyperfine-s", "s"), ("go-bench", "ns/op"), ("pytest-benchmark-ms", "ms"), ("pytest-benchmark-us", "us")],
)
def test_it_reads_a_time_from_each_tool(name, unit):
    output = (OUTPUTS / f"{name}.txt").read_text()
    assert read_score(output, "", suggest_pattern(output)).unit == unit


def test_a_last_line_with_one_number_gets_its_label_and_one_with_two_gets_nothing():
    pattern = suggest_pattern("7 files\nparsed (all) in 12.5 ms\n")
    assert read_score("parsed (all) in 1,200 s\n3 files", "", pattern) == PrintedScore(1200, "s")
    assert suggest_pattern("2 passed in 0.64s") is None


def test_a_count_gets_the_words_that_follow_it():
    assert read_score("16048 calls\n3 files", "", suggest_pattern("7 files\n900 calls\n")).value == 16048
