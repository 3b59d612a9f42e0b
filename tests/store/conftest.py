from contextlib import closing

import pytest

from tests.store.support import open_store


@pytest.fixture
def store(store_url):
    with closing(open_store(store_url)) as opened:
        yield opened


@pytest.fixture
def postgres_store(postgres_url):
    with closing(open_store(postgres_url)) as opened:
        yield opened
