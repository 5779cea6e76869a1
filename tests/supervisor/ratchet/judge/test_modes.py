"""Each mode's decision, from evidence that is written out."""

from dataclasses import replace

import pytest

from relay.supervisor.config.models import Config, Judge
from relay.supervisor.evaluate.results import CheckResult, Measurement
from relay.supervisor.ratchet.judge.evidence import (
    Evidence,
    NeedCapture,
    NeedReview,
    NeedVerify,
    NeedVote,
    TaskEvidence,
    Verified,
)
from relay.supervisor.ratchet.judge.modes import MODES
from relay.supervisor.ratchet.judge.modes.metric import reaches_target
from relay.supervisor.ratchet.record.lines import GivenTask, Submission, Vote
from relay.supervisor.ratchet.record.tasks import Review

PASS, FAIL = CheckResult(name="c", result="pass"), CheckResult(name="c", result="fail", ending="exited 1", output="why")
FLAKY = FAIL.model_copy(update={"flaked": [""]})
PROVED = Verified(PASS, FAIL)


def step(mode, old=(), new=(), judge=(), promote=False, **facts):
    commit = "a" * 40
    one = Submission(kind="round", at="", round=1, session=1, commit=commit, tree=commit, summary="", promote=promote)
    config = Config(version=1, judge=Judge(**dict(judge)))
    return MODES[mode].step(Evidence(config, one, Measurement(checks=old), Measurement(checks=new), **facts))


def task(own=PROVED, earlier=None, **facts):
    given = GivenTask(id="2", key="2", title="t", text="t", verify="own" if own else "")
    runs = {name: run for name, run in (("own", own), ("earlier", earlier)) if run}
    return replace(TaskEvidence(given, {"earlier": "1"} if earlier else {}, False, [], runs), **facts)


def test_a_tasks_own_command_runs_first_and_then_those_of_the_tasks_that_are_done():
    assert step("tasks", task=task(earlier=PROVED, runs={})) == NeedVerify("own", is_proof=True)
    assert step("tasks", task=task(gates={"earlier": "1"})) == NeedVerify("earlier", is_proof=False)
    assert step("tasks").promoted is False


@pytest.mark.parametrize(
    ("facts", "is_proof"),
    [
        (task(), True),
        (task(None), False),
        (task(Verified(PASS, PASS)), False),
        (task(Verified(PASS)), False),
        (task(Verified(PASS, FLAKY)), False),
        (task(doubts=["test_a.py was changed"]), False),
        (task(is_unchanged=True), False),
        (task(own_proof=["check.sh"]), False),
    ],
)
def test_only_a_command_that_always_failed_and_passes_untouched_spares_the_reviewer(facts, is_proof):
    found = step("tasks", task=facts)
    assert (found.promoted and found.task.proof == "verify") if is_proof else isinstance(found, NeedReview)


@pytest.mark.parametrize("runs", [PROVED, Verified(FAIL, FAIL)])
def test_a_command_that_demands_a_failing_test_leaves_the_task_to_the_reviewer(runs):
    given = GivenTask(id="2", key="2", title="Write a failing test", text="t", verify="! pytest")
    assert isinstance(step("tasks", task=task(given=given, runs={given.verify: runs})), NeedReview)


@pytest.mark.parametrize(
    ("earlier", "wins"),
    [(Verified(FAIL, PASS), False), (Verified(FAIL, FAIL), True), (Verified(FAIL), True), (Verified(PASS, PASS), True)],
)
def test_a_round_undoes_a_task_only_if_the_champion_still_passes_it(earlier, wins):
    found = step("tasks", task=task(earlier=earlier))
    assert found.promoted is wins and ("undoes the task 1" in found.reason) != wins


@pytest.mark.parametrize("doubts", [[], ["test_a.py was deleted"]])
def test_work_that_falls_short_is_carried_on_unless_it_touched_the_tests(doubts):
    failed = step("tasks", task=task(Verified(FAIL), doubts=doubts))
    refused = step("tasks", task=task(None, doubts=doubts), review=Review(done=False, gap="a stub"))
    assert (failed.promoted, failed.detail, refused.promoted, refused.gap) == (False, "why", False, "a stub")
    assert failed.task.carry_on == refused.task.carry_on == (not doubts)


def test_the_reviewer_decides_and_is_told_what_the_commands_show():
    done = step("tasks", task=task(None), review=Review(done=True, gap=""))
    assert done.promoted and done.task.proof == "review"
    passing, failing, own = step("tasks", new=[PASS, FAIL], task=task(doubts=["d"])).results
    assert "passes" in passing and "failed before the change too: why" in failing and "tests were changed" in own
    for facts in (task(Verified(PASS, PASS)), task(is_unchanged=True)):
        assert "does not show that the task is done" in step("tasks", task=facts).results[0]


def report(result, faults=(), **tests):
    return CheckResult(name="c", result=result, tests=tests, faults=faults)


@pytest.mark.parametrize(
    ("old", "new", "wins", "wins_until_passing"),
    [
        ([PASS], [PASS], True, True),
        ([PASS, FAIL], [PASS, FAIL], False, False),
        ([FAIL, FAIL], [PASS, FAIL], True, True),
        ([report("fail", a="fail", b="fail")], [report("fail", a="pass", b="fail")], True, True),
        ([report("fail", a="fail", b="pass")], [report("fail", a="fail", b="pass", c="pass")], True, False),
        ([report("fail", ["m"], a="fail")], [report("fail", a="fail", b="pass")], True, True),
        ([report("fail", ["m"], a="fail", b="pass")], [report("fail", a="fail", b="pass", c="fail")], False, False),
        ([FAIL], [report("fail", a="fail", b="pass")], True, True),
        ([report("fail", ["m"], a="fail")], [report("fail", ["m"], a="fail", b="pass")], True, False),
    ],
)
def test_more_passes_win_and_added_tests_mend_nothing(old, new, wins, wins_until_passing):
    assert step("checks", old, new).promoted is wins
    assert step("checks", old, new, {"stop_when_passing": True}).promoted is wins_until_passing


def votes(winners):
    return [Vote(seat=seat, challenger_side="A", winner=one, gap=f"gap {seat}") for seat, one in enumerate(winners)]


def test_a_panel_sees_both_captures_and_only_one_that_the_round_broke_loses():
    def after(**facts):
        return step("panel", judge={"capture": "c"}, **facts)

    assert after() == NeedCapture("champion") and after(failed_captures={"champion": None}) == NeedCapture("challenger")
    assert after(failed_captures={"champion": None, "challenger": None}) == step("panel") == NeedVote()
    assert after(failed_captures={"champion": None, "challenger": FAIL}).promoted is False
    blind = after(failed_captures={"champion": FAIL, "challenger": FAIL}, votes=votes("AAA"))
    assert blind.promoted and "both captures failed" in blind.warnings[0]


def test_the_gap_is_the_last_one_named_by_a_judge_who_chose_the_winner():
    assert [step("panel", votes=votes(winners)).gap for winners in ("ABAA", "BAB", "BBA")] == [
        "gap 3",
        "gap 2",
        "gap 1",
    ]


@pytest.mark.parametrize(
    ("met", "hears_another"), [("AAA", True), ("AAAA", False), ("ABA", False), ("BBB", False), ("AA-", False)]
)
def test_the_last_seat_is_heard_only_while_all_find_that_the_winner_meets_the_criteria(met, hears_another):
    cast = [Vote(seat=0, challenger_side="A", winner="A", gap="", met=list(side.strip("-"))) for side in met]
    found = step("panel", votes=cast)
    assert found == NeedVote() if hears_another else found.promoted


def test_a_session_wins_only_by_its_claim():
    assert [step("session", promote=claim).promoted for claim in (True, False)] == [True, False]


@pytest.mark.parametrize(("better", "reached"), [("lower", [True, True, False]), ("higher", [False, True, True])])
def test_a_target_is_reached_by_a_score_that_equals_it(better, reached):
    judge = Judge(command="c", better=better, target=5)
    assert [reaches_target(judge, score) for score in (4, 5, 6, None)] == [*reached, False]
    assert not reaches_target(Judge(command="c", better=better), 5)
