from contextlib import closing

import pytest

from whenabouts import Scheduler
from whenabouts.cli import main
from whenabouts.postgres_urls import as_postgres_url

SPELLINGS = [
    "postgresql+psycopg://postgres@127.0.0.1:{port}/{name}",
    "postgresql+psycopg2://postgres@127.0.0.1:{port}/{name}?sslmode=disable",
    "postgresql+asyncpg://postgres@127.0.0.1:{port}/{name}?ssl=disable"
    "&prepared_statement_cache_size=0",
    "host=127.0.0.1 port={port} dbname={name} user=postgres",
    " user = postgres password='a@b://c d' dbname='{name}' host=127.0.0.1 port={port} ",
]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_names_the_same_store(spelling, cluster, postgres_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    location = spelling.format(port=cluster.port, name=postgres_url.rpartition("/")[2])
    (tmp_path / "whenabouts.toml").write_text(
        f'store = "{location}"\n[jobs.a]\nevery = "1h"\ncommand = "true"\n'
    )
    assert main(["apply"]) == 0
    assert main(["pause", "a", "--store", location]) == 0
    for store in (location, postgres_url):
        with closing(Scheduler(store)) as scheduler:
            assert scheduler.get("a").status == "paused"
    assert [path.name for path in tmp_path.iterdir()] == ["whenabouts.toml"]


@pytest.mark.parametrize(
    "settings",
    [
        r"host=/run/postgresql dbname=a\ b password='it\'s \\ 100% &=?#ж'",
        "host=a,b port=1,2 options='-c search_path=jobs' user=''",
        "dbname = app",
        "host=a host=b password=a'b",
    ],
)
def test_settings_are_read_as_libpq_reads_them(settings):
    read = pytest.importorskip("psycopg.conninfo").conninfo_to_dict
    assert as_postgres_url(settings).startswith("postgresql://")
    assert read(as_postgres_url(settings)) == read(settings)


@pytest.mark.parametrize("location", ["jobs.db", "user=ann/jobs.db", "host=a b", "dbname=file"])
def test_other_locations_and_existing_files_are_left_alone(location, tmp_path):
    (tmp_path / "dbname=file").touch()
    assert as_postgres_url(location, str(tmp_path)) == location


@pytest.mark.parametrize(
    "location",
    ["host=localhost password='a hunter2'", "postgresql+asyncpg://app:hunter2@localhost/app"],
)
def test_a_service_unit_gets_no_password(location, tmp_path, monkeypatch, capsys):
    pytest.importorskip("psycopg")
    monkeypatch.chdir(tmp_path)
    assert main(["service", "--store", location]) == 0
    out, err = capsys.readouterr()
    assert "postgresql://" in out
    assert "hunter2" not in out + err
    assert "PGPASSWORD" in err
