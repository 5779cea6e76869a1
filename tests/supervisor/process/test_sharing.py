"""Who may run beside whom, and which failures are in doubt."""

import sys
from contextlib import ExitStack

import pytest

from relay.supervisor.process.runner import Runner
from relay.supervisor.process.sharing import MachineShare, SharedMachine


class WouldWait(Exception):
    def raise_if_paused(self):
        raise self


@pytest.fixture
def slots():
    machine, shares = SharedMachine(cores=2), [MachineShare(WouldWait()) for _ in range(32)]
    for share in shares:
        share.machine = machine
    return shares


def at_once(shares, command="tests"):
    with ExitStack() as stack:
        for started, share in enumerate(shares):
            try:
                stack.enter_context(share.turn("check 1", command))
            except WouldWait:
                return started
    return len(shares)


def side_by_side(slots, failure, *, timed_out=False):
    one, other = slots[:2]
    with one.turn("check 1", "tests") as first, other.turn("check 1", "tests") as second:
        one.ended(first, 0, 5, None, timed_out=False)
        other.ended(second, 0, 5, failure, timed_out=timed_out)
    return second.has_collided or (failure is not None and other.failures.pop().may_be_judging)


@pytest.mark.parametrize(("cpu", "count"), [(0.05, 32), (5, 2), (10, 1), (40, 1)])
def test_as_many_run_at_once_as_the_cores_can_carry(slots, cpu, count):
    assert at_once(slots) == 2, "a command that is not known yet counts as one core"
    with slots[0].turn("check 1", "tests") as run:
        slots[0].ended(run, cpu, 5, None, timed_out=False)
    assert at_once(slots) == count


def test_a_slot_that_is_alone_runs_and_no_other(slots):
    with slots[0].alone():
        assert (at_once(slots[:1]), at_once(slots[1:])) == (1, 0)
    with slots[1].turn("check 1", "tests"), pytest.raises(WouldWait), slots[0].alone():
        pass
    assert at_once(slots[1:]) == 2


def test_a_failure_is_believed_once_the_check_has_passed_beside_itself(slots):
    assert side_by_side(slots, "assert 1 == 2")
    side_by_side(slots, None), side_by_side(slots, None)
    assert not side_by_side(slots, "assert 1 == 2")
    assert side_by_side(slots, "", timed_out=True) and at_once(slots) == 32
    assert side_by_side(slots, "OSError: [Errno 98] Address already in use") and at_once(slots) == 1


def test_a_command_reports_the_cpu_of_its_children(tmp_path):
    burn = f"{sys.executable} -c 'import time\nwhile time.process_time() < 0.2: pass'; true"
    with Runner(tmp_path / "listing", sandbox=None) as runner:
        used = [runner.command(one, tmp_path, timeout=100, label="check").cpu_seconds for one in (burn, "sleep 0.3")]
    assert used[0] >= 0.15 > used[1]
