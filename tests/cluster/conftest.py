"""Start these tests with `make test-cluster`, or `tests/cluster/run .venv/bin/pytest tests/cluster`."""

import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.cluster.machines import Slurm, Sshd
from tests.harnesses.conftest import model, use_cli  # noqa: F401
from tests.scripted import Scripted
from tests.support import ORIGINAL_ENVIRONMENT, wait_for


@pytest.fixture(scope="session")
def scratch():
    if not ORIGINAL_ENVIRONMENT.get("RELAY_TEST_CLUSTER"):
        pytest.fail("Start these tests with `make test-cluster`, or through tests/cluster/run.", pytrace=False)
    with tempfile.TemporaryDirectory(prefix="relay-cluster-") as folder:
        Path(folder, "near").mkdir()
        yield Path(folder)


@pytest.fixture(scope="session")
def _slurm(scratch):
    with closing(Slurm(scratch / "slurm", scratch / "near")) as cluster:
        cluster.revive()
        yield cluster


@pytest.fixture
def slurm(_slurm, monkeypatch):
    """Every test that uses it also shows that its run leaves no job and no process behind."""
    _slurm.revive()
    monkeypatch.setenv("SLURM_CONF", str(_slurm.settings))
    yield _slurm
    try:
        wait_for(lambda: not _slurm.jobs() and not _slurm.left_running(), "the cluster to be empty", timeout=45)
    finally:
        _slurm.ask("scancel", "--user=root")


@pytest.fixture
def sshd(scratch, tmp_path):
    with closing(Sshd(tmp_path / "sshd", scratch / "near")) as server:
        server.revive()
        yield server
        wait_for(lambda: not server.left_running(), "the far side to be empty", timeout=45)


@pytest.fixture
def scripted(scratch, tmp_path):
    """Its repository is out of the far side's sight. The agent's folder is not, so that a test can look on."""
    made = Scripted(Path(tempfile.mkdtemp(dir=scratch / "near")))
    made.agent = made.agent.rename(tmp_path / "agent")
    yield made
    made.end_started()
