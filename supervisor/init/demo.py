"""The project that `relay demo` works on. Its tests and its metric are real; only the agent is scripted."""

import json
import os
import shlex
import sys
import tomllib
from pathlib import Path

from relay.supervisor.config.load import Overrides
from relay.supervisor.config.models import VERSION
from relay.supervisor.init.scaffold import initialise, template
from relay.supervisor.store import files
from relay.supervisor.store.git import AS_RELAY, Git

_PYTHON = Path(sys.executable)


def variables(folder: Path) -> dict[str, str]:
    """With these, the checks use Relay's own Python, and the demo's clones go when its folder does."""
    path = os.pathsep.join([str(_PYTHON.parent), os.environ.get("PATH", os.defpath)])
    return {"PATH": path, "XDG_STATE_HOME": str(folder / "state"), "DEMO_RUN_LOG": str(folder / "metric-runs")}


def make_project(folder: Path) -> Path:
    """Returns the root of a new repository in the folder, ready to run."""
    root, script = folder / "primes", folder / "script.toml"
    files.replace(script, template("demo.toml"), durable=False)
    demo = tomllib.loads(template("demo.toml"))
    python = shlex.quote(_PYTHON.name)
    config = {
        "version": VERSION,
        "harness": {"name": "stand-in", "args": [str(script)]},
        "caps": {"rounds": sum("summary" in step for step in demo["session"]), "tokens": "100k"},
        "session": {"deadline_seconds": 60, "idle_seconds": 4, "grace_seconds": 2},
        "checks": [f"{python} -m unittest"],
        "judge": {
            "mode": "metric",
            "command": f"{python} bench.py",
            "better": "lower",
            "max_repeats": 10,
            "same": [f"{python} sample.py"],
        },
        "protect": ["bench.py", "sample.py", "test_primes.py"],
    }
    written = {"relay.json": json.dumps(config, indent=2) + "\n", "gauntlet/criteria.md": demo["criteria"]}
    for name, content in (demo["project"] | written).items():
        files.replace(root / name, content, durable=False)
    git = Git(root, root / ".git")
    git("init", "--quiet", "--initial-branch=main", "--template=")
    git("add", "--force", "--", *demo["project"])
    git("commit", "--quiet", "-m", "List the primes", env=AS_RELAY)
    initialise(root, demo["goal"], Overrides(), lambda line: None)
    return root
