"""What one slot may not do to another. Each test holds one slot at the worst moment, and lets the other go on."""

import os
import shutil
import subprocess
import threading
from functools import partial

import pytest

from relay.supervisor.ratchet.record.ledger import Ledger
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.store.git import Git
from tests import forked, record_lock
from tests.runs.test_parallel import FILES, GAIN, plan
from tests.support import is_running, wait_for

OVERSPEND = "usage 90000000; hang"
CAP = {"tokens": 80_000_000}


def held(scripted):
    """Shell that marks `slow`, and waits for the test to release `go`."""
    return f"touch {scripted.agent}/slow.mark; until [ -e {scripted.agent}/go.mark ]; do sleep 0.05; done"


def overspend_while_slow(scripted, first, judge=FILES, env=None):
    process = plan(scripted, first, f"mark started; await slow; {OVERSPEND}", judge=judge, caps=CAP).start(
        "run", env=env
    )
    try:
        spender = scripted.marked()
        wait_for(lambda: not is_running(spender), "the cap to end the other builder")
    finally:
        scripted.release("go")
    assert "token cap is reached" in process.communicate()[0]


def with_slow_imports(scripted, tmp_path):
    (git := tmp_path / "bin/git").parent.mkdir()
    pause = f'case "$*" in *{scripted.root}/.git*unpack-objects*) {held(scripted)};; esac'
    git.write_text(f'#!/bin/sh\n{pause}\nexec {shutil.which("git")} "$@"\n')
    git.chmod(0o755)
    return {"PATH": f"{git.parent}:{os.environ['PATH']}"}


def test_the_caps_hold_while_a_submission_is_slowly_imported(scripted, tmp_path):
    overspend_while_slow(scripted, f"await started; {GAIN}", env=with_slow_imports(scripted, tmp_path))
    assert scripted.promoted == [True]


def test_what_a_remote_builder_spends_during_its_import_counts_for_the_others(scripted, tmp_path):
    """Neither passes the cap alone."""
    first = "await started; touch gain-1; submit & await slow; usage 50000000; hang first"
    second = "mark started; await first; usage 50000000; hang"
    plan(scripted, first, second, caps=CAP, executor={"name": "command", "command": ["env"]})
    process = scripted.start("run", env=with_slow_imports(scripted, tmp_path))
    try:
        spenders = scripted.marked("first"), scripted.marked()
        wait_for(lambda: not any(map(is_running, spenders)), "the cap to end both builders")
    finally:
        scripted.release("go")
    assert "token cap is reached" in process.communicate()[0] and scripted.promoted == [True]


@pytest.mark.parametrize("mode", ["metric", "panel"])
def test_the_caps_hold_while_a_slow_checkout_is_made_for_judging(scripted, mode):
    scripted.git("config", "filter.slow.smudge", f"case $PWD in */judging/*|*/compare-*) {held(scripted)};; esac; cat")
    first = "await started; echo 'gain-* filter=slow' > .gitattributes; echo x > gain-1; submit"
    overspend_while_slow(scripted, first, FILES if mode == "metric" else {"mode": "panel"})


def test_the_caps_hold_while_unsubmitted_work_is_slowly_saved(scripted):
    scripted.git("config", "filter.slow.clean", f"{held(scripted)}; cat")
    overspend_while_slow(scripted, "await started; usage 1; echo 'draft filter=slow' > .gitattributes; echo x > draft")
    assert scripted.show(scripted.relay_ref("unsubmitted/1"), "draft") == "x"


def hold_the_record_until_the_agent_is_gone(folder):
    def hold():
        wait_for((folder / "started.mark").exists)
        with record_lock.LOCKS.pop():
            (folder / "locked.mark").touch()
            agent = int((folder / "started.mark").read_text())
            wait_for(lambda: not is_running(agent))
            (folder / "ended-meanwhile").touch()

    threading.Thread(target=hold, daemon=True).start()


def test_the_cap_ends_a_session_while_somebody_holds_the_record(scripted):
    scripted.plan(f"mark started; await locked; {OVERSPEND}", caps=CAP)
    forked.relay_run(scripted.root, prepare=partial(hold_the_record_until_the_agent_is_gone, scripted.agent))
    assert (scripted.agent / "ended-meanwhile").exists() and scripted.sessions[0]["killed"] == "cap"


def start_a_process_under_the_record():
    def append(ledger, line):
        with record_lock.LOCKS[-1]:
            subprocess.run(["true"], check=True)
        raise SystemExit

    Ledger.append = append


def test_the_suite_notices_a_slow_step_under_the_records_lock(scripted):
    done = forked.relay_run(scripted.plan(GAIN).root, prepare=start_a_process_under_the_record)
    assert f"Traceback: Popen.__init__ {record_lock.COMPLAINT}" in done.stderr


def setup_of_slot_2(scripted, condition):
    """It marks `preparing`, and lasts until the shell's condition holds."""
    wait = f"touch {scripted.agent}/preparing.mark; until {condition}; do sleep 0.05; done"
    return f"case $PWD in */slots/2) {wait};; esac"


def test_a_prompt_names_the_champion_that_its_clone_holds(scripted):
    setup = setup_of_slot_2(scripted, f'grep -qs \'"kind":"verdict"\' {scripted.root}/gauntlet/ledger.jsonl')
    plan(scripted, f"await preparing; {GAIN}", f"git rev-parse HEAD > $DIR/head; {GAIN}", setup=setup).run()

    holds, newer = (scripted.agent / "head").read_text()[:12], scripted.ledger("verdict")[0]["commit"][:12]
    assert holds in scripted.prompt(2) and newer not in scripted.prompt(2) and scripted.promoted == [True, True]


def test_no_session_starts_on_a_harness_that_met_its_limit_while_the_clone_was_prepared(scripted):
    setup = setup_of_slot_2(scripted, f"grep -qs rate_limit {scripted.root}/gauntlet/relay/relay.jsonl")
    limited = "await preparing; error rate_limit $(($(date +%s) + 9999)); exit 1"
    harness = {"env": {"IS_LIMITED": "yes"}, "fallback": [{**scripted.harness, "model": "spare"}]}
    step = f'if [ "$IS_LIMITED" ]; then {limited}; else touch gain-$RELAY_ROUND; submit; fi'
    scripted.plan(rest=step, parallel=2, setup=setup, judge=FILES, harness=harness, caps={"rounds": 2}).run()

    assert [line["model"] for line in scripted.sessions] == [None, "spare", "spare"]


@pytest.mark.parametrize("parallel", [1, 2])
def test_time_spent_judging_counts_after_a_crash(scripted, parallel):
    process = plan(scripted, GAIN, parallel=parallel, checks=[f"! ls gain-1 || {{ {held(scripted)}; }}"]).start("run")
    wait_for((scripted.agent / "slow.mark").exists, "the check")
    later, clock = (
        scripted.sessions[0]["run_ms"] / 1000 + 2,
        RunPaths(Git(scripted.root, scripted.root / ".git")).engine.clock,
    )
    wait_for(lambda: clock.exists() and float(clock.read_text()) > later, "the clock to be saved")
    process.kill()
    process.wait()
    assert scripted.status()["spend"]["hours"] * 3600 > later - 0.5 and not scripted.promoted
