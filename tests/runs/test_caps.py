"""The brake, and what a session is charged."""

import time

import pytest

from tests.support import is_running, wait_for

BETTER = "score $((100 - 5 * N))"


@pytest.mark.parametrize(
    ("caps", "rounds", "words"),
    [
        ({"tokens": 2000}, 2, "token cap is reached"),
        ({"tokens": "2.9k"}, 2, "next step needs about 1k"),
        ({"usd": 0.25}, 2, "dollar cap leaves $0.05"),
    ],
)
def test_a_cap_stops_the_run_before_a_session_it_could_not_cover(scripted, caps, rounds, words):
    step = "echo $((100 - 5 * N)) > score.txt; submit; usage 1000 0.1; result done"
    shown = scripted.plan(rest=step, caps={"rounds": 9, **caps}).run().stdout

    assert words in shown and scripted.promoted == [True] * rounds
    assert [line["verdict"] for line in scripted.sessions] == ["continue", "stop"]


def test_caps_count_across_restarts_and_flags_override_them(scripted):
    scripted.plan(rest=BETTER, caps={"rounds": 9, "tokens": 1500}).run()
    scripted.run()
    assert len(scripted.sessions) == 1

    scripted.run("--max-tokens", "3.5k")
    assert (len(scripted.sessions), scripted.status()["caps"]["tokens"]) == (3, 3500)


@pytest.mark.parametrize("caps", [{"tokens": 2500}, {"usd": 0.25}])
def test_a_live_session_is_ended_when_its_spend_reaches_the_cap(scripted, caps):
    scripted.plan("mark hanging; usage 1000 0.1; usage 1000 0.1; usage 1000 0.1; hang", caps=caps).run()

    (line,) = scripted.sessions
    assert (line["killed"], line["tokens"]["total"], line["spend_basis"]) == ("cap", 3000, "streamed")
    assert not is_running(scripted.marked())


def test_the_hours_cap_ends_a_live_session_and_counts_across_restarts(scripted):
    scripted.plan("hang")
    seconds = 1
    while not scripted.sessions:  # A slow machine meets the cap before the first session.
        seconds *= 3
        assert "hours cap" in scripted.run("--max-hours", str(seconds / 3600)).stdout
    assert "hours cap" in scripted.run().stdout
    assert [line["killed"] for line in scripted.sessions] == ["cap"]


def test_a_plateau_ends_the_run(scripted):
    shown = scripted.plan("score 200", "score 90", rest="score 200", caps={"rounds": 9, "rounds_without_promotion": 2})
    assert "plateau" in shown.run().stdout and scripted.promoted == [False, True, False, False]


def test_a_dollar_cap_never_silently_means_no_cap(scripted):
    step = "usage 1000; echo $((100 - 5 * N)) > score.txt; submit"
    shown = scripted.plan(rest=step, caps={"rounds": 9, "usd": 5}).run(code=2).stdout
    assert "reported no dollars" in shown and scripted.promoted == [True]


def test_prices_turn_tokens_into_computed_dollars(scripted):
    step = "usage 1000000; echo $((100 - 5 * N)) > score.txt; submit"
    scripted.plan(rest=step, caps={"rounds": 9, "usd": 5}, harness={"prices": {"input": 2, "output": 8}})

    assert "$4.00 (computed)" in scripted.run().stdout
    assert [(line["cost_usd"], line["cost_basis"]) for line in scripted.sessions] == [(2, "computed")] * 2


def test_a_session_that_reveals_no_spend_is_charged_an_estimate(scripted):
    scripted.plan("score 90", "echo 80 > score.txt; submit").run()

    silent = scripted.sessions[1]
    assert silent["spend_basis"] == "estimated" and silent["tokens"]["total"] > 0 and silent["cost_usd"] is None
    assert scripted.status()["spend"]["usd"] > 0.1


def test_an_edited_cap_may_go_down_at_once_and_up_only_at_the_next_start(scripted):
    edit = 'sed -i.old \'s/"rounds": [0-9]*/"rounds": {}/\' $RELAY_ROOT/relay.json; rm $RELAY_ROOT/relay.json.old; '
    scripted.plan(edit.format(9) + BETTER, BETTER, edit.format(3) + BETTER, rest=BETTER, caps={"rounds": 2}).run()
    assert len(scripted.sessions) == 2 and "caps were edited" in scripted.warnings()

    scripted.edit_config(caps={"rounds": 9, "hours": 1})
    assert "caps were edited" not in scripted.run().stdout.partition("Caps:")[0]
    assert len(scripted.sessions) == 3


def test_dollars_count_even_when_some_usage_lines_have_none(scripted):
    scripted.plan("usage 1000 5; usage 10; score 90").run()
    assert scripted.sessions[0]["cost_usd"] >= 5.1


def test_work_before_an_error_is_not_free(scripted):
    scripted.plan("echo 1 > draft; error transient", "score 90", caps={"rounds": 1}).run()
    assert scripted.sessions[0]["spend_basis"] == "estimated"


def test_a_lowered_cap_beats_a_flag(scripted):
    lower = 'sed \'s/"usd": 9/"usd": 0.1/\' $RELAY_ROOT/relay.json > $DIR/new; cp $DIR/new $RELAY_ROOT/relay.json'
    scripted.plan(f"score 90; {lower}", "score 80", caps={"usd": 9}).run("--max-usd", 50)
    assert len(scripted.sessions) == 1


def test_a_crash_keeps_the_cap_flags_and_the_hours(scripted):
    scripted.plan("hang", "score 90", caps={"rounds": 1})
    process = scripted.start("run", "--max-usd", "7")
    scripted.marked()
    began = time.monotonic()
    assert scripted.status()["state"] == "running"
    seen_ms = (time.monotonic() - began) * 1000
    process.kill()
    process.wait()

    assert "`relay run` resumes" in scripted.relay("status").stdout
    assert "$7.00 (--max-usd)" in scripted.run().stdout
    # The end of a lost session is read from a file's time, which is coarse.
    assert scripted.sessions[0]["run_ms"] >= scripted.sessions[0]["wall_ms"] >= seen_ms - 20 > 0


def test_time_spent_judging_outlasts_a_crash(scripted):
    slow = f"grep -qx 100 score.txt || {{ echo 0 > {scripted.agent}/judging.mark; sleep 600; }}"
    scripted.plan("score 90", checks=[slow])
    process = scripted.start("run")
    scripted.marked("judging")
    before = scripted.sessions[0]["run_ms"] / 1000

    wait_for(lambda: scripted.status()["spend"]["hours"] * 3600 > before + 2, "the clock to be saved")
    process.kill()
    process.wait()

    assert scripted.status()["spend"]["hours"] * 3600 > before + 2


def test_a_cap_flag_lasts_until_a_flag_or_an_edit_sets_the_cap_again(scripted):
    scripted.plan(rest=BETTER, caps={"rounds": 9, "usd": 50})
    assert "`relay run` goes on" in scripted.run("--once", "--max-usd", 0.25).stdout

    assert "Caps: 9 rounds (relay.json), 200M tokens (default), $0.25 (--max-usd)" in scripted.run().stdout
    assert len(scripted.sessions) == 2
    assert "$0.25 (--max-usd)" in scripted.relay("status").stdout

    scripted.edit_config(caps={"rounds": 9, "usd": 0.35})
    assert scripted.status()["cap_sources"]["usd"] == "relay.json"
    scripted.run()
    assert len(scripted.sessions) == 3

    shown = scripted.run("--once", "--max-usd", "None", "--max-rounds", 4).stdout
    assert "a higher cap: `relay run --max-rounds N`" in shown and len(scripted.sessions) == 4
    assert "Caps: 9 rounds (relay.json), 200M tokens (default), 5 rounds" in scripted.run("--dry-run").stdout


def test_the_advice_names_the_same_builder_when_a_round_waits(scripted):
    wait = f"grep -qx 100 score.txt || {{ echo 0 > {scripted.agent}/judging.mark; sleep 600; }}"
    scripted.plan("score 90", checks=[wait], caps={"rounds": 9})
    flags = ["--harness", "command", "--model", "small one", "--max-usd", "2"]
    scripted.interrupt_at("judging", args=flags)
    scripted.commit({"upstream.txt": "new\n"})

    refusal = scripted.relay("sync", code=2).stderr
    assert "`relay run --harness command --model 'small one' --max-rounds 1` judges it" in refusal
