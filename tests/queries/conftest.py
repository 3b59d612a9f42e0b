from contextlib import closing

import pytest

from tests.cli.conftest import cli, folder, start  # noqa: F401
from whenabouts.testing import FakeScheduler


@pytest.fixture
def fake():
    """Midnight on Monday 4 January 2027."""
    with closing(FakeScheduler(now="2027-01-04T00:00", timezone="UTC", seed="s")) as scheduler:
        yield scheduler
