"""outputs/ holds what the real programs printed."""

from pathlib import Path

import pytest

from relay.supervisor.evaluate.scores import PrintedScore, read_score
from relay.supervisor.evaluate.units import convert

AFTER_LABEL, BEFORE_UNIT = r"t: ([0-9.]+)", r"([0-9.]+) ms"


@pytest.mark.parametrize(
    ("name", "pattern", "value", "unit"),
    [
        ("hyperfine-ms", r"Time \(mean.*?\): +([0-9.]+)", 913.4, "ms"),
        ("hyperfine-s", r"Time \(mean.*?\): +([0-9.]+)", 1.117, "s"),
        ("pytest-benchmark-us", r"test_parse +([0-9.]+)", 1294.415, "us"),
        ("pytest-benchmark-ms", r"test_parse +([0-9.]+)", 2.2617, "ms"),
        ("pytest-benchmark-us", r"test_split(?: +\S+ \(\S+\)){2} +(\S+)", 710.847, "us"),
        ("pytest-benchmark-us", r"test_split.*;\d+ +([0-9.]+)", 1406.7725, "ops/s"),
        ("pytest-benchmark-us", r"test_split.* (\d+) +\d+$", 5, ""),
        ("pytest-benchmark-us", r"passed in ([0-9.]+)", 0.04, "s"),
        ("go-bench", r"([0-9.]+) ns/op", 4827, "ns/op"),
        ("go-bench", r"(\d+) MB/s", 828.6, "MB/s"),
        ("go-bench", r"(\d+) allocs/op", 1, "allocs/op"),
    ],
)
def test_real_benchmarks_are_read_with_their_unit(name, pattern, value, unit):
    output = (Path(__file__).with_name("outputs") / f"{name}.txt").read_text(encoding="utf-8")
    assert read_score(output, "", pattern) == PrintedScore(value, unit)


@pytest.mark.parametrize(
    ("output", "pattern", "value", "unit"),
    [
        ("t: 1,200", AFTER_LABEL, 1200, ""),
        ("t: 1,200.5 ms", BEFORE_UNIT, 1200.5, "ms"),
        ("t: 1_200", AFTER_LABEL, 1200, ""),
        ("t: 1'200'000", AFTER_LABEL, 1200000, ""),
        ("t: 1\u202f200 ms", BEFORE_UNIT, 1200, "ms"),
        ("t: 1.2e+03", AFTER_LABEL, 1200, ""),
        ("t: 1e-05 ms", BEFORE_UNIT, 1e-5, "ms"),
        ("t: 12.75", r"t: (\d+)", 12.75, ""),
        ("t: .5 ms", r"(\d+) ms", 0.5, "ms"),
        ("t: 12.5.", AFTER_LABEL, 12.5, ""),
        ("t: 12, u: 7", AFTER_LABEL, 12, ""),
        ("t: \u22125 ms", BEFORE_UNIT, -5, "ms"),
        ("t: -5", r"t:\D*(\d+)", -5, ""),
        ("t: -5", r"t: (\S+)", -5, ""),
        ("t: -5", r"t: -(\d+)", 5, ""),
        ("t: -5", r"t: -?(\d+)", -5, ""),
        ("t: 5 of 9", AFTER_LABEL, 5, ""),
        ("3,950", r"\d+,(\d+)", 950, ""),
        ("0.912,0.014", r"^([0-9.]+),", 0.912, ""),
        ("t: 1,200, u: 7", r"t: ([0-9,]+),", 1200, ""),
        ("run-5 ms", BEFORE_UNIT, 5, "ms"),
        ("t: 1.2k", AFTER_LABEL, 1.2, "k"),
        ("t: 5 errors", AFTER_LABEL, 5, ""),
        ("t: 5 ms", r"t: (.*)", 5, "ms"),
        ("t (ms): 5", r": (\d+)", 5, "ms"),
        ("real\t1m2.500s", r"m([0-9.]+)s", 62.5, "s"),
        ("t: 1 min 5 s", AFTER_LABEL, 65, "s"),
        ("0.1user 1:02.50elapsed", r"([0-9.]+)elapsed", 62.5, "s"),
        ("p50:12", r"p50:(\d+)", 12, ""),
        ("parse,950,120", r"parse,(\d+)", 950, ""),
        ("run 3 950 ms", r"run \d+ (\d+)", 950, "ms"),
        ("45/50 passed", r"(\d+)/50", 45, ""),
        ("t: 7\r\n", r"t: (\d+)$", 7, ""),
    ],
)
def test_a_pattern_never_takes_part_of_a_number(output, pattern, value, unit):
    assert read_score(output, "", pattern) == PrintedScore(value, unit)


@pytest.mark.parametrize("written", ["1,5", "0,950", "1.200,5", "1.200.000", "1 200", "0x10", "1:30", "2 x 10^3"])
@pytest.mark.parametrize("pattern", [AFTER_LABEL, BEFORE_UNIT])
def test_a_number_with_two_readings_is_no_score(written, pattern):
    with pytest.raises(ValueError, match="more than one way") as refusal:
        read_score(f"t: {written} ms", "", pattern)
    assert written in str(refusal.value)


def test_without_a_pattern_the_last_line_may_end_in_a_unit():
    for line, value, unit in [("510.4 ms", 510.4, "ms"), ("-2e3ops/s", -2000, "ops/s"), ("97%", 97, "%")]:
        assert read_score(f"warming up\n{line}\n", "", None) == PrintedScore(value, unit)
    for line in ("3 errors", "took 3 s", "5 ms each", "1,5 ms", "1m2s"):
        with pytest.raises(ValueError, match="not a number"):
            read_score(line, "", None)


def test_a_comma_that_may_end_the_number_or_lie_inside_it_gives_no_score():
    with pytest.raises(ValueError, match="more than one way"):
        read_score("t: 1,200, u: 7", "", r"t: ([0-9.]+),")


@pytest.mark.parametrize("output", ["t: nan", "t: 1e999", "t: v12", "t: 1 or 2", "t: ", "t: " + "9" * 400])
def test_what_is_no_finite_number_is_no_score(output):
    with pytest.raises(ValueError, match="printed"):
        read_score(output, "", "t: (.*)")


@pytest.mark.parametrize(
    ("given", "wanted", "value"),
    [
        ("1.104 s", "5 ms", 1104),
        ("900 \u00b5s", "5 ms", 0.9),
        ("1 second", "5 seconds", 1),
        ("2 GiB", "5 MiB", 2048),
        ("1.2k", "5", 1200),
        ("1.2k ops/s", "5 ops/s", 1200),
        ("1.2 Mops/s", "5 Kops/s", 1200),
        ("1.2 million rows", "5 rows", 1200000),
        ("120 req/min", "5 req/s", 2),
        ("1 error", "5 errors", 1),
        ("2 Seconds", "5 Milliseconds", 2000),
        ("2 megabytes", "5 kilobytes", 2000),
        ("120 rows per minute", "5 per second", 2),
        ("2 s/it", "5 it/s", None),
        ("2 MB", "5 ms", None),
        ("2 mJ", "5 J", None),
        ("2%", "5", None),
        ("2", "5 ms", None),
    ],
)
def test_units_are_converted_or_refused(given, wanted, value):
    new, old = (read_score(f"t: {text}", "", AFTER_LABEL) for text in (given, wanted))
    if value is None:
        with pytest.raises(ValueError, match="cannot be compared"):
            convert(new.value, new.unit, old.unit)
    else:
        assert convert(new.value, new.unit, old.unit) == value
