import subprocess

import pytest

from relay.supervisor.store.clone import Clone
from relay.supervisor.store.git import Git


@pytest.fixture
def clone_of(tmp_path):
    """Makes a clone of a project at its HEAD, or brings the same one there again."""

    def make(project, *carry):
        clone = Clone(Git.discover(project.root), tmp_path / "clone", carry)
        clone.clean(project.git("rev-parse", "HEAD"))
        return clone

    return make


@pytest.fixture
def sh():
    def run(folder, command):
        done = subprocess.run(["sh", "-ec", command], cwd=folder, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
