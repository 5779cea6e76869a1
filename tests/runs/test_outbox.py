"""A session writes only its own clone, and the supervisor carries its work into the record."""

import shutil
import signal
import subprocess

import pytest

from tests.support import is_running, wait_for

KILL_SUPERVISOR = "kill -9 $(sed -n 's/^| \\([0-9]*\\) .* supervisor .*/\\1/p' $RELAY_ROOT/gauntlet/relay/ownership.md)"
OUTBOX = ".git/relay-outbox"


def test_a_round_is_finished_with_the_users_repository_read_only(scripted):
    if not shutil.which("bwrap") or subprocess.run(["bwrap", "--dev-bind", "/", "/", "true"]).returncode:
        pytest.skip("bubblewrap cannot mount a folder read-only here")
    confined = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", str(scripted.root), str(scripted.root)]
    step = "! touch $RELAY_ROOT/.git/probe && relay round resume 1 && score 90"
    scripted.plan("score 200", step, harness={"command": [*confined, *scripted.harness["command"]]}).run()
    assert scripted.promoted == [False, True]


def test_a_submit_is_in_the_ledger_when_it_returns_and_outlives_its_clone(scripted):
    scripted.plan("score 90; cp $RELAY_ROOT/gauntlet/ledger.jsonl $DIR/seen; rm -rf .git; kill -9 $$").run()
    assert "attempt 1" in (scripted.agent / "seen").read_text()
    assert scripted.promoted == [True]


def test_a_submit_that_no_supervisor_heard_counts_at_the_next_start(scripted):
    step = f"trap '' INT TERM; {KILL_SUPERVISOR}; score 90; mark done"
    scripted.plan(step, session={"grace_seconds": 120}).run(code=-signal.SIGKILL)
    agent = scripted.marked("done")
    wait_for(lambda: not is_running(agent))
    assert scripted.ledger("round") == []

    scripted.run()
    assert scripted.promoted == [True] and len(scripted.ledger("round")) == 1
    assert [(line["killed"], line["worked"]) for line in scripted.sessions] == [("crash", True)]


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (f"for pack in {OUTBOX}/*.pack; do rm -f $pack; echo junk > $pack; done", "cannot be read"),
        (f"echo junk > {OUTBOX}/submissions.jsonl", "is damaged"),
        (f"sed -i s/$(git rev-parse HEAD)/$(git rev-parse HEAD^)/ {OUTBOX}/submissions.jsonl", "not one change"),
    ],
)
def test_a_damaged_submission_does_not_count_and_its_work_is_saved(scripted, harm, words):
    hidden = (
        f'cp -r . $DIR/copy; rm $DIR/copy/{OUTBOX}/doorbell; sed -i "s|$PWD|$DIR/copy|" $DIR/copy/.git/relay-round.json'
    )
    handed_in = (
        f"cp {OUTBOX}/*.pack {OUTBOX}/*.idx $RELAY_WORKTREE/{OUTBOX}; mv {OUTBOX}/*.jsonl $RELAY_WORKTREE/{OUTBOX}"
    )
    scripted.plan(f"echo 50 > score.txt; {hidden}; cd $DIR/copy; submit; {harm}; {handed_in}").run("--once")

    assert scripted.ledger("round") == [] and words in scripted.warnings()
    assert scripted.show(scripted.relay_ref("unsubmitted/1")) == "50"


def test_a_summary_and_a_handover_may_look_like_options(scripted):
    scripted.plan("echo 9 > score.txt; relay round submit --handover=--é --summary --promote").run()

    assert [(line["summary"], line["handover"], line["promote"]) for line in scripted.ledger("round")] == [
        ("--promote", "--é", False)
    ]
