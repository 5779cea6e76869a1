"""A project whose agent is tests/agent.sh. Its metric is the number in score.txt: 100 at first, and lower is better."""

import os
import signal
from pathlib import Path

from tests import forked
from tests.support import Project, checked, wait_for

AGENT = Path(__file__).with_name("agent.sh")
METRIC = {"mode": "metric", "command": "cat score.txt", "better": "lower", "margin": 0.01}


class Scripted(Project):
    def __init__(self, folder):
        super().__init__(folder / "project", {"score.txt": "100\n"})
        self.agent = folder / "agent"
        self.agent.mkdir()

    def plan(self, *steps, rest="usage 1", **config):
        """One shell snippet per builder session. The round cap is their number, unless `caps` says otherwise."""
        self.steps("builder", *steps, rest=rest)
        config["caps"] = {"rounds": len(steps) or 1, **config.get("caps", {})}
        config["session"] = {"grace_seconds": 1, "backoff_seconds": 0.05, **config.get("session", {})}
        config["harness"] = {**self.harness, **config.get("harness", {})}
        self.configure(**{"judge": METRIC, **config})
        return self

    @property
    def harness(self):
        return {"name": "command", "command": ["sh", str(AGENT), str(self.agent)]}

    def steps(self, role, *steps, rest=":"):
        for name, step in [*enumerate(steps, 1), ("rest", rest)]:
            (self.agent / f"{role}-{name}").write_text(step + "\n")

    def run(self, *args, code=0, env=None, prepare=None):
        return checked(forked.relay_run(self.root, *args, env=env, prepare=prepare), code)

    def prompt(self, number, role="builder"):
        return (self.agent / f"{role}-{number}.prompt").read_text()

    def environment(self, number, role="builder"):
        lines = (self.agent / f"{role}-{number}.env").read_text().splitlines()
        return dict(line.split("=", 1) for line in lines if "=" in line)

    def marked(self, name="hanging"):
        """Wait for the agent's `mark NAME`, and return what it wrote: its PID unless it said otherwise."""
        path = self.agent / f"{name}.mark"
        wait_for(path.exists, f"the agent to reach {name}")
        return int(path.read_text())

    def release(self, name):
        (self.agent / f"{name}.mark").write_text("0")

    def interrupt_at(self, name="hanging", *, number=signal.SIGINT, args=()):
        """Start a run, signal it once the agent has made that mark, and return its exit code and output."""
        process = self.start("run", *args)
        self.marked(name)
        os.kill(process.pid, number)
        output = process.communicate()[0]
        return process.returncode, output

    @property
    def promoted(self):
        return [verdict["promoted"] for verdict in self.ledger("verdict")]

    @property
    def reasons(self):
        return [verdict["reason"] for verdict in self.ledger("verdict")]

    def warnings(self, session=1):
        return "\n".join(self.sessions[session - 1]["warnings"])

    def show(self, commit, path="score.txt"):
        return self.git("show", f"{commit}:{path}")

    def relay_ref(self, ending):
        names = self.git("for-each-ref", "--format=%(refname)", "refs/relay").split()
        return next(name for name in names if name.endswith(ending))
