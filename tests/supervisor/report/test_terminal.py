import os
import pty
import re
import select
import subprocess
import sys
import termios
import threading
from dataclasses import replace

import pytest

from relay.supervisor.process.watcher import Activity
from relay.supervisor.report import terminal as module
from relay.supervisor.report.terminal import Terminal
from relay.supervisor.text import plain
from tests.supervisor.report.views import HOSTILE, make_rounds, make_run

SESSION = Activity("session", "session 5 (builder)", 120, 600, tokens=10**6, usd=0.5, action="Edit importer.py")
COLOUR = re.compile(r"\x1b\[(\d+;)*3\d")


class Screen:
    def __init__(self):
        self.master, slave = pty.openpty()
        self.stream = os.fdopen(slave, "w", encoding="utf-8")

    def read(self):
        """Whatever was written since the last call."""
        os.write(self.stream.fileno(), b"<end>")
        data = b""
        while not data.endswith(b"<end>"):
            assert select.select([self.master], [], [], 60)[0]
            data += os.read(self.master, 65536)
        return data.decode().removesuffix("<end>")


@pytest.fixture
def screen(monkeypatch):
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setattr(module, "_SHORTEST_REDRAW", 0)
    made = Screen()
    yield made
    made.stream.close()
    if made.master:
        os.close(made.master)


def test_the_live_view_shows_the_round_the_deadline_the_spend_and_the_verdicts(screen):
    threads = threading.active_count()
    with Terminal(screen.stream) as terminal:
        terminal.show(make_run(make_rounds(4)))
        screen.read()
        terminal.began(SESSION)
        drawn = screen.read()
        assert threading.active_count() == threads
    assert COLOUR.search(drawn)
    for wanted in ("Round 5 ", "2 min of 10 min", "Edit importer.py", "$5.50 of $50.00", "Round 4    promoted", "━"):
        assert wanted in plain(drawn)


def test_no_color_is_honoured(screen, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    with Terminal(screen.stream) as terminal:
        terminal.show(make_run(make_rounds(4)))
        drawn = screen.read()
    assert "promoted" in drawn and not COLOUR.search(drawn)


def test_it_works_with_activity_alone_and_keeps_text_harmless(screen):
    with Terminal(screen.stream) as terminal:
        terminal.began(replace(SESSION, action="[bold]x\x1b]0;owned\x07"))
        terminal.say(HOSTILE)
        drawn = screen.read()
    assert "1M tokens, $0.50" in drawn and "[bold]x" in drawn and "[bold red]x" in drawn
    assert "\x1b[2J" not in drawn and "\x1b]0" not in drawn


def test_a_silent_session_is_redrawn_once_a_minute_and_an_action_at_once(screen):
    with Terminal(screen.stream) as terminal:
        terminal.began(SESSION)
        screen.read()
        for second in range(121, 301):
            terminal.tick(replace(SESSION, elapsed=second))
        assert screen.read().count("Deadline") == 3
        terminal.tick(replace(SESSION, elapsed=301, action="Run the tests"))
        assert "Run the tests" in screen.read()


@pytest.mark.timeout(60)
def test_a_terminal_held_by_ctrl_s_does_not_hold_up_a_session(screen):
    with Terminal(screen.stream) as terminal:
        termios.tcflow(screen.stream, termios.TCOOFF)
        terminal.tick(SESSION)
        termios.tcflow(screen.stream, termios.TCOON)
        assert "Deadline" not in screen.read()


def test_a_closed_terminal_raises_nothing(screen):
    with Terminal(screen.stream) as terminal:
        os.close(screen.master)
        screen.master = None
        terminal.began(SESSION)
        terminal.say("Nobody reads this.")
    assert os.path.samestat(os.fstat(screen.stream.fileno()), os.stat(os.devnull))


PROGRAM = """
import sys
from relay.supervisor.report.terminal import Terminal
from relay.supervisor.process.watcher import Activity
with Terminal() as terminal:
    terminal.began(Activity("session", "session 1"))
    terminal.say("first \\x1b[31mline \\u2026")
    sys.stdin.read()
    terminal.say("second line")
"""


def test_a_pipe_gets_plain_flushed_lines_and_may_close():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", PROGRAM], env={"PYTHONIOENCODING": "ascii"}, **pipes) as process:
        assert process.stdout.readline() == b"first line ?\n"
        process.stdout.close()
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
