"""The Owner's conversation, on a real terminal."""

import os
import pty
import select
import subprocess
from contextlib import suppress

from tests.support import RELAY, wait_for
from tests.teams.chain.support import Chain, script


def test_the_owner_answers_in_the_terminal(project):
    script(project, ask=True)
    chain, screen = Chain(project.root / ".relay"), bytearray()
    ours, theirs = pty.openpty()

    def start():
        env = {**os.environ, "TERM": "xterm"}
        argv = [RELAY, "chain", "run", "Be polite"]
        return subprocess.Popen(argv, cwd=project.root, env=env, stdin=theirs, stdout=theirs, stderr=theirs)

    def read():
        with suppress(OSError):
            while select.select([ours], [], [], 0)[0]:
                screen.extend(os.read(ours, 65536))
        return screen

    def type_at_prompt(number, keys):
        wait_for(lambda: read().count(b"owner> ") == number, f"prompt {number}")
        assert screen.endswith(b"owner> "), "nothing may be drawn over the prompt"
        os.write(ours, keys)

    process = start()
    try:
        type_at_prompt(1, b"\n")
        type_at_prompt(2, b"English, \\\nplease\n")
        type_at_prompt(3, b"\x04")
        assert wait_for(lambda: read() and process.poll()) == 130
        process = start()
        type_at_prompt(4, b"")
        assert screen.count(b"1. Greet.") == 2, "a resumed run shows the open question again"
        chain.send("owner>interpreter", "roadmap-verdict", "approve")
        type_at_prompt(5, b"Stop.\n")
        wait_for(lambda: read() and process.poll() is not None)
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)
    assert process.wait() == 0 and b"Visitors now hear Hello." in screen
    assert [(one["type"], one["body"]) for one in chain.messages() if one["from"] == "owner"][1:] == [
        ("clarification", "English, \nplease"),
        ("roadmap-verdict", "approve"),
        ("decision", "stop"),
    ]
