"""Telling a command that failed from one that died with its job."""

import pytest

from relay.supervisor.process.runner import Runner
from relay.supervisor.remote.worker import Worker


@pytest.mark.parametrize(("exit_code", "died_with_the_job"), [(-15, True), (143, True), (-9, True), (1, False)])
def test_after_a_death_by_signal_the_worker_waits_for_a_signal_of_its_own(tmp_path, exit_code, died_with_the_job):
    with Runner(tmp_path / "ownership.md", sandbox=None) as runner:
        runner.rest = runner.interrupts.interrupt  # The job's signal arrives only if the worker waits.

        assert Worker(None, None, runner, None, tmp_path).was_signalled(exit_code) is died_with_the_job
