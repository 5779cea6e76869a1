"""Fixtures for the real CLIs. Start the tests with `tests/harnesses/run .venv/bin/pytest tests/harnesses`.

model    the scripted model (model.py; its steps are in script.py)
use_cli  use_cli("claude") puts that CLI on PATH and points it at `model`, through os.environ and the test's HOME
cli      each coding CLI in turn, already in use
project  a git repository, from tests/conftest.py; `project.relay(...)` inherits os.environ

    def test_it(project, model, use_cli):
        project.configure(harness=use_cli("claude").harness())
        model.play([Shell("echo 1 > score.txt && relay round submit --summary lower")])
        project.relay("run", "--once")
"""

import pytest

from tests.harnesses import clis
from tests.harnesses.model import Model
from tests.support import CODING_CLIS


@pytest.fixture
def model():
    server = Model()
    yield server
    server.close()
    assert not server.errors, server.errors[0]


@pytest.fixture
def use_cli(model, monkeypatch, _isolated):
    if not clis.INSTALLED:
        pytest.fail("Start these tests with `make test-harnesses`, or through tests/harnesses/run.", pytrace=False)
    return lambda name: clis.set_up(name, model.url, monkeypatch)


@pytest.fixture(params=CODING_CLIS)
def cli(request, use_cli):
    return use_cli(request.param)
