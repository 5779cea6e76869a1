import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay.supervisor.process import spool
from relay.supervisor.process.runner import Runner
from tests.support import is_running


def test_without_a_subreaper_strays_are_found_by_marker_and_by_tracking(tmp_path):
    listing = tmp_path / "ownership.md"
    script = (
        "(setsid sleep 600 & echo $!); setsid env -i /bin/sleep 600 & echo $!;"
        f'until grep -q "| $! |" {listing}; do sleep 0.1; done'
    )
    with Runner(listing, sandbox=None, grace=1, use_subreaper=False) as runner:
        strays = runner.command(script, tmp_path, timeout=60, label="test").stdout.split()
        assert len(strays) == 2 and not any(is_running(int(pid)) for pid in strays)


def test_a_deadline_counts_awake_time_whatever_the_clock_does(tmp_path, monkeypatch):
    days = iter(range(10**9, 10**11, 86400))
    monkeypatch.setattr(time, "time", lambda: next(days))
    with Runner(tmp_path / "ownership.md", sandbox=None, grace=1) as runner:
        assert runner.command("echo one; sleep 0.2; echo two", tmp_path, timeout=60, label="test").passed


@pytest.mark.parametrize(("program", "code"), [("missing", 127), ("", 126)])
def test_a_program_that_cannot_start_is_a_result_not_a_crash(tmp_path, program, code):
    with Runner(tmp_path / "ownership.md", sandbox=None) as runner:
        result = runner.command([str(tmp_path / program)], tmp_path, timeout=60, label="test")
    assert result.exit_code == code and "Could not start" in result.stderr


@given(st.lists(st.sampled_from([b"\n", b"a", b"{}", b"a-secret-key"])), st.integers(1, 9))
def test_the_spool_hides_a_secret_however_the_chunks_fall(tmp_path_factory, pieces, size):
    path, data = tmp_path_factory.mktemp("spool") / "stream", b"".join([*pieces, b"\n"])
    store = spool.Spool(path, ["a-secret-key"])
    passed = b"".join(store.take(data[at : at + size]) for at in range(0, len(data), size)) + store.close()
    assert passed == path.read_bytes() == data.replace(b"a-secret-key", b"[hidden]")
