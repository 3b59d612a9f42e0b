import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from whenabouts.actions.runner import Runner


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TMPDIR", str(tmp_path))


@pytest.fixture
def runner():
    runner = Runner()
    yield runner
    runner.close()


@pytest.fixture
def worker():
    pool = ThreadPoolExecutor()
    yield pool
    pool.shutdown(wait=False)
