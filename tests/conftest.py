import importlib.util
import os
import signal

import pytest

from tests import postgres


def pytest_configure():
    # A script that starts pytest with `&` makes it ignore Ctrl-C. The processes that the tests
    # start would inherit that, and the tests that interrupt them would hang.
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def cluster():
    """Shared by the tests of one process. A test that stops a server makes its own `Cluster`."""
    missing = None
    if postgres.binaries() is None:
        missing = postgres.HOW_TO_GET
    elif importlib.util.find_spec("psycopg") is None:
        missing = "psycopg is not installed. Run: pip install '.[postgres]'"
    if missing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(missing)
    with postgres.Cluster() as running:
        yield running


@pytest.fixture
def postgres_url(cluster):
    url = cluster.new_database()
    yield url
    cluster.drop_database(url)


@pytest.fixture(params=["sqlite", "postgres"])
def store_url(request, tmp_path):
    """The location of a fresh store of each kind."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return str(tmp_path / "store.db")
