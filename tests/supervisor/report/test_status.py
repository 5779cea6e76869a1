import re

import pytest
from markdown_it import MarkdownIt

from relay.supervisor.budget.spend import Spend
from relay.supervisor.config.models import Caps
from relay.supervisor.report.status import render_status, render_summary
from relay.supervisor.report.workbench import render_workbench
from tests.supervisor.report.views import hostile_run, make_rounds, make_run


def tags(markdown):
    return re.findall(r"<(\w+)", MarkdownIt().enable("table").render(markdown))


def test_status_gives_the_champion_the_spend_and_the_last_five_sessions():
    rounds = make_rounds(8)
    status = render_status(make_run(rounds, warnings=["a child was swept"], faults=["the ledger shrank"]))
    assert f"round 7, commit {rounds[7].commit[:10]}" in status
    assert "Rounds: 8 of 20" in status and "Dollars: $10.00 of $50.00" in status and "40 min, no cap" in status
    assert re.findall(r"ending (\d)", status) == list("45678")
    assert "- a child was swept" in status and "- the ledger shrank" in status


def test_a_live_status_says_how_to_tell_that_it_is_stale():
    live, ended = render_status(make_run()), render_status(make_run(state="stopped", reason="a cap"))
    assert re.search(r"Written 2027-01-1\d .* by PID 4321", live) and "`relay status` checks the lock" in live
    assert "stopped: a cap" in ended and "checks the lock" not in ended


def test_a_wait_says_what_for_and_until_when():
    status = render_status(make_run(state="waiting", reason="the usage limit", waiting_until=1_900_000_000))
    assert re.search(r"waiting for the usage limit, until 2030-03-1\d", status)


@pytest.mark.parametrize(
    ("spend", "wanted"),
    [
        (Spend(5000, 2.0, "computed"), "$2.00 of $9.00 (computed)"),
        (Spend(5000, 2.0, "estimated"), "$2.00 of $9.00 (estimated)"),
        (Spend(5000, None), "unknown of $9.00"),
        (Spend(5000, None, estimated_sessions=2), "5k of 200M (2 sessions estimated)"),
    ],
)
def test_spend_that_was_not_reported_is_labelled(spend, wanted):
    assert wanted in render_status(make_run(spend=spend, caps=Caps(usd=9.0)))


def test_the_workbench_tells_every_round_in_order():
    rounds = make_rounds(3, "panel")
    story = render_workbench(make_run(rounds), rounds)
    assert re.findall(r"## Round (.*)", story) == ["0: start", "1: promoted", "2: lost", "3: lost"]
    assert "For the champion: The footer overlaps." in story and "3 of 3 votes" in story


def test_hostile_text_stays_text():
    run, rounds = hostile_run()
    status, story = render_status(run), render_workbench(run, rounds)
    for report in (status, story):
        assert not {"script", "img", "a"} & set(tags(report)) and tags(report).count("h1") == 1
    for report in (status, story, render_summary(run)):
        assert not re.search("[\x1b\x07\u202e\ud800]", report)
