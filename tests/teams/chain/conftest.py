import shutil

import pytest

from tests.support import FIXTURES
from tests.teams.chain.support import Chain


@pytest.fixture
def chain(project):
    made = Chain(project.root / ".relay")
    made("init")
    return made


@pytest.fixture
def original(tmp_path):
    """A folder that the Relay Method's own tool wrote."""
    return Chain(shutil.copytree(FIXTURES / "chain/original", tmp_path / ".relay"))
