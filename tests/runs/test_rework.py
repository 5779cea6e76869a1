"""`relay rework`."""

from tests import backlog
from tests.backlog import BUILD, item, review
from tests.scripted import METRIC


def test_a_rework_keeps_the_earlier_proofs_and_goes_with_its_task(scripted):
    steps = BUILD, BUILD, "usage 1; rm b.txt; submit", "usage 1; echo half > a.txt; submit", "echo full > a.txt; submit"
    backlog.plan(scripted, item("a") + item("b"), *steps, reviews=[review(False, "Only half."), review(True)]).run()
    scripted.relay("rework", "a", "Spell it out in full.")
    scripted.run()

    assert scripted.promoted == [True, True, False, False, True] and "undoes the task b" in scripted.reasons[2]
    assert "Spell it out in full." in scripted.prompt(3) and "Only half" in scripted.prompt(5)
    assert "Spell it out in full." in scripted.prompt(1, "reviewer") and scripted.read("a.txt") == "full\n"
    assert backlog.states(scripted) == {"a": "done", "b": "done"}
    assert "with its rework" in scripted.relay("drop", "a", "--reason", "Out of scope.").stdout
    assert not (scripted.root / "a.txt").exists()

    scripted.relay("rework", "b", "Tidy it.")
    scripted.steps("builder", rest="usage 1; echo $N >> b.txt; submit")
    assert "3 attempts fell short" in scripted.run().stdout and len(scripted.promoted) == 8
    assert "The user's reason: Out of scope." in scripted.prompt(3, "reviewer")


def test_a_rework_may_cost_some_score_outlasts_the_target_and_tells_the_user_when_it_is_declined(scripted):
    declines = "relay round submit --no-change --summary 'There is no such option.'"
    steps = (
        "touch extra; score 90 --caveat Dense.",
        "mark working; await go; score 50",
        declines,
        "score 60",
        "score 40",
    )
    scripted.plan(*steps, judge={**METRIC, "target": 50}).steps("reviewer", review(True))
    process = scripted.start("run")
    scripted.marked("working")
    assert "the live run takes it up" in scripted.relay("rework", "1", "Use the option.").stdout
    scripted.relay("rework", "1", "Make it readable.")
    scripted.release("go")

    said = process.communicate()[0]
    assert [line["score"] for line in scripted.ledger("verdict")] == [90, 50, 60, 40] and all(scripted.promoted)
    assert "Caveat, round 1, since reworked: Dense." in said
    assert "the score went from 50 to 60, which is worse" in said
    assert 'Rework not done, round 1: You asked: "Use the option.", but' in said and "no such option" in said
