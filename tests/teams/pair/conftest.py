import shutil

import pytest

from tests.support import FIXTURES
from tests.teams.pair.support import Pair


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def pair(tmp_path):
    """In a folder that is no git repository."""
    (tmp_path / "work").mkdir()
    return Pair(tmp_path / "work")


@pytest.fixture
def inherited(pair):
    """With the files that orchestrator-relay left after one approved task."""
    shutil.copytree(FIXTURES / "pair/orchestrator-relay-2.0.10", pair.path)
    return pair
