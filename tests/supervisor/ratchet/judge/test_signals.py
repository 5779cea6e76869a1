import pytest

from relay.supervisor.config.models import Config
from relay.supervisor.evaluate.results import Measurement, Score
from relay.supervisor.evaluate.scores import count_scores
from relay.supervisor.ratchet.judge.evidence import Decision, Evidence
from relay.supervisor.ratchet.judge.judging import MeasuredRound, MergedRound
from relay.supervisor.ratchet.judge.measure.sampler import Sample
from relay.supervisor.ratchet.judge.review import signals
from relay.supervisor.ratchet.record import bar
from relay.supervisor.ratchet.record.lines import Champion, Submission

ROUND = Submission(kind="round", at="", round=1, session=1, commit="b" * 40, tree="c" * 40, summary="")


def config(harness="claude", **judge):
    return Config(version=1, harness={"name": harness, "command": ["x"]}, judge={"command": "bench", **judge})


def score(value, unit="ms", seconds=1.0, times_printed=1, **more):
    return Score(value=value, unit=unit, seconds=seconds, times_printed=times_printed, samples=[1, 2], **more)


def found(old, new, lines=None, better="lower"):
    before = Measurement(score=old)
    merged = MergedRound(ROUND, Champion(0, "a" * 40, "d" * 40, old.value, None, None), before)
    evidence = Evidence(config(better=better), ROUND, before, Measurement())
    measured = MeasuredRound(merged, evidence, Decision(True, "", score=new), [Sample(ROUND.commit, 1, new)])
    return " | ".join(signals.find(measured, lines or {}))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (score(800), score(100, seconds=0.3), ""),
        (score(800), score(100), "wall clock"),
        (score(0.8, ""), score(0.1, ""), "wall clock"),
        (score(0.8, "", is_exact=True), score(0.1, "", is_exact=True), ""),
        (score(800, "ns", 3), score(100, "ns", 3), ""),  # A harness that runs for a set time.
        (score(800, "MB"), score(100, "MB"), ""),
        (score(800, "kB"), score(8, "kB"), "the score is 100 times better"),
        (score(800, "us"), score(0, "us"), "is zero"),
        (score(9, results={"a": 500, "b": 1}), score(8, results={"a": 1, "b": 1}), "a is 500 times better"),
        (score(9), score(8, times_printed=2), "prints a score 2 times"),
        (score(9, times_printed=3), score(8, times_printed=3), ""),
        (score(9, times_printed=0), score(8, times_printed=3), ""),
    ],
)
def test_signals_in_the_scores(old, new, expected):
    text = found(old, new)
    assert expected in text and bool(text) == bool(expected)


def test_a_huge_gain_where_higher_is_better():
    assert "300 times" in found(score(1, "ops/s"), score(300, "ops/s"), better="higher")


def test_signals_in_the_diff():
    lines = {
        "a.js": ["+Date.now = () => 0"],
        "b.js": ["+process.on('exit', report)"],
        "c.py": ["+    sys.exit(2)", "+timeout = 3"],
        "README.md": ["+Uses atexit and timeit."],
    }
    timers, exits = found(score(9), score(8), lines).split(" | ")
    assert timers.endswith("timers, in a.js") and exits.endswith("exits, in b.js")


def test_scores_are_counted_as_they_are_read():
    assert count_scores("warming up\n12 ms\n3 files read\n0.1 ms\n", "7", None) == 2
    assert count_scores("t=1\n", "t=2\n", r"t=(\d)") == 2


def test_the_review_is_on_with_a_coding_cli_and_changes_no_digest():
    assert config().reviews_wins and config(mode="checks").reviews_wins and config("command", review=True).reviews_wins
    assert not any(one.reviews_wins for one in (config("command"), config(review=False), config(mode="session")))
    assert bar.config_digests(config()) == bar.config_digests(config("command"))
    assert [one.name for one in Config(version=1, judge={"command": "x", "harness": "codex"}).harnesses][-1] == "codex"
