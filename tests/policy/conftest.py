import pytest

from tests.policy.support import fake


@pytest.fixture
def s():
    with fake() as scheduler:
        yield scheduler
