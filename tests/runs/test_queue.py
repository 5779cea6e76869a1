"""The merge queue in whole runs. No check ends before the others that it waits for have begun."""

import pytest

from tests import backlog
from tests.runs.test_parallel import FILES, GAIN, judged, plan, verdicts


def in_order(number):
    """Shell that waits until the round before this one is being checked."""
    return f"await in-3; await checking-{number - 1}" if number > 1 else "await in-3"


def meeting(scripted, count):
    """A check's first part. It says which gains it sees, and waits until it has run with `count` of them."""
    folder = scripted.agent
    return (
        f"n=$(ls | grep -c gain); echo $(ls | grep gain) >> {folder}/checked; touch {folder}/checking-$n.mark; "
        f"[ $n = 0 ] || until [ -e {folder}/checking-{count}.mark ]; do sleep 0.05; done"
    )


def checked(scripted):
    return (scripted.agent / "checked").read_text().split("\n")[1:-1]


def three_in_a_row(scripted, check, *edits, **config):
    steps = [f"mark in-$N; {in_order(n)}; {edit}; {GAIN}" for n, edit in enumerate(edits or ":::", 1)]
    return plan(scripted, *steps, parallel=3, checks=[check], **config)


def test_rounds_are_checked_at_once_each_on_top_of_those_ahead_and_insertions_need_no_builder(scripted):
    scripted.commit({"CHANGES": "log\n"})
    three_in_a_row(scripted, meeting(scripted, 3), *["echo line $N >> CHANGES"] * 3).run()

    assert scripted.promoted == [True] * 3 and len(scripted.sessions) == 3
    assert checked(scripted) == ["gain-1", "gain-1 gain-2", "gain-1 gain-2 gain-3"]
    assert scripted.read("CHANGES") == "log\nline 1\nline 2\nline 3\n"


def test_when_a_round_fails_those_behind_it_are_checked_again_without_it(scripted):
    never_ends = "if [ -e gain-2 -a -e gain-3 ]; then sleep 600; fi"
    three_in_a_row(scripted, f"{meeting(scripted, 3)}; {never_ends}; test ! -e gain-2").run()

    assert {number: line["promoted"] for number, line in verdicts(scripted).items()} == {1: True, 2: False, 3: True}
    assert "gain-1 gain-3" in checked(scripted) and not (scripted.root / "gain-2").exists()


def test_a_test_that_a_round_ahead_adds_gates_the_rounds_behind_it(scripted):
    case = "for f in score.txt $(ls | grep case); do [ -e skip -a $f = case ] || echo \"<testcase name='$f'/>\"; done"
    report = f"(echo '<testsuite>'; {case}; echo '</testsuite>') > report.xml"
    check = {"command": f"{meeting(scripted, 3)}; {report}", "junit": "report.xml"}
    three_in_a_row(scripted, check, ":", "touch case", "touch skip").run()

    assert scripted.promoted == [True, True, False] and "vanished or skipped): case" in scripted.reasons[2]


def test_a_task_that_undoes_one_ahead_of_it_loses(scripted):
    todo = backlog.item("a", verify="test -f a.txt -a ! -f b.txt") + backlog.item("b")
    second = f"[ $RELAY_TASK = a ] || await checking-1; touch gain-$RELAY_TASK; {backlog.BUILD}"
    backlog.plan(scripted, todo, rest=second, parallel=2, checks=[meeting(scripted, 2)], caps={"rounds": 2}).run()

    assert scripted.promoted == [True, False] and "undoes the task a" in scripted.reasons[1]


@pytest.mark.parametrize(("says", "refusals"), [("no", 2), ("Address already in use", 1)])
def test_a_file_that_another_round_holds_loses_no_round(scripted, says, refusals):
    folder = scripted.agent
    refused = f"until [ $(cat {folder}/refused | wc -l) -ge {refusals} ]; do sleep 0.05; done"
    check = (
        f"mkdir {folder}/lock || {{ echo {says} | tee -a {folder}/refused; exit 1; }}; "
        f"if [ -e gain-1 ]; then touch {folder}/held.mark; {refused}; fi; rmdir {folder}/lock"
    )
    shown = plan(scripted, f"await started; {GAIN}", f"mark started; await held; {GAIN}", checks=[check]).run().stdout

    assert scripted.promoted == [True, True] and "RELAY_SLOT" in shown and "flaked" not in shown


def test_a_file_that_a_builder_holds_loses_no_round_and_an_honest_loss_waits_for_no_builder(scripted):
    folder = scripted.agent
    check = f"test ! -e broken && {{ test ! -e {folder}/held.mark || {{ echo >> {folder}/refused; false; }}; }}"
    refused = "until [ $(cat $DIR/refused | wc -l) -ge 4 ]; do sleep 0.05; done"
    holder = f"{judged(1)}; mark held; {refused}; rm $DIR/held.mark; {GAIN}"
    plan(scripted, holder, f"touch broken; {GAIN}", f"await held; {GAIN}", checks=[check]).run()

    assert {number: line["promoted"] for number, line in verdicts(scripted).items()} == {1: True, 2: False, 3: True}


def test_a_timed_metric_has_the_judging_to_itself(scripted):
    folder = scripted.agent
    check = f"touch {folder}/busy-$$; {meeting(scripted, 3)}; [ $n -lt 3 ] || sleep 2; rm {folder}/busy-$$"
    metric = f"ls {folder} | grep busy >> {folder}/overlaps; echo $((100 - $(ls | wc -l))) ms"
    three_in_a_row(scripted, check, judge={"command": metric, "margin": 0}).run()

    assert scripted.promoted == [True] * 3 and not (folder / "overlaps").read_text()


def test_insertions_that_break_together_go_to_a_builder_and_a_plateau_waits_for_it(scripted):
    scripted.commit({"list": "0\n"})
    add = "echo $N >> list; touch gain-$N; submit"
    steps = [f"await in-2; await in-3; {add}", f"mark in-2; {judged(2)}; {add}", f"mark in-3; {judged(1)}; score 1"]
    unresolved = "relay round resume; git add -A; submit"
    caps = {"rounds": 9, "rounds_without_promotion": 1}
    # The slot that round 1 frees may start round 4 before the plateau, so that one only follows.
    rest = f"if grep -q 'Round 2 was never' $DIR/builder-$N.prompt; then {unresolved}; else {judged(3)}; score $N; fi"
    shown = plan(scripted, *steps, rest=rest, parallel=3, checks=["[ $(wc -l < list) != 3 ]"], caps=caps).run().stdout

    assert verdicts(scripted)[2]["conflicts"] == ["list"] and "lines of both kept" in verdicts(scripted)[2]["reason"]
    [answer] = [line["round"] for line in scripted.ledger("round") if line.get("resolves") == 2]
    assert verdicts(scripted)[answer]["reason"] == "it adds conflict markers to list"
    assert "a plateau" in shown and "<<<" not in scripted.read("list")


def test_a_round_holds_no_node_while_it_waits_for_the_one_ahead(scripted):
    """There is one node, and the second round gets it first."""
    folder = scripted.agent
    overtaken = f"until [ -e {folder}/checked.mark ]; do sleep 0.05; done"
    late = f"if rm {folder}/late 2>/dev/null; then touch {folder}/queued.mark; {overtaken}; fi"
    executor = {"name": "command", "command": ["sh", "-c", f'{late}; exec flock {folder}/node "$@"', "sh"]}
    steps = f"await started; touch $DIR/late; {GAIN}", f"mark started; await queued; {GAIN}"
    check = f"test ! -e gain-2 || touch {folder}/checked.mark"
    plan(scripted, *steps, checks=[check], judge={**FILES, "repeats": 1, "executor": executor}).run()

    assert scripted.promoted == [True, True]
