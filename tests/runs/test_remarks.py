"""What builders say for the user and for each other."""

import shlex

import pytest

from relay.supervisor.ratchet.builder import lessons
from relay.supervisor.text import inert
from tests import backlog
from tests.scripted import METRIC

LOUD = "Tabs now count as <b>spaces</b>, @everyone; closes #7 `x`"


@pytest.mark.parametrize("executor", ["local", {"name": "command", "command": ["env"]}], ids=["here", "elsewhere"])
def test_caveats_and_follow_ups_reach_the_user_and_lessons_reach_builders(scripted, executor):
    scripted.plan(
        "score 120 --caveat 'Of a loser.' --follow-up 'The README is stale.' --lesson 'Warm the cache first.'",
        f"relay round resume > $DIR/resumed; score 90 --caveat {shlex.quote(LOUD)}; score 80 --lesson 'Mind the BOM.'",
        "submit --no-change --follow-up 'Export is missing.'",
        f"score 70 --caveat {'x' * 601} 2> $DIR/refused; score 70",
        executor=executor,
        judge={**METRIC, "repeats": 1, "executor": "local"},
        caps={"rounds": 3},
    )

    said = scripted.run().stdout

    names = ("relay/STATUS.md", "progress.html", "pull-request.md")
    status, page, request = ((scripted.root / "gauntlet" / name).read_text() for name in names)
    for text in (said, status, page, request):
        listed = text.partition("For you to look at")[2]
        assert listed.index("Tabs now count") < listed.index("Export is missing.") < listed.index("README is stale.")
        assert "Of a loser." not in (listed.partition("README is stale.")[0] if text is page else text)
    assert "<b>spaces" not in status + page and f"- Caveat, round 2: `` {inert(LOUD)} ``\n" in request
    assert "Of a loser." in scripted.relay("show", "1").stdout and LOUD in scripted.relay("show", "2").stdout
    assert "Of a loser." in (scripted.agent / "resumed").read_text()
    assert "at most 600 characters" in (scripted.agent / "refused").read_text()
    assert "- Mind the BOM.\n- Warm the cache first.\n" in scripted.prompt(4)


def test_the_caveat_of_an_attempt_that_was_carried_on_is_kept(scripted):
    half = "usage 1; touch half.txt; submit --caveat 'Dates are taken as UTC.' --lesson 'Use make.'"

    said = backlog.plan(scripted, backlog.item("a"), half).run().stdout

    assert scripted.promoted == [False, True]
    assert "Caveat, round 1, task a: Dates are taken as UTC." in said and "- Use make." in scripted.prompt(2)


def test_the_users_edits_to_the_lessons_stay_and_the_oldest_leave_the_prompt(tmp_path):
    path = tmp_path / "lessons.md"
    path.write_bytes(b"\xef\xbb\xbfNever touch vendor/.\r\n\r\n* Mine, and old.")

    for number in (*range(30), 29):
        lessons.add(path, [f"Lesson {number} {'.' * 200}"])

    shown = lessons.for_prompt(path)
    assert shown.startswith("Never touch vendor/.\n\n- Lesson 29 ") and shown.count("Lesson 29") == 1
    assert len(shown) <= lessons.PROMPT_LIMIT and shown.endswith("." * 200) and "Lesson 0 " not in shown
    assert path.read_text().endswith("* Mine, and old.\n")
