import shutil
import sqlite3
from contextlib import closing

import pytest

from whenabouts import ScheduleError, Scheduler, StoreError
from whenabouts.store import schema


@pytest.fixture
def path(tmp_path):
    return tmp_path / "jobs.db"


def store_a_job(location):
    with closing(Scheduler(location)) as scheduler:
        return scheduler.add("tidy", daily="09:00..17:00", command="true")


def run_sql(path, sql):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(sql).fetchall()


def test_the_constructor_and_the_decorator_open_nothing(tmp_path, path):
    Scheduler(path).job(every="1h")(lambda: None)
    assert list(tmp_path.iterdir()) == []


def test_a_store_is_private_logged_ahead_and_fully_synced(path):
    with closing(Scheduler(path)) as scheduler:
        scheduler.add("tidy", every="1h", command="true")
        with scheduler._context.handle.store.read() as transaction:
            assert transaction.sql.rows("PRAGMA journal_mode") == [("wal",)]
            assert transaction.sql.rows("PRAGMA synchronous") == [(2,)]
        files = [file for file in path.parent.iterdir() if file.is_file()]
        assert {file.name: file.stat().st_mode & 0o777 for file in files} == {
            "jobs.db": 0o600,
            "jobs.db-wal": 0o600,
            "jobs.db-shm": 0o600,
        }


@pytest.mark.parametrize("kind", ["text", "database"])
def test_a_file_that_is_not_ours_is_refused_and_left_alone(path, kind):
    if kind == "text":
        path.write_text("a shopping list\n" * 100)
    else:
        run_sql(path, "CREATE TABLE customers (name TEXT)")
    before = path.read_bytes()
    with pytest.raises(StoreError, match="not a Whenabouts store"):
        store_a_job(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_newer_format_is_refused(path):
    store_a_job(path)
    run_sql(path, "PRAGMA user_version = 99")
    with pytest.raises(StoreError, match=r"format 99.*upgrade"):
        Scheduler(path).jobs()


def test_a_later_version_migrates_the_store_and_keeps_its_draws(path, monkeypatch):
    job = store_a_job(path)
    later = [*schema.MIGRATIONS, "ALTER TABLE whenabouts_jobs ADD COLUMN colour {text}"]
    monkeypatch.setattr(schema, "MIGRATIONS", later)
    assert Scheduler(path).get("tidy").next_run == job.next_run
    assert run_sql(path, "PRAGMA user_version") == [(len(later),)]
    assert run_sql(path, "SELECT colour FROM whenabouts_jobs") == [(None,)]


def test_a_migration_that_fails_changes_nothing(path, monkeypatch):
    store_a_job(path)
    current = schema.current_format()
    broken = "DELETE FROM whenabouts_jobs; ALTER TABLE missing ADD COLUMN colour {text}"
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, broken])
    with pytest.raises(StoreError):
        Scheduler(path).jobs()
    assert run_sql(path, "PRAGMA user_version") == [(current,)]
    assert run_sql(path, "SELECT name FROM whenabouts_jobs") == [("tidy",)]


def test_a_reader_makes_no_store_and_names_the_path(path):
    with pytest.raises(StoreError, match=str(path)):
        Scheduler(path, create=False).jobs()
    assert not path.exists()


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(StoreError, match=r"folder.*does not exist"):
        store_a_job(tmp_path / "nowhere" / "jobs.db")


@pytest.mark.parametrize("name", ["what?.db", "50% #1.db", "задания.db"])
def test_any_file_name_is_taken_as_it_is(tmp_path, name):
    store_a_job(f"sqlite:///{tmp_path / name}")
    assert [job.name for job in Scheduler(tmp_path / name, create=False).jobs()] == ["tidy"]


def test_an_unknown_url_is_refused_without_showing_its_password():
    with pytest.raises(ScheduleError, match="mysql://") as refusal:
        Scheduler("mysql://app:hunter2@db/jobs")
    assert "hunter2" not in str(refusal.value)


def test_nothing_is_written_to_a_store_that_was_deleted(tmp_path):
    scheduler = Scheduler(tmp_path / "jobs.db")
    scheduler.add("before", every="1h", command="true")
    for path in tmp_path.glob("jobs.db*"):
        path.unlink() if path.is_file() else shutil.rmtree(path)
    with pytest.raises(StoreError, match="deleted or replaced"):
        scheduler.pause("before")
    scheduler.close()
    assert scheduler.add("after", every="1h", command="true").status == "active"
    scheduler.close()
