"""A chain to test against, driven through the real command line."""

import json
import os
import sys
from pathlib import Path

from click.testing import CliRunner

from relay.cli.chain import command
from relay.supervisor.errors import RelayError
from relay.supervisor.store import files
from tests.support import read_lines

AGENT = Path(__file__).with_name("agent.py")
KILLED = 77


class Chain:
    """Commands run in this process, which spares an interpreter's start for each."""

    def __init__(self, root):
        self.root = root

    def __call__(self, *args, code=0, role=None, stdin=None):
        env = {"RELAY_HOME": str(self.root), "RELAY_ROLE": role}
        result = CliRunner().invoke(command, list(map(str, args)), stdin, env, False, standalone_mode=False)
        assert (result.return_value or 0) == code, result.output
        return result.output

    def send(self, edge, kind, body, *args, **options):
        sender, to = edge.split(">")
        return self("send", "--as", sender, "--to", to, "--type", kind, "--body", body, *args, **options)

    def specify(self, name="B1", expectations="E1: It greets.\nEI: Integration: a visitor is greeted."):
        self.send("interpreter>analyst", "behaviour-to-implement", "Visitors feel welcome", "--refs", name)
        self.send("analyst>examiner", "behaviour", "A visitor sees a greeting", "--refs", name)
        self.send("examiner>builder", "expectation", expectations, "--refs", name)

    def prove(self, refs, run="true", *args):
        return self.send("builder>examiner", "evidence", "It can be seen.", "--refs", refs, "--run", run, *args)

    def report(self, name="B1", body="Satisfied.", *args, **options):
        return self.send("examiner>analyst", "behaviour-status", body, "--refs", name, *args, **options)

    def messages(self, kind=None):
        return [line for line in read_lines(self.root / "ledger.jsonl") if kind in (None, line["type"])]

    def box(self, name, role="*"):
        return sorted(path.name for path in self.root.glob(f"mailbox/{role}/{name}/*.json"))

    def snapshot(self):
        return {path: path.read_bytes() for path in self.root.rglob("*") if path.is_file() and path.suffix != ".lock"}

    @property
    def sessions(self):
        return [line for log in sorted(self.root.glob("chain-run/*/relay.jsonl")) for line in read_lines(log)]

    def prompts(self, role):
        (logs,) = self.root.glob("chain-run/0000-*/sessions")
        return [(logs / f"{one['session']:04}/prompt.md").read_text() for one in self.sessions if one["role"] == role]


def script(project, config=None, **quirks):
    """Make agent.py the harness. Its docstring lists the quirks."""
    notes = project.root.parent / "notes"
    notes.mkdir(exist_ok=True)
    harness = {"name": "command", "command": [sys.executable, str(AGENT), str(notes), json.dumps(quirks)]}
    settings = {"version": 1, "harness": harness, "session": {"backoff_seconds": 0.01}, **(config or {})}
    project.commit({"relay.json": json.dumps(settings)})
    return notes


def in_child(action):
    """Run it in a fork, and return the exit code."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    code = 99
    try:
        code = action() or 0
    except RelayError as error:
        print(error, file=sys.__stderr__)
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(code)


def die_at_write(is_fatal):
    """For a child. `is_fatal(path, moment)` is asked before each write, half way through an append, and after."""

    def wrap(name, real):
        def write(path, *args, **options):
            if is_fatal(path, "before"):
                os._exit(KILLED)
            if name == "append" and len(args[0]) > 1 and is_fatal(path, "during"):
                real(path, args[0][: len(args[0]) // 2])
                os._exit(KILLED)
            real(path, *args, **options)
            if is_fatal(path, "after"):
                os._exit(KILLED)

        return write

    for name in ("append", "replace", "truncate", "remove"):
        setattr(files, name, wrap(name, getattr(files, name)))
