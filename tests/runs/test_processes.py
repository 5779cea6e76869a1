"""Hangs, strays, signals and a killed supervisor."""

import os
import pty
import signal
import subprocess
from functools import partial
from pathlib import Path

import psutil
import pytest

from tests import clock
from tests.support import RELAY, is_running, wait_for

STRAYS = {
    "session": "setsid sh -c 'echo $$ > $0; exec sleep 600' $DIR/session.pid &",
    "forks": "( (sh -c 'echo $$ > $0; exec sleep 600' $DIR/forks.pid &) & );",
    "cleared": "setsid env -i /bin/sh -c 'echo $$ > $0; exec sleep 600' $DIR/cleared.pid &",
    "deaf": "setsid sh -c 'trap \"\" TERM INT HUP; echo $$ > $0; exec sleep 600' $DIR/deaf.pid &",
    "suspended": "setsid sh -c 'echo $$ > $0; kill -STOP $$' $DIR/suspended.pid &",
}
LEAVE_STRAYS = " ".join(STRAYS.values()) + "".join(
    f" until [ -s $DIR/{name}.pid ]; do sleep 0.05; done;" for name in STRAYS
)


def strays(scripted):
    return [int((scripted.agent / f"{name}.pid").read_text()) for name in STRAYS]


def test_no_descendant_survives_a_boundary_and_bystanders_do(scripted):
    all_gone = "for file in $DIR/*.pid; do kill -0 $(cat $file) && exit 1; done; score 80"
    with subprocess.Popen(["sleep", "600"]) as bystander:
        scripted.plan(f"{LEAVE_STRAYS} score 90", all_gone).run()
        is_untouched = bystander.poll() is None
        bystander.kill()

    assert is_untouched and scripted.promoted == [True, True]
    assert "swept" in scripted.warnings()
    assert all(f"| {pid} |" in scripted.read("gauntlet/relay/ownership.md") for pid in strays(scripted))


def test_a_hang_is_killed_at_the_deadline_with_int_then_term_then_kill(scripted):
    traps = "trap 'echo INT >> $DIR/heard' INT; trap 'echo TERM >> $DIR/heard' TERM"
    stubborn = f"{traps}; usage 7; mark hanging; while :; do sleep 0.1; done"
    scripted.plan(stubborn, session={"deadline_seconds": 100, "grace_seconds": 2})
    racing = partial(clock.race_after, scripted.agent / "hanging.mark")
    assert "missed the deadline" in scripted.run("--once", prepare=racing).stdout

    (line,) = scripted.sessions
    assert (line["killed"], line["exit_code"], line["tokens"]["total"]) == ("deadline", -9, 7)
    assert (scripted.agent / "heard").read_text().split() == ["INT", "TERM"]


def test_a_silent_session_is_ended_and_its_round_credited(scripted):
    scripted.plan("score 90; hang", session={"idle_seconds": 100, "deadline_seconds": 80_000})
    scripted.run(prepare=partial(clock.race_after, scripted.agent / "hanging.mark"))
    assert (scripted.sessions[0]["killed"], scripted.promoted) == ("idle", [True])


def test_a_process_that_stays_after_its_result_gets_only_the_grace_period(scripted):
    scripted.plan("score 90; result done; hang", "score 80; sleep 600 & mark holder $!").run()

    assert [line["killed"] for line in scripted.sessions] == ["grace", None]
    assert scripted.promoted == [True, True] and not is_running(scripted.marked("holder"))


def test_huge_and_garbled_output_is_bounded_and_the_result_still_found(scripted):
    noise = "head -c 30000000 /dev/zero; echo; yes '{not json' | head -c 15000000; printf '\\n\\377\\376\\n[1]\\n'"
    scripted.plan(f"usage 1; {noise}; yes | head -c 20000000 >&2; score 90; result done 9").run()

    assert (scripted.sessions[0]["turns"], scripted.sessions[0]["tokens"]["total"]) == (9, 1001)
    folder = scripted.root / "gauntlet/relay/sessions/0001"
    assert all(path.stat().st_size < 10 * 2**20 for path in folder.iterdir())
    assert '"turns":9' in (folder / "stream.jsonl").read_text(errors="replace")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGTSTP])
def test_a_signal_pauses_and_the_same_command_resumes(scripted, number):
    scripted.plan("score 90", "usage 50; echo 70 > score.txt; hang", "relay round resume; submit", caps={"rounds": 2})
    code, shown = scripted.interrupt_at(number=number)

    assert code == 130 and "Paused" in shown and not is_running(scripted.marked())
    assert (scripted.sessions[1]["killed"], scripted.sessions[1]["tokens"]["total"]) == ("pause", 50)
    assert (scripted.status()["state"], scripted.git("branch", "--show-current")) == ("paused", "main")
    scripted.run()
    assert scripted.read("score.txt") == "70\n"


def test_a_second_signal_skips_the_grace_period(scripted):
    deaf = "trap 'mark heard' INT; trap '' TERM; mark hanging; while :; do sleep 0.1; done"
    process = scripted.plan(deaf, session={"grace_seconds": 3000}).start("run")
    scripted.marked()
    process.send_signal(signal.SIGINT)
    scripted.marked("heard")
    assert process.poll() is None

    process.send_signal(signal.SIGINT)
    assert process.wait() == 130 and not is_running(scripted.marked())


def test_a_closed_terminal_pauses(scripted):
    scripted.plan("hang")
    terminal, inside = pty.openpty()
    process = subprocess.Popen([RELAY, "run"], cwd=scripted.root, preexec_fn=lambda: os.login_tty(inside))
    os.close(inside)
    os.set_blocking(terminal, False)
    scripted.marked()
    os.close(terminal)

    assert process.wait() == 130 and scripted.sessions[0]["killed"] == "pause"


def test_a_pause_during_judging_leaves_the_round_to_be_judged_next(scripted):
    mark = scripted.agent / "checking.mark"
    slow = f"grep 100 score.txt || test -e {mark} || (echo 0 > m; mv m {mark}; sleep 600)"
    scripted.plan("score 90", checks=[slow])
    assert scripted.interrupt_at("checking")[0] == 130 and scripted.promoted == []

    scripted.run()
    assert (scripted.promoted, len(scripted.sessions)) == ([True], 1)


def test_a_second_supervisor_is_refused(scripted):
    scripted.plan("hang").start("run")
    scripted.marked()
    for command in (["run"], ["amend"], ["repair", "--yes"]):
        assert "Another supervisor" in scripted.relay(*command, code=7).stderr
    assert scripted.status()["state"] == "running" and scripted.relay("check").returncode == 0


def test_a_killed_supervisor_takes_the_tree_with_it_and_the_next_run_settles_up(scripted):
    scripted.plan(f"{LEAVE_STRAYS} score 90; usage 234; hang", "score 80")
    assert scripted.interrupt_at(number=signal.SIGKILL)[0] == -9
    wait_for(lambda: not any(map(is_running, [scripted.marked(), *strays(scripted)])), "the tree to end")
    assert scripted.status()["state"] == "crashed"

    scripted.run()
    first = scripted.sessions[0]
    assert (first["killed"], first["tokens"]["total"], first["spend_basis"]) == ("crash", 1234, "streamed")
    assert scripted.promoted == [True, True]


def test_when_the_keeper_dies_too_the_next_run_ends_what_is_left(scripted):
    scripted.plan("usage 5; setsid sleep 600 & mark stray $!; hang", "score 90", caps={"rounds": 1})
    process = scripted.start("run")
    keeper = psutil.Process(scripted.marked()).parent()
    keeper.suspend()
    process.kill()
    keeper.kill()
    process.wait()
    assert is_running(scripted.marked())

    scripted.run()
    assert not is_running(scripted.marked()) and not is_running(scripted.marked("stray"))
    assert scripted.status()["spend"]["tokens"] == 1005


def test_a_killed_keeper_costs_one_session_not_the_run(scripted):
    process = scripted.plan(
        'exec env -i /bin/sh -c "echo $$ > $DIR/m; mv $DIR/m $DIR/hanging.mark; exec sleep 600"',
        "score 90",
        caps={"rounds": 1},
    ).start("run")
    psutil.Process(scripted.marked()).parent().kill()

    assert process.wait() == 0 and not is_running(scripted.marked())
    assert [line["killed"] for line in scripted.sessions] == ["keeper_lost", None]


def test_a_reused_pid_is_never_signalled(scripted):
    scripted.plan("score 90", "score 80").run("--once")
    listing = scripted.root / "gauntlet/relay/ownership.md"
    with subprocess.Popen(["sleep", "600"]) as bystander:
        listing.write_text(listing.read_text().replace(f"| {scripted.sessions[0]['pid']} |", f"| {bystander.pid} |"))
        scripted.run()
        is_untouched = bystander.poll() is None
        bystander.kill()
    assert is_untouched


def test_stop_ends_after_this_round_and_stop_now_pauses(scripted):
    scripted.plan("mark waiting; await go; score 90", "hang", caps={"rounds": 9})
    process = scripted.start("run")
    scripted.marked("waiting")
    scripted.relay("stop")
    scripted.release("go")
    assert process.wait() == 0 and scripted.promoted == [True] and scripted.read("score.txt") == "90\n"

    process = scripted.start("run")
    scripted.marked()
    scripted.relay("stop", "--now")
    assert process.wait() == 130 and not is_running(scripted.marked())
    assert "No supervisor" in scripted.relay("stop").stdout


def test_detach_goes_on_alone_and_reports_a_failed_start(scripted):
    scripted.plan("mark waiting; await go; score 90")
    assert "background" in scripted.run("--detach").stdout
    scripted.marked("waiting")
    assert "Another supervisor" in scripted.run("--detach", code=7).stderr

    scripted.release("go")
    wait_for(lambda: "Champion: round 1" in scripted.read("gauntlet/relay/run.log"))


def test_the_machine_is_kept_awake_for_as_long_as_the_run(scripted):
    inhibitor = Path.home() / "bin/caffeinate"
    inhibitor.write_text(f'#!/bin/sh\necho $$ > {scripted.agent}/awake.mark\nshift\nexec "$@"\n')
    inhibitor.chmod(0o755)
    scripted.plan("await awake; kill -0 $(cat $DIR/awake.mark) && score 90")
    scripted.run(env={"PATH": f"{inhibitor.parent}:{os.environ['PATH']}"})
    assert scripted.promoted == [True] and not is_running(scripted.marked("awake"))
