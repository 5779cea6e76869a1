import pytest

from tests.confined import confined


@pytest.fixture
def box(project):
    with confined(project) as made:
        yield made
