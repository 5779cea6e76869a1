"""The programs that start often: the guard before every tool call, and `relay` itself."""

import json
import os
import sys

from relay.supervisor.config.load import load_config
from relay.supervisor.ratchet.builder.rules import rules as builders_rules
from relay.supervisor.ratchet.record.paths import RunPaths
from relay.supervisor.session import hooking
from tests.bench.rig import ratio, repository
from tests.support import RELAY

CALLS = {
    "a shell command": ("Bash", {"command": "cd src && python -m pytest -q tests/ 2>&1 | tail -20 > out.txt"}),
    "an edit": ("Edit", {"file_path": "src/0/0.txt", "old_string": "a", "new_string": "b"}),
}


def measure():
    figures = []
    with repository(200) as project:
        project.configure(protect=["bench.py", "tests/golden/**"])
        paths, scratch = RunPaths.discover(project.root), project.root.with_name("scratch")
        rules = builders_rules(paths, load_config(project.root), paths.builder_clone)
        paths.builder_clone.mkdir(parents=True)
        hooking.arm(scratch, rules, paths.builder_clone, 3600, os.getpid())
        for name, (tool, arguments) in CALLS.items():
            payload = {"hook_event_name": "PreToolUse", "cwd": str(paths.builder_clone), "tool_name": tool}
            stdin = json.dumps({**payload, "tool_input": arguments}).encode()
            value = ratio(hooking.commands(scratch, rules).guard, [sys.executable, "-I", "-c", "import json"], stdin)
            figures.append((f'guard hook on {name} / python -I -c "import json"', value, None))
        assert hooking.has_fired(scratch, "guard")
    for flag in ("--version", "--help"):
        value = ratio([RELAY, flag], [sys.executable, "-c", "import click"])
        figures.append((f'relay {flag} / python -c "import click"', value, None))
    return figures
