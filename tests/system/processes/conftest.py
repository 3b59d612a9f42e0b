import pytest

from tests.system.processes.site import Site


@pytest.fixture(autouse=True)
def kept_bytecode(tmp_path_factory, monkeypatch):
    """These tests start over a hundred processes, which should not each compile the package."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.getbasetemp() / "bytecode"))


@pytest.fixture
def site(store_url, tmp_path):
    with Site(store_url, tmp_path) as site:
        yield site


@pytest.fixture
def sqlite_site(tmp_path):
    with Site(tmp_path / "jobs.db", tmp_path) as site:
        yield site


@pytest.fixture
def postgres_site(postgres_url, tmp_path):
    with Site(postgres_url, tmp_path) as site:
        yield site
