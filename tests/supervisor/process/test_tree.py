import signal
import subprocess

import psutil

from relay.supervisor.process import ownership
from relay.supervisor.process.tree import Tree
from tests.support import wait_for

NESTING = 'trap exit INT; if [ "$1" = 0 ]; then sleep 600; else sh -c "$0" "$0" $(($1 - 1)); fi; exit'


def test_a_shell_hears_the_interrupt_before_its_command_does(tmp_path, monkeypatch):
    with subprocess.Popen(["sh", "-c", NESTING, NESTING, "6"], start_new_session=True) as shell:
        chain = [psutil.Process(shell.pid)]
        while len(chain) < 8:
            chain += wait_for(chain[-1].children, "the next shell")
        wait_for(lambda: chain[-1].name() == "sleep", "the command")
        members = {ownership.identify(process.pid) for process in chain}
        sent, send = [], ownership.Process.signal
        monkeypatch.setattr(
            ownership.Process, "signal", lambda one, number: (sent.append((one.pid, number)), send(one, number))
        )

        tree = Tree(lambda: {one for one in members if one.is_alive()}, tmp_path / "ownership.md", "a test")
        tree.end(ownership.identify(shell.pid), grace=20)

    assert [pid for pid, number in sent if number == signal.SIGINT] == [process.pid for process in chain]
