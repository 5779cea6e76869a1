from itertools import product

import pytest

from relay.supervisor.config.models import Config, Judge
from relay.supervisor.evaluate import junit, setup
from relay.supervisor.evaluate.results import CheckResult, Score
from relay.supervisor.evaluate.scores import read_score
from relay.supervisor.ratchet.judge.measure import contest
from relay.supervisor.ratchet.judge.modes import panel
from relay.supervisor.ratchet.judge.review.panel import read_vote
from relay.supervisor.ratchet.judge.review.reviewer import read_review
from relay.supervisor.ratchet.record.lines import Vote


@pytest.mark.parametrize(
    ("better", "old", "new", "wins"),
    [
        ("lower", 100, 99, True),
        ("lower", 100, 99.01, False),
        ("lower", 0.3, 0.297, True),
        ("higher", -100, -99, True),
        ("higher", -100, -99.5, False),
        ("lower", -100, -99, False),
        ("higher", 0, 1e-9, True),
        ("higher", 0, 0, False),
        ("lower", None, 1e9, True),
        ("lower", None, None, False),
    ],
)
def test_the_margin_is_relative(better, old, new, wins):
    assert contest.compare(Judge(command="x", better=better), old, Score(value=new)).promoted == wins


def test_judges_who_flip_coins_promote_5_times_in_16_and_stop_once_it_is_settled():
    promotions = 0
    for winners in product("AB", repeat=4):
        votes = [Vote(seat=seat, challenger_side="A", winner=winner, gap="") for seat, winner in enumerate(winners)]
        first = next(filter(None, (panel.by_votes(votes[:count]) for count in range(5))))
        assert first.promoted == (winners.count("A") >= 3)
        promotions += first.promoted
    assert promotions == 5


@pytest.mark.parametrize(
    ("text", "vote"),
    [
        ('Not {"winner":"A"} but\n```json\n{"gap": "a {brace}", "winner": " b"}\n```', ("B", "a {brace}")),
        ('{"winner": "TIE", "gap": 7}', ("tie", "")),
        ('{"winner":"A"} on reflection {"winner":"A or B"}', None),
        ('{"winner": "A"', None),
        ("A", None),
    ],
)
def test_a_vote_is_the_last_object_that_names_a_winner(text, vote):
    assert read_vote(text) == vote


def test_scores_are_found_in_ordinary_output():
    assert read_score("warming up\r\n\x1b[1m-1.5e2\x1b[0m\r\n\r\n", "7", None).value == -150
    assert read_score("", "p50=3\np50=4 ms", r"p50=(\d+)").value == 4
    with pytest.raises(ValueError, match="not a number"):
        read_score("1,234", "", None)


def test_a_report_gives_each_test_and_a_file_that_did_not_load_is_none(tmp_path):
    (tmp_path / "report.xml").write_text(
        '<testsuites><testsuite name="pytest"><testcase classname="m" name="a"/><testcase classname="m" name="a">'
        '<failure/></testcase><testcase classname="m" name="b"><skipped/></testcase>'
        '<testcase classname="" name="broken"><error message="collection failure"/></testcase></testsuite></testsuites>'
    )
    assert junit.read(tmp_path / "report.xml", tmp_path).tests == {"m::a": "pass", "m::a #2": "fail", "m::b": "skip"}


def test_skipping_a_failing_test_is_still_a_failure():
    old = CheckResult(name="c", result="fail", tests={"a": "fail", "b": "skip"})
    new = CheckResult(name="c", result="pass", tests={"a": "skip"}).after(old)
    assert (new.result, new.tests) == ("fail", {"a": "fail"})


@pytest.mark.parametrize(
    ("command", "only_installs"),
    [
        ("npm ci", True),
        ("python3 -m venv .venv && .venv/bin/pip install -q -e '.[test]' -r dev/requirements.txt pytest", True),
        ("uv sync --frozen", True),
        ("npm ci && npm run build", False),
        ("pip install .", False),
        ("pip install -q '.[test]'", False),
        ("python3 -m venv .venv && . .venv/bin/activate && poetry install", True),
        ("make", False),
    ],
)
def test_only_an_installer_is_trusted_to_ignore_the_source(tmp_path, command, only_installs):
    config = Config(version=1, setup=command)
    assert (setup.inputs(config, tmp_path) is not None) == only_installs
    (tmp_path / "package.json").write_text('{"scripts": {"prepare": "tsc"}}')
    assert setup.inputs(config, tmp_path) is None


@pytest.mark.parametrize(
    ("text", "done"),
    [
        ('It is fine.\n```json\n{"done": true, "gap": ""}\n```', True),
        ('{"done": false, "gap": "b", "parts": [{"done": false}, {"done": true}]}', False),
        ('The file says {"done": true}, but {"done": false, "gap": "a stub"}', False),
        ('{"done": 1}', None),
        ('{"done": <true or false>, "gap": "<what is missing>"}', None),
    ],
)
def test_reading_a_review(text, done):
    review = read_review(text)
    assert (review and review.done) is done
