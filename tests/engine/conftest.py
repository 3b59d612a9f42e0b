import pytest

from tests.engine.support import fake


@pytest.fixture
def s():
    with fake() as scheduler:
        yield scheduler
