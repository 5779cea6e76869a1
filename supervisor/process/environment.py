"""The environment of sessions and commands."""

import hashlib
import os
import shlex
import sys
from pathlib import Path

from relay.supervisor.store import files
from relay.supervisor.store.git import LOCATION_VARIABLES, NO_PROMPTS
from relay.supervisor.store.state_folder import state_directory

# -P keeps a project's own `relay.py` from being imported in Relay's place.
RELAY_ARGV = (sys.executable, "-P", "-m", "relay.cli")
_OUTER_SESSION = (
    "RELAY_ROLE",
    "RELAY_SESSION",
    "RELAY_ROUND",
    "RELAY_SLOT",
    "RELAY_ROOT",
    "RELAY_WORKTREE",
    "RELAY_HOME",
    "RELAY_CAPTURE_DIR",
    "RELAY_SEED",
    "RELAY_SEALED",
)


def inherited() -> dict[str, str]:
    dropped = {*LOCATION_VARIABLES, *_OUTER_SESSION, "OLDPWD"}
    return {name: value for name, value in os.environ.items() if name not in dropped}


def unattended(cwd: Path) -> dict[str, str]:
    return {**NO_PROMPTS, "PWD": str(cwd)}


def launcher() -> Path:
    """A `relay` in a folder of its own. Relay's own bin folder would put its Python ahead of the project's."""
    return state_directory() / "bin" / hashlib.sha256(os.fsencode(sys.executable)).hexdigest()[:12] / "relay"


def install_launcher() -> None:
    script = f'#!/bin/sh\nexec {shlex.join(RELAY_ARGV)} "$@"\n'
    path = launcher()
    if not path.exists() or path.read_text() != script:
        files.replace(path, script, durable=False, mode=0o777)
