"""Fail write 1, then write 2, and so on until a run meets no fault. Only the old state or the new one may remain."""

import sys
from functools import partial
from itertools import count

import pytest

from tests import failing, forked
from tests.backlog import review
from tests.scripted import Scripted
from tests.support import is_running

SHARDS = 3
# It finishes what it began even when its supervisor dies, so that its own count is exact.
COUNTING = "trap '' INT TERM; score $((100 - 5 * RELAY_ROUND)) && echo $RELAY_ROUND >> $DIR/submitted"


def assert_whole(scripted, rounds):
    numbers = list(range(1, rounds + 1))
    assert [line["round"] for line in scripted.ledger("round")] == numbers
    assert [(line["round"], line["promoted"]) for line in scripted.ledger("verdict")] == [(n, True) for n in numbers]
    assert scripted.champion["commit"] == scripted.git("rev-parse", "HEAD") == scripted.ledger("round")[-1]["commit"]
    assert not (scripted.root / "gauntlet/promotion.json").exists()


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("shard", range(SHARDS))
@pytest.mark.parametrize("mode", failing.MODES)
def test_the_supervisor_at_every_write(tmp_path, mode, shard):
    for number in count(1 + shard, SHARDS):
        scripted, fired = Scripted(tmp_path / str(number)), tmp_path / f"fired-{number}"
        scripted.plan(rest=COUNTING, session={"grace_seconds": 60})
        first = forked.relay_run(scripted.root, prepare=partial(failing.sabotage, mode, number, fired))
        if not fired.exists():
            break
        print(number, fired.read_text(), first.stderr)
        assert first.returncode in ((-9,) if mode == "kill" else (0, 1, 3)) and "bug in Relay" not in first.stderr

        scripted.run()
        assert_whole(scripted, 1)
        assert (scripted.agent / "submitted").read_text() == "1\n"
        assert sum(line["tokens"]["total"] for line in scripted.sessions if line["spend_basis"] != "estimated") == 1000
        assert not any(is_running(line["pid"]) for line in scripted.sessions if line["pid"])
    assert number > 30


@pytest.mark.timeout(1200)
def test_a_drop_and_an_accept_at_every_write(scripted):
    """Each undoes the other, so that one run serves for every write. The ways of failing take turns."""
    scripted.plan("touch one; submit", "touch two; submit", judge={"mode": "checks"}).run()
    for number in count(1):
        fired, mode = scripted.agent / f"fired-{number}", failing.MODES[number % len(failing.MODES)]
        command = ("drop", 1, "--reason", "No.") if number % 2 else ("accept", 1)
        first = forked.relay(scripted.root, *command, prepare=partial(failing.sabotage, mode, number, fired))
        if not fired.exists():
            break
        print(number, fired.read_text(), first.stderr)
        assert "bug in Relay" not in first.stderr

        assert forked.relay(scripted.root, *command).returncode == 0
        assert len(scripted.ledger("overruling")) == len(scripted.ledger("drop") + scripted.ledger("accept")) == number
        assert scripted.champion["commit"] == scripted.git("rev-parse", "HEAD")
        assert (scripted.root / "one").exists() == (command[0] == "accept") and (scripted.root / "two").exists()
    assert number > 15 and forked.relay(scripted.root, "check").returncode == 0


@pytest.mark.timeout(1200)
def test_a_rework_at_every_write_of_its_request_its_review_and_its_verdict(scripted):
    """Its other writes are those of any round. The ways of failing take turns."""
    own = r'rework\.json|"rework":|"kind":"rework"|"review":\{|"kind":"verdict"'
    step = "trap '' INT TERM; usage 1; echo $RELAY_ROUND > work; submit"
    scripted.plan(rest=step, judge={"mode": "checks"}).steps("reviewer", rest=review(True))
    scripted.run()
    for number in count(1):
        fired, mode = scripted.agent / f"fired-{number}", failing.MODES[number % len(failing.MODES)]
        ask, run = ("rework", 1, f"Change {number}."), ("run", "--max-rounds", 1 + number)
        if number <= len(failing.MODES):
            prepare = partial(failing.sabotage, mode, 1, scripted.agent / "asked")
            assert forked.relay(scripted.root, *ask, prepare=prepare).returncode
        scripted.relay(*ask)
        first = forked.relay(scripted.root, *run, prepare=partial(failing.sabotage, mode, number, fired, only=own))
        if not fired.exists():
            break
        print(number, fired.read_text(), first.stderr)
        assert "bug in Relay" not in first.stderr

        scripted.run(*run[1:])
        assert_whole(scripted, 1 + number)
        asked = [line["text"] for line in scripted.ledger("rework")]
        assert [line["rework"]["text"] for line in scripted.ledger("round")[1:]] == asked and len(asked) == number
    assert number > 8


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("mode", failing.MODES)
def test_submitting_again_completes_a_submit_that_failed_at_any_write(scripted, mode):
    broken = f"{sys.executable} -P {failing.__file__} '{mode}' $N $DIR/fired-$N round submit"
    step = (
        f'echo $((100 - 5 * N)) > score.txt; {broken} --summary "attempt $N" --handover "notes of attempt $N"; submit'
    )
    scripted.plan(rest=step, caps={"rounds": 6}).run()

    assert (scripted.agent / "fired-4").exists() and not (scripted.agent / "fired-6").exists()
    assert_whole(scripted, 6)
    assert not [warning for line in scripted.sessions for warning in line["warnings"]]


def test_a_submit_that_died_and_was_not_repeated_loses_no_work(scripted):
    broken = f"{sys.executable} -P {failing.__file__} kill $N $DIR/fired-$N round submit --summary x"
    scripted.plan(rest=f"echo $((100 - 5 * N)) > score.txt; {broken}", caps={"rounds": 3})
    while scripted.run(code=None).returncode == 5:
        pass

    assert_whole(scripted, 3)
    assert all(line["worked"] or line["unsubmitted"] for line in scripted.sessions)
