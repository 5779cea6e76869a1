"""Each `console` block of the guide is run, and prints the lines that the page shows."""

import os
import pty
import re
import select
import shlex
import subprocess
from contextlib import suppress

import pytest

from relay.supervisor.errors import Exit
from tests.guide.samples import SAMPLES, flags_for
from tests.support import REPOSITORY

GUIDE = REPOSITORY / "docs/guide"
PROMPT = "owner> "
# Times, ids and commits differ from run to run. Counts and scores do not.
VARYING = re.compile(
    r"\d{4}-?\d\d-?\d\d[\w:+-]*|\b[0-9a-f]{7,}\b|\b[\d.]+ ?(?:ms|s)\b|\d+m \d+s|\d\d:\d\d(?::\d\d)?|PID \d+"
)


def transcript(text):
    """Each command, with the lines under it."""
    blocks = "".join(re.findall(r"^```console\n(.*?)^```", text, re.M | re.S))
    return [(command, shown) for command, *shown in map(str.splitlines, re.split(r"^\$ ", blocks, flags=re.M)[1:])]


def run(project, command, answers):
    """On a plain terminal, at which each prompt gets the next answer."""
    if command.startswith("relay init"):
        command += " " + shlex.join(flags_for(project))
    screen, terminal = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    process = subprocess.Popen(shlex.split(command), cwd=project.root, env={**os.environ, "TERM": "dumb"}, **streams)
    os.close(terminal)
    output = b""
    try:
        with suppress(OSError):  # On Linux, a terminal's output ends with an error.
            while select.select([screen], [], [], 180)[0] and (more := os.read(screen, 4096)):
                output += more
                if output.endswith(PROMPT.encode()):
                    os.write(screen, f"{answers.pop(0)}\n".encode())
        assert process.wait(30) in (Exit.OK, Exit.PARKED), output.decode()
    finally:
        process.kill()
        os.close(screen)
    return output.decode()


def steady(text):
    return "".join(f"{word} " for word in VARYING.sub("#", text).split())


def test_every_page_with_output_has_a_sample():
    with_output = {path.name for path in GUIDE.glob("*.md") if transcript(path.read_text())}
    assert with_output == {page for name in SAMPLES for page in name.split("+")}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_page_shows_what_its_commands_print(scripted, name):
    SAMPLES[name](scripted)
    missing = []
    for command, shown in transcript("".join((GUIDE / page).read_text() for page in name.split("+"))):
        answers = [line.removeprefix(PROMPT) for line in shown if line.startswith(PROMPT)]
        output = run(scripted, command, answers)
        print(f"$ {command}\n{output}")
        parts = [part for line in shown if not line.startswith(PROMPT) for part in line.split("...")]
        missing += [part for part in parts if part.strip() and steady(part) not in steady(output)]
    assert missing == []
