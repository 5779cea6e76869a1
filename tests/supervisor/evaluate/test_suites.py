"""The files in suites/ are the real tools' output, without their description of the machine.

They come from hyperfine 1.15, pytest-benchmark 5, Go's testing package, Google Benchmark 1.7 and criterion 0.3.
"""

import json
from pathlib import Path

import pytest

from relay.supervisor.evaluate import suites

OUTPUTS = Path(__file__).with_name("suites")
REAL = {
    "hyperfine.json": ("ms", {"long nap": 12.7951, "sleep 0.03": 37.32305}),
    "pytest-benchmark.json": ("us", {"test_split": 11.1298, "test_sort[10]": 0.3807, "test_sort[1000]": 18.0999}),
    "google-benchmark.json": ("ns", {"BM_Copy/8": 11.9091, "BM_Copy/4096": 132.7079}),
    "google-benchmark-aggregates.json": ("ns", {"BM_Copy/8": 8.018245}),
    "criterion.txt": ("ns", {"split 20": 519.28, "a_group_with_a_long_name/repeat/1000": 9118.8}),
    "go.txt": (
        "ns",
        {
            "example.com/words/a:BenchmarkSplit": 89.705,
            "BenchmarkRepeat/size-10": 98.82,
            "BenchmarkRepeat/size-1000": 1135.5,
            "BenchmarkChatty": 108.6,
            "example.com/words/b:BenchmarkSplit": 151.185,
        },
    ),
}


@pytest.mark.parametrize("name", REAL)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_tools_results_are_read_from_a_file_or_from_amid_other_output(name, encoding, tmp_path):
    text, (unit, results) = (OUTPUTS / name).read_text(encoding="utf-8"), REAL[name]
    (tmp_path / "out").write_text(text, encoding=encoding, newline="\r\n")
    for score in (suites.read_file(tmp_path, "out"), suites.read(f"building\n{{oops\n{text}\ndone\n")):
        assert score.unit == unit and score.results == pytest.approx(results, rel=1e-4)


def test_the_score_is_the_geometric_mean_of_the_results_that_the_champion_has():
    score = suites.read('{"a": 1, "b": 100, "quick": 0.01}')
    assert (score.value, suites.restricted(["a", "b"], score).value) == (1, 10)
    assert suites.restricted(["a", "c"], score).problem == "no longer gives c"


@pytest.mark.parametrize(
    ("text", "told"),
    [
        *((text, r'such as {"load": 12.5') for text in ("", "[1, 2]", "{}", '{"a": {"b": 1}}', '{"a": 1', "a,1")),
        ('{"a":' * 100_000, "such as"),
        ('{"a": 1, "b": 0}', "gave 0 for b, and a geometric mean needs results above zero"),
        ('{"a": -2}', "gave -2 for a"),
        ('{"a": NaN}', "gave nan for a"),
        ('{"a": 1, "b": "fast"}', '"fast" for b'),
        ('{"a": true}', "true for a"),
        ('{"a": 1%s}' % ("0" * 400), "no usable number"),
        ('{"benchmarks": [{"name": "a", "stats": {}}]}', "null for a"),
        (json.dumps(dict.fromkeys(range(1001), 1)), "the limit is 1000"),
    ],
    ids=lambda text: text[:20],
)
def test_anything_else_is_no_score_and_says_why(text, told):
    with pytest.raises(ValueError, match=told):
        suites.read(text)


def test_a_link_out_of_the_clone_is_neither_read_nor_removed(tmp_path):
    (clone := tmp_path / "clone").mkdir()
    (tmp_path / "out.json").write_text('{"a": 1}')
    (clone / "up").symlink_to(tmp_path)
    suites.remove_file(clone, "up/out.json")
    with pytest.raises(ValueError, match="did not write"):
        suites.read_file(clone, "up/out.json")
    assert (tmp_path / "out.json").exists()


@pytest.mark.parametrize(
    ("command", "manifests", "added", "results"),
    [
        ("make && hyperfine './a | wc' ./b", "", " --export-json=.relay-results.json", ".relay-results.json"),
        ("hyperfine --export-json out/h.json ./a", "", "", "out/h.json"),
        ("pytest benchmarks", "", " --benchmark-json=.relay-results.json", ".relay-results.json"),
        ("go test -run '^$' -bench . ./...", "", "", "-"),
        ("cargo bench", 'criterion = "0.5"', "", "-"),
        ("build/bench --benchmark_format=json", "", "", "-"),
        ("build/my_bench", "benchmark::benchmark", " --benchmark_out=.relay-results.json", ".relay-results.json"),
        *((command, "", None, None) for command in ("cargo bench", "build/bench", "python bench.py", "pytest -q")),
        ("hyperfine ./a | awk '/Time/ {print $5}'", "", None, None),
        ("hyperfine --export-json h.json ./a && jq .results[0].mean h.json", "", None, None),
        ("hyperfine --export-json h.json ./a | tail -1", "", None, None),
        ("go test -bench . | ./score", "", None, None),
        ("cd sub && hyperfine ./a", "", None, None),
    ],
)
def test_a_tools_command_is_recognised_unless_the_user_takes_a_score_from_it(command, manifests, added, results):
    found = suites.recognise(command, manifests)
    assert (found and (found.command, found.results)) == (results and (command + added, results))
