"""A small run for the real CLIs: lower the number in score.txt."""

import json
import re
from dataclasses import asdict

from relay.doctor.clis.harness import CHECKS
from tests.harnesses.script import Shell, Write


def configure(project, cli, harness=None, **config):
    project.commit({"score.txt": "100\n"})
    config = {"judge": {"command": "cat score.txt", "review": False}, **config}
    # Gemini CLI can take several seconds to exit on a busy machine.
    config["session"] = {"grace_seconds": 60, "backoff_seconds": 0.1, **config.get("session", {})}
    project.configure(harness=cli.harness(**harness or {}), **config)


def submit(score):
    return Shell(f"echo {score} > score.txt && relay round submit --summary 'Score {score}' --handover Lower")


def keep_a_tool(session):
    """With the CLI's own file tool."""
    yield Shell('echo "tools=$RELAY_TOOLS="')
    yield Write(re.search("tools=(/.+?)=", session.last)[1] + "/fuzz.py", "pass\n")


def as_recorded(tokens):
    return {**asdict(tokens), "total": tokens.total}


def doctor(project, env=None):
    """The checks of the CLIs, by id."""
    done = project.relay("doctor", "--json", *(check.id for check in CHECKS), code=None, env=env)
    return {check["id"]: check for check in json.loads(done.stdout)["checks"]}
