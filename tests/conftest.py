import os

import pytest
from hypothesis import HealthCheck, settings

from relay.supervisor.store import secrets
from tests.github import github as github
from tests.scripted import Scripted
from tests.support import Project, clean_environment

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _isolated(tmp_path_factory, monkeypatch):
    """No test sees the user's home, keys, git settings or coding CLIs."""
    monkeypatch.setattr(secrets, "_learnt", set())
    env = clean_environment(tmp_path_factory.mktemp("home"))
    for name in os.environ.keys() - env.keys():
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    for name, value in env.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def project(tmp_path):
    """A git repository with one commit, and nothing of Relay's yet."""
    made = Project(tmp_path / "project")
    yield made
    made.end_started()


@pytest.fixture
def scripted(tmp_path):
    """A project with a scripted agent."""
    made = Scripted(tmp_path)
    yield made
    made.end_started()
