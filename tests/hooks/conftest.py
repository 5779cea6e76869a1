import json
import os
import subprocess
from dataclasses import replace

import pytest

from relay.hooks import guard
from relay.hooks.session import HookSession
from relay.supervisor.harness.base import Progress
from relay.supervisor.session import hooking
from tests.support import FIXTURES, Project

FILES = ("bench.py", "notes.txt", "PROTECTED.md", "src/app.py", "src/rules.lock", "tests/test_app.py", "relay.json")


class Armed:
    """A user's repository, a builder's clone and armed hooks, under a folder with an awkward name."""

    def __init__(self, base):
        self.base = base / "it's $HOME"
        self.user, self.scratch = self.base / "user", self.base / "scratch"
        self.ledger = self.user / "gauntlet/ledger.jsonl"
        self.outbox, self.marker = self.base / "submissions.jsonl", self.base / "unfinished"
        self.clone = Project(self.base / "work", {**dict.fromkeys(FILES, "text\n"), ".gitignore": "build/\n"})
        self.work = self.clone.root
        self.clone.write({"../user/gauntlet/sealed/secret.sh": "", "../user/README.md": "", "../user/.git/relay/x": ""})
        self.ledger.write_text('{"v":1}\n')
        self.rules = hooking.Rules(
            deny_read=[self.user / "gauntlet/sealed", self.user / ".git/relay"],
            deny_write=[self.user],
            protect=["bench.py", "PROTECTED.md", "tests", "*.lock", "relay.json", "gauntlet/"],
            gate=hooking.GateRules(self.outbox, "Run `relay round submit`.", [(self.marker, "Submit again.")]),
        )
        self.arm()

    def arm(self, deadline=3600, keeper_pid=0, cwd=None, **changes):
        self.rules = replace(self.rules, **changes)
        hooking.arm(self.scratch, self.rules, cwd or self.work, deadline, keeper_pid)
        self.commands = hooking.commands(self.scratch, self.rules)

    def submit(self):
        with self.outbox.open("a") as file:
            file.write('{"v":1,"kind":"round"}\n')

    def payloads(self, cli, *events):
        """As the real CLI sent them, moved to this folder."""
        text = (FIXTURES / "hooks" / f"{cli}.jsonl").read_text().replace('"/project', f'"{self.work}')
        every = [json.loads(line) for line in text.splitlines()]
        if cli == "opencode":  # What Relay's plugin makes of the handler's arguments.
            calls = [(call["input"]["tool"], call["output"]["args"]) for call in every if "output" in call]
            every = [{"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": args} for tool, args in calls]
        return [payload for payload in every if payload["hook_event_name"] in events]

    def fire(self, hook, payload, cwd=os.sep):
        """As a real process. Returns its answer, or None for silence."""
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        done = subprocess.run(getattr(self.commands, hook), input=data, capture_output=True, cwd=cwd)
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout) if done.stdout else None

    def denial(self, tool, **arguments):
        """In this process, for the long tables."""
        payload = {"cwd": str(self.work), "tool_name": tool, "tool_input": arguments}
        return guard.denial(HookSession.load(self.commands.guard[-1]), payload)

    def marks(self, turns=1, ended_its_turn=True):
        return hooking.read_marks(self.scratch, self.rules, Progress(turns=turns), ended_its_turn)


@pytest.fixture
def armed(tmp_path, monkeypatch):
    made = Armed(tmp_path)
    monkeypatch.setenv("RELAY_ROOT", str(made.user))
    return made
