import errno
import itertools
import sys
from pathlib import Path

import pytest
from mcp import MCPError

from relay.supervisor.store import files
from tests.support import read_lines
from tests.teams.pair.support import Pair, connect

STATUSES = ["idle", "planning", "waiting_for_engineer", "waiting_for_architect", "completed"]


def finish_and_verify(pair, acknowledged):
    """The folder is in the old state or the new one, and the task can be finished with nothing lost or doubled."""
    made = STATUSES.index(pair.store.read().state.status)
    assert made in (acknowledged, acknowledged + 1)
    for move in [pair.plan, pair.direct, pair.report, pair.approve][made:]:
        move()
    assert [line["state"]["status"] for line in read_lines(pair.store.log)] == STATUSES[1:]
    assert [line["id"] for line in read_lines(pair.path / "tasks.jsonl")] == [pair.state["activeTaskId"]]
    assert [path.read_text() for path in sorted(pair.store.exchanges.iterdir())] == ["Do it.", "Done.", "Good."]
    assert {path.name for path in pair.path.iterdir()} == {
        *("exchanges", "pair-run", "pair.jsonl", "state.json", "tasks.jsonl")
    }
    assert (pair.path / "pair-run/.gitignore").read_text().strip() == "*"


@pytest.mark.anyio
@pytest.mark.parametrize("share", [0.5, 1])
async def test_a_server_killed_at_any_write_leaves_a_folder_that_opens(tmp_path, share):
    for fatal in itertools.count(1):
        (root := tmp_path / str(fatal)).mkdir()
        argv, acknowledged = (sys.executable, Path(__file__).with_name("dying_server.py"), fatal, share, "mcp"), 0
        async with connect(root, argv=argv) as agent:
            # A report and an approval write what a directive writes; the test below fails theirs as well.
            try:
                task = await agent.plan()
                acknowledged = 1
                await agent.direct(task)
                break
            except MCPError:
                pass
        finish_and_verify(Pair(root), acknowledged)
    assert fatal > 6


def test_a_full_disk_at_any_write_loses_no_acknowledged_move(tmp_path, monkeypatch):
    write = files._write
    for fatal in itertools.count(1):
        (root := tmp_path / str(fatal)).mkdir()
        pair, counter, acknowledged = Pair(root), itertools.count(1), 0

        def failing(path, data, *rest, counter=counter, fatal=fatal):
            if next(counter) < fatal:
                return write(path, data, *rest)
            write(path, data[:5], *rest)
            raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch:
            patch.setattr(files, "_write", failing)
            try:
                for move in (pair.plan, pair.direct, pair.report, pair.approve):
                    move()
                    acknowledged += 1
            except OSError:
                pass
        assert pair.store.read().state.status == STATUSES[acknowledged]
        finish_and_verify(pair, acknowledged)
        if next(counter) <= fatal:
            break
    assert fatal > 12


def test_a_move_is_one_durable_write(pair, monkeypatch):
    pair.plan()
    write, durable = files._write, []
    monkeypatch.setattr(files, "_write", lambda *args: (durable.extend([args[0]] * args[3]), write(*args)))
    pair.direct()
    assert durable == [pair.store.log]
