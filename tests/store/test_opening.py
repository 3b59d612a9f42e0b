import sqlite3
from contextlib import closing

import pytest

from tests.store.test_sqlite_file import run_sql, store_a_job
from whenabouts import ScheduleError, Scheduler, StoreError
from whenabouts.cli import main
from whenabouts.store.sqlite import file

NOT_PATHS = [
    ("host=127.0.0.1 app", "postgresql://USER"),
    ("dbname = 'app", "postgresql://USER"),
    ("connect_timeout=3 user=app", "postgresql://USER"),
    ("Server=127.0.0.1;Database=app", "postgresql://USER"),
    ("sqlite:///x.db?timeout=20", "only its path"),
    ("x.db?mode=ro", "only its path"),
    ("file:x.db", "only its path"),
    ("sqlite:x.db", "only its path"),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def names_in(location):
    with closing(Scheduler(location, create=False)) as scheduler:
        return [job.name for job in scheduler.jobs()]


@pytest.mark.parametrize(("location", "advice"), NOT_PATHS)
def test_connection_settings_never_become_a_file_name(tmp_path, capsys, location, advice):
    with pytest.raises(ScheduleError, match=advice):
        store_a_job(location)
    job = '[jobs.a]\nevery = "1h"\ncommand = "true"\n'
    for top, flags in [("", ["--store", location]), (f'store = "{location}"\n', [])]:
        (tmp_path / "whenabouts.toml").write_text(top + job)
        assert main(["apply", *flags]) != 0
        assert advice in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["whenabouts.toml"]


def test_a_store_that_has_such_a_name_or_folder_opens(tmp_path):
    (tmp_path / "user=ann").mkdir()
    store_a_job(tmp_path / "user=ann" / "jobs.db")
    (tmp_path / "user=ann" / "jobs.db").rename("x.db?timeout=20")
    assert names_in("sqlite:///x.db?timeout=20") == ["tidy"]


@pytest.mark.parametrize("location", ["jobs.db", ":memory:"])
def test_an_old_sqlite_is_refused_before_a_file_is_made(tmp_path, monkeypatch, location):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 29, 0))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.29.0")
    with pytest.raises(StoreError, match=r"SQLite 3\.29\.0.*3\.30 or later"):
        store_a_job(location)
    assert list(tmp_path.iterdir()) == []
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 30, 0))
    assert store_a_job(location).name == "tidy"


def test_an_old_postgres_is_refused(postgres_url, monkeypatch):
    monkeypatch.setattr("psycopg.ConnectionInfo.server_version", 110022)
    with pytest.raises(StoreError, match="PostgreSQL 11, and needs 12"):
        store_a_job(postgres_url)
    monkeypatch.setattr("psycopg.ConnectionInfo.server_version", 120000)
    assert store_a_job(postgres_url).name == "tidy"


def test_an_old_libpq_is_refused(postgres_url, monkeypatch):
    monkeypatch.setattr("psycopg.pq.version", lambda: 130023)
    with pytest.raises(StoreError, match=r"needs libpq 14 .* libpq 13; .*psycopg\[binary\]"):
        store_a_job(postgres_url)
    monkeypatch.setattr("psycopg.pq.version", lambda: 140000)
    assert store_a_job(postgres_url).name == "tidy"


@pytest.fixture
def backup():
    store_a_job("jobs.db")
    run_sql("jobs.db", "VACUUM INTO 'backup.db'")
    assert run_sql("backup.db", "PRAGMA journal_mode") == [("delete",)]
    return "backup.db"


def test_a_backup_returns_to_wal_on_opening(backup):
    assert names_in(backup) == ["tidy"]
    assert run_sql(backup, "PRAGMA journal_mode") == [("wal",)]


def test_a_backup_that_cannot_be_written_is_still_read(backup, monkeypatch):
    # File modes do not stop root, so the connection is made read-only instead.
    connect = file.open_connection
    monkeypatch.setattr(file, "open_connection", lambda uri: connect(uri.replace("=rw", "=ro")))
    assert names_in(backup) == ["tidy"]
