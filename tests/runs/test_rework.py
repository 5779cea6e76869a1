"""`relay rework`."""

from tests import backlog
from tests.backlog import BUILD, item, review
from tests.runs import test_parallel
from tests.runs.test_executors import NEAR
from tests.runs.test_panel import PANEL, meets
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
    assert "About round 1: Make it readable." in scripted.prompt(5) and "About round 1: Use" not in scripted.prompt(5)
    assert "Caveat, round 1, since reworked: Dense." in said
    assert "the score went from 50 to 60, which is worse" in said
    assert 'Rework not done, round 1: You asked: "Use the option.", but' in said and "no such option" in said


def test_a_far_builder_reworks_what_satisfied_a_panel_and_the_run_ends_again(scripted):
    steps = "score 90", "git show > $DIR/seen; touch half; score 90", "relay round resume; touch rest; score 90"
    scripted.plan(*steps, judge=PANEL, executor=NEAR, caps={"rounds": 9}).steps("judge", rest=meets(90))
    scripted.steps("reviewer", review(False, "Only half."), review(True))
    scripted.run()
    scripted.relay("rework", "1", "Add both files.")

    assert "every criterion met, and your rework is done" in scripted.run().stdout
    assert scripted.promoted == [True, False, True] and "+90" in (scripted.agent / "seen").read_text()
    assert scripted.git("ls-files").split() == ["half", "rest", "score.txt"]


def test_a_round_behind_a_rework_in_the_queue_must_beat_its_score(scripted):
    """Round 3 is measured while the reviewer still has round 2."""
    command = f"cat score.txt; test ! -e idle || touch {scripted.agent}/measured.mark"
    steps = "score 90", "score 85", "await reviewing; usage 1; touch idle; submit"
    test_parallel.plan(scripted, *steps, judge={**METRIC, "command": command, "repeats": 1}).run("--max-rounds", 1)
    scripted.steps("reviewer", rest=f"mark reviewing; await measured; {review(True)}")
    scripted.relay("rework", "1", "Tidy it.")
    scripted.run()

    assert scripted.promoted == [True, True, False] and "85: no better" in scripted.reasons[2]


def test_a_rework_does_not_end_a_plateau_and_its_results_are_the_champions(scripted):
    def gives(value):
        return f"usage 1; echo '{{\"load\": {value}}}' > given.json; submit"

    scripted.commit({"given.json": '{"load": 100}'})
    judge, caps = {"command": "cat given.json", "results": "-"}, {"rounds": 9, "rounds_without_promotion": 1}
    scripted.plan(gives(50), gives(70), gives(60), judge=judge, caps=caps).steps("reviewer", review(True))
    scripted.run()
    scripted.relay("rework", "1", "Tidy it.")

    assert "a plateau" in scripted.run().stdout and scripted.promoted == [True, False, True]
    assert "| load | 100 | 60 | -40.0% |" in scripted.read("gauntlet/pull-request.md").replace("\\", "")
