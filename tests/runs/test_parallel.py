"""Several builders at once. Each agent takes its step by its round's number, and marks say who goes when."""

import os
import signal

import pytest

from tests.scripted import METRIC, Scripted
from tests.support import is_running, wait_for

FILES = {"command": "ls | wc -l", "better": "higher", "margin": 0}
GAIN = "usage 1000 0.1; touch gain-$N; submit"


def judged(count):
    """Shell that waits for that many verdicts."""
    ledger = "$RELAY_ROOT/gauntlet/ledger.jsonl"
    return f'until [ $(grep -c \'"kind":"verdict"\' {ledger}) -ge {count} ]; do sleep 0.05; done'


def plan(scripted, *steps, parallel=2, **config):
    scripted.plan(*steps, parallel=parallel, **{"judge": FILES, **config})
    scripted.edit_config(harness={"env": {"STEP_BY": "ROUND"}})
    return scripted


def verdicts(scripted):
    return {line["round"]: line for line in scripted.ledger("verdict")}


def test_every_gain_is_kept_in_a_linear_history(scripted):
    together = "mark in-$N; await in-1; await in-2; await in-3; pwd > $DIR/cwd-$N"
    plan(scripted, *[f"{together}; {GAIN}"] * 3, GAIN, GAIN, parallel=3).run()

    assert scripted.promoted == [True] * 5
    assert sorted(scripted.git("ls-files").split()) == [*(f"gain-{n}" for n in range(1, 6)), "score.txt"]
    assert len(scripted.git("rev-list", "HEAD").split()) == 6 and not scripted.git("rev-list", "--merges", "HEAD")
    assert len(scripted.ledger("revision")) >= 2 and scripted.status()["spend"]["tokens"] == 5000
    for name in ("RELAY_SLOT", "TMPDIR", "RELAY_WORKTREE", "RELAY_SESSION"):
        assert len({scripted.environment(number)[name] for number in (1, 2, 3)}) == 3
    assert not os.path.exists(scripted.environment(1)["TMPDIR"])
    assert scripted.read("gauntlet/progress.html").count("started from round 0") >= 3
    assert "intact" in scripted.relay("check").stdout and "gain-2" in scripted.relay("show", 2).stdout


def test_a_free_slot_does_not_wait_for_the_slowest(scripted):
    plan(scripted, f"{judged(3)}; {GAIN}", GAIN, GAIN, GAIN).run()
    assert list(verdicts(scripted)) == [2, 3, 4, 1]


def test_two_changes_that_break_together_do_not_both_get_in(scripted):
    steps = [f"await started; {GAIN}", f"mark started; {judged(1)}; {GAIN}"]
    plan(scripted, *steps, checks=["! ls gain-1 gain-2"]).run()
    assert scripted.promoted == [True, False] and "fails a check" in scripted.reasons[1]


def test_a_conflict_is_kept_and_goes_to_one_builder(scripted):
    resolve = "relay round resume; echo 80 > score.txt; git add score.txt; submit"
    rest = f"if grep -q 'Round 2 was never judged' $DIR/builder-$N.prompt; then {resolve}; else {judged(2)}; {GAIN}; fi"
    steps = ["await started; score 90", f"mark started; {judged(1)}; touch extra; score 85"]
    judge = {"command": "echo $(( $(cat score.txt) - $(ls | wc -l) ))", "margin": 0}
    plan(scripted, *steps, rest=rest, judge=judge, caps={"rounds": 6}).run()

    assert verdicts(scripted)[2]["conflicts"] == ["score.txt"] and scripted.promoted.count(True) == 5
    assert [line["resolves"] for line in scripted.ledger("round") if "resolves" in line] == [2]
    assert (scripted.read("score.txt"), scripted.read("extra")) == ("80\n", "")


def test_an_unresolved_conflict_is_named_at_the_end_and_shown_as_its_own_change(scripted):
    steps = ["await started; touch other; score 90", f"mark started; {judged(1)}; score 85"]
    assert "Round 2 is kept with conflicts" in plan(scripted, *steps, judge=METRIC).run().stdout
    shown = scripted.relay("show", 2).stdout
    assert "-100\n+85" in shown and "b/other" not in shown


def test_rounds_that_wait_are_all_named_and_keep_their_start_through_an_amendment(scripted):
    steps = ["hang", f"await in-3; {GAIN}; hang in-2", f"{GAIN}; hang in-3"]
    process = plan(scripted, *steps, parallel=3).start("run")
    scripted.marked("in-2")
    process.send_signal(signal.SIGINT)
    assert "Rounds 2 and 3 are not judged yet" in process.communicate()[0]
    assert scripted.relay("show").stdout.startswith("Round 3")
    assert "Round 1 has not been submitted" in scripted.relay("show", 1, code=2).stderr

    scripted.edit_config(checks=["true"])
    scripted.relay("amend")
    scripted.run("--max-rounds", 2)
    assert scripted.read("gauntlet/progress.html").count("started from round 0") == 2


def test_builders_hear_each_others_ideas_and_search_old_ones(scripted):
    first = "relay round intend 'cache the $(parser)'; mark said; await heard; touch a; submit --handover other"
    second = f"await said; relay round intend unroll > $DIR/others; mark heard; {judged(1)}; {GAIN}"
    third = f"{judged(2)}; relay round history NOTES won > $DIR/found; relay round intend x > $DIR/later; {GAIN}"
    plan(scripted, first, second, third).run()

    assert "Round 1: cache the $(parser)" in (scripted.agent / "others").read_text()
    found = (scripted.agent / "found").read_text()
    assert "Round 2: attempt 2" in found and "It won" in found and "Round 1" not in found
    assert "No other builder" in (scripted.agent / "later").read_text()
    assert "relay round intend" in scripted.prompt(1)


def test_the_token_cap_holds_for_all_slots_together(scripted):
    spend = "mark in-$N; await in-1; await in-2; usage 1000; hang spent-$N"
    shown = plan(scripted, spend, spend, caps={"rounds": 9, "tokens": 1500}).run().stdout
    assert [line["killed"] for line in scripted.sessions] == ["cap", "cap"] and "token cap is reached" in shown


def test_no_session_starts_that_the_rest_of_the_cap_could_not_cover(scripted):
    plan(scripted, GAIN, caps={"rounds": 9, "tokens": 3500}, parallel=4, rest=GAIN).run("--once")
    scripted.run()
    assert scripted.status()["spend"]["tokens"] == 3000


def test_no_builder_starts_while_judging_is_behind(scripted):
    check = f"test ! -e gain-1 -a ! -e gain-2 || until [ -e {scripted.agent}/go.mark ]; do sleep 0.05; done"
    together = f"mark in-$N; await in-1; await in-2; {GAIN}"
    process = plan(scripted, together, together, f"await go; {GAIN}", GAIN, checks=[check]).start("run")
    wait_for(lambda: scripted.status().get("judging_is_behind"), "the queue to fill")

    assert not (scripted.agent / "builder-4.prompt").exists()
    scripted.release("go")
    assert "Judging is the bottleneck" in process.communicate()[0] and scripted.promoted == [True] * 4


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_pause_or_a_kill_reaches_every_slot_and_loses_nothing(scripted, number):
    process = plan(scripted, *[f"{GAIN}; hang in-$N"] * 3, parallel=3).start("run")
    agents = [scripted.marked(f"in-{n}") for n in (1, 2, 3)]
    wait_for(lambda: [slot["tokens"] for slot in scripted.status().get("slots", [])] == [1000] * 3, "the status")
    assert "session 2 (builder)" in scripted.relay("status").stdout
    assert "Session 2: builder" in scripted.relay("logs", "--slot", 2).stdout
    assert "relay logs --slot 1" in scripted.relay("logs").stdout
    process.send_signal(number)
    assert process.wait() == (130 if number == signal.SIGINT else -number)
    wait_for(lambda: not any(map(is_running, agents)), "the keepers to end their sessions")

    scripted.run()
    assert scripted.promoted == [True] * 3
    assert [(line["worked"], line["tokens"]["total"]) for line in scripted.sessions] == [(True, 1000)] * 3


def test_a_fault_ends_every_slot(scripted):
    plan(scripted, "touch draft; hang", "await hanging; echo - more >> $RELAY_ROOT/gauntlet/criteria.md").run(code=4)
    assert [line["killed"] for line in scripted.sessions] == [None, "stop"]
    assert scripted.show(scripted.relay_ref("unsubmitted/1"), "draft") == ""


def test_the_target_ends_the_other_builders(scripted):
    shown = plan(scripted, "hang", f"await hanging; {GAIN}", judge={**FILES, "target": 2}).run().stdout
    assert "target is reached" in shown and not is_running(scripted.marked())


def test_relay_stop_lets_every_builder_finish(scripted):
    step = f"mark in-$N; await go; {GAIN}"
    process = plan(scripted, step, step, GAIN).start("run")
    scripted.marked("in-1"), scripted.marked("in-2")
    scripted.relay("stop")
    scripted.release("go")
    assert process.wait() == 0 and scripted.promoted == [True, True]


def vendors(scripted):
    return [{**scripted.harness, "model": name, "env": {"VENDOR": name}} for name in ("one", "two")]


def test_with_one_slot_the_next_builder_takes_over_after_two_losses(scripted):
    scripted.plan(
        "score 200", "score 200", "score 90", "score 200", "score 200", "score 80", builders=vendors(scripted)
    )
    scripted.run("--max-rounds", 2)
    assert "  command two: won 1 of 3; 3k tokens, $0.30." in scripted.run().stdout

    assert [line["model"] for line in scripted.sessions] == ["one", "one", "two", "two", "two", "one"]
    rows = [(one["name"], one["rounds"], one["wins"], one["tokens"]) for one in scripted.status()["builders"]]
    assert rows == [("command one", 3, 1, 3000), ("command two", 3, 1, 3000)]


def test_a_limit_on_one_builder_leaves_the_other_working(scripted):
    step = (
        "if [ $VENDOR = one ]; then error rate_limit $(($(date +%s) + 9999)); else touch gain-$RELAY_ROUND; submit; fi"
    )
    scripted.plan(rest=step, parallel=2, builders=vendors(scripted), judge=FILES, caps={"rounds": 3}).run()
    assert [line["builder"] for line in scripted.ledger("round")] == ["command two"] * 3


def test_one_bad_moment_in_every_slot_does_not_end_the_run(scripted):
    step = "if mkdir $DIR/a || mkdir $DIR/b || mkdir $DIR/c; then usage 1; else touch gain-$RELAY_ROUND; submit; fi"
    scripted.plan(rest=step, parallel=3, judge=FILES, caps={"rounds": 2}).run()
    assert scripted.promoted == [True, True]


def test_two_runs_on_one_machine_have_slots_of_their_own_and_never_time_at_once(scripted, tmp_path):
    other, shared = Scripted(tmp_path / "other"), scripted.agent
    metric = f"mkdir {shared}/timing || touch {shared}/overlap; seq 300000 | sort >/dev/null; rmdir {shared}/timing"
    step = (
        f"touch {shared}/slot-$RELAY_SLOT; until [ $(ls {shared} | grep -c slot-) = 2 ]; do sleep 0.05; done; score 9"
    )
    runs = [
        one.plan(step, judge={"command": f"{metric}; cat score.txt", "repeats": 5}).start("run")
        for one in (scripted, other)
    ]

    assert [run.wait() for run in runs] == [0, 0] and not (shared / "overlap").exists()
    other.end_started()


def test_panel_seats_sit_side_by_side_and_no_needless_vote_is_paid_for(scripted):
    scripted.plan("score 90", parallel=2, judge={"mode": "panel"}, harness={"env": {"STEP_BY": "SESSION"}})
    scripted.steps("judge", ":", "mark two; await three; honest", "mark three; await two; honest", rest="honest")
    scripted.run()

    assert scripted.promoted == [True] and len(scripted.sessions) == 4
    assert sorted(vote["seat"] for vote in scripted.ledger("verdict")[0]["votes"]) == [0, 1, 2]
