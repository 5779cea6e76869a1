"""Usage limits, outages and logins."""

import json
import signal
import time
from datetime import datetime

import pytest

from tests.scripted import AGENT
from tests.support import read_lines, wait_for


def test_a_usage_limit_is_waited_out_and_uses_no_round_or_strike(scripted):
    limit = "mark reset $(( $(date +%s) + 2 )); error rate_limit $(cat $DIR/reset.mark); exit 1"
    scripted.plan("error rate_limit", "error transient", "error transient", limit, "score 90", caps={"rounds": 1}).run()

    assert scripted.promoted == [True]
    assert [line["tokens"]["total"] for line in scripted.sessions] == [0, 0, 0, 0, 1000]
    assert datetime.fromisoformat(scripted.sessions[-1]["started_at"]).timestamp() >= scripted.marked("reset")


def test_a_wait_is_shown_told_and_can_be_paused(scripted):
    reset, told = int(time.time()) + 7200, scripted.agent / "told"
    scripted.plan(f"error rate_limit {reset}", "score 90", caps={"rounds": 1}, notify=f"cat >> {told}")
    process = scripted.start("run")
    wait_for(lambda: scripted.status()["state"] == "waiting")

    status = scripted.read("gauntlet/relay/STATUS.md")
    assert "usage limit" in status and datetime.fromtimestamp(reset).strftime("%H:%M") in status
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130 and scripted.status()["state"] == "paused"
    scripted.run()
    assert [message["event"] for message in read_lines(told)] == ["wait", "stop", "promotion", "stop"]


@pytest.mark.parametrize(("kind", "remedy"), [("auth", "Log in again"), ("credit", "Add credit")])
def test_a_login_or_credit_failure_stops_resumably_with_the_remedy(scripted, kind, remedy):
    scripted.plan(f"score 90; error {kind}", "score 80")
    assert remedy in scripted.run(code=6).stdout
    assert scripted.promoted == [True]

    scripted.run()
    assert scripted.promoted == [True, True]


def test_an_unrecognised_fast_failure_backs_off_and_strikes(scripted):
    scripted.plan(rest="echo 'no such flag' >&2; exit 64", session={"backoff_seconds": 60})
    process = scripted.start("run")
    assert "failed at once" in next(line for line in process.stdout if "Waiting for" in line)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130

    scripted.edit_config(session={"backoff_seconds": 0.01})
    assert "no such flag" in scripted.run(code=5).stdout


def test_an_endless_outage_stops_the_run(scripted):
    assert "unreachable" in scripted.plan(rest="error transient", session={"outage_seconds": 0.3}).run(code=6).stdout


def test_a_fallback_harness_works_while_the_first_waits(scripted, tmp_path):
    other = tmp_path / "other"
    other.mkdir()
    (other / "builder-rest").write_text("score $((100 - 5 * N))")
    fallback = {"name": "command", "model": "spare", "command": ["sh", str(AGENT), str(other)]}
    scripted.plan(f"error rate_limit {int(time.time()) + 7200}", caps={"rounds": 2}, harness={"fallback": [fallback]})
    scripted.run()
    assert [(line["model"], line["worked"]) for line in scripted.sessions] == [(None, False), *[("spare", True)] * 2]


def test_a_failing_notify_command_does_no_harm(scripted):
    told = scripted.agent / "told"
    shown = scripted.plan("score 90", notify=f"cat >> {told}; exit 9").run().stdout

    promotion, stop = map(json.loads, told.read_text().splitlines())
    assert (promotion["round"], promotion["commit"], stop["exit_code"]) == (1, scripted.champion["commit"], 0)
    assert "notify command exited 9" in shown


def test_a_cli_that_is_gone_for_a_while_is_an_outage_once_it_has_worked(scripted):
    gone = "echo 'agent: not found' >&2; exit 127"
    shown = scripted.plan("score 90", *[gone] * 4, "score 80", caps={"rounds": 2}).run().stdout

    assert scripted.promoted == [True, True] and "outage of command (agent: not found)" in shown
    assert [(line["failure"], line["tokens"]["total"]) for line in scripted.sessions[1:5]] == [("transient", 0)] * 4


def test_a_limit_that_never_ends_stops_the_run_with_the_services_words_everywhere(scripted):
    told, words = scripted.agent / "told", "Your allowance is used up"
    refusal = f"""echo '{json.dumps({"type": "error", "kind": "rate_limit", "message": words})}'"""
    scripted.plan(rest=refusal, session={"outage_seconds": 0.3}, notify=f"cat >> {told}")

    shown = scripted.run("--max-usd", 3, code=6).stdout

    assert "$3.00 (--max-usd)" in shown
    stored = [scripted.read("gauntlet/relay/STATUS.md"), scripted.warnings(), read_lines(told)[-1]["reason"]]
    assert [words in text for text in (shown, *stored)] == [True] * 4
