import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.store.support import open_store
from whenabouts import ScheduleError, Scheduler, StoreError
from whenabouts.progress import REPORTER
from whenabouts.store.schema import TABLES, integer_columns
from whenabouts.testing import FakeScheduler

NOW = "2027-03-01T00:00Z"
KILLED_PART_WAY = """
import os, sys
from whenabouts import Scheduler
from whenabouts.progress import REPORTER
class Killer:
    def advance(self, *_): os.kill(os.getpid(), 9)
REPORTER.set(Killer())
Scheduler(sys.argv[1]).copy_to(sys.argv[2])
"""


@pytest.fixture(params=["to_sqlite", "to_postgres"])
def target(request, tmp_path):
    if request.param == "to_sqlite":
        yield str(tmp_path / "copy.db")
        return
    cluster = request.getfixturevalue("cluster")
    url = cluster.new_database()
    yield url
    cluster.drop_database(url)


@pytest.fixture
def source(store_url):
    with closing(FakeScheduler(store_url, now=NOW, timezone="UTC")) as scheduler:
        scheduler.add('Отчёт "a\\b"', daily="09:00..17:00", call="os:getpid", max_runs=9)
        scheduler.add_many(
            {"name": f"j{n}", "every": "9d", "call": "os:getpid"} for n in range(600)
        )
        scheduler.add_absence("2027-03-05")
        scheduler.advance("3d")
        scheduler.stop()
        yield scheduler


def contents(location):
    with closing(open_store(location)) as store, store.read() as transaction:
        rows = {table: transaction.sql.rows(f"SELECT * FROM {table}") for table in TABLES}
    rows["whenabouts_settings"] = [r for r in rows["whenabouts_settings"] if r[0] != "format"]
    return {table: sorted(map(tuple, found), key=repr) for table, found in rows.items()}


def test_the_list_of_tables_is_the_whole_schema(tmp_path):
    contents(str(tmp_path / "s.db"))
    with closing(sqlite3.connect(tmp_path / "s.db")) as connection:
        query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'when%'"
        assert sorted(name for (name,) in connection.execute(query)) == sorted(TABLES)


def test_every_table_arrives_whole(source, store_url, target):
    empty = [table for table, rows in contents(store_url).items() if not rows]
    with closing(open_store(store_url)) as store, store.write() as transaction:
        for table in empty:
            columns = transaction.sql.columns_of(table)
            row = [7 if column in integer_columns(table) else column for column in columns]
            transaction.sql.run(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
    source.copy_to(target)
    assert all(contents(target).values())
    assert contents(target) == contents(store_url)


def test_the_copy_goes_on_with_the_same_draws_keys_and_counts(source, target):
    source.copy_to(target)
    with closing(FakeScheduler(target, now=source.now, timezone="UTC")) as copy:
        for scheduler in (source, copy):
            scheduler.add("new", every="99d", call="os:getpid")
            scheduler.add_absence("2027-03-07")
            scheduler.advance("5d")
        assert len(copy.history()) == 8
        assert copy.history() == source.history()
        assert copy.absences() == source.absences()
        assert copy.get('Отчёт "a\\b"').run_count == 6


def test_a_target_that_is_not_empty_is_left_as_it_was(source, target):
    with closing(Scheduler(target)) as other:
        other.add_absence("2027-01-01")
    before = contents(target)
    with pytest.raises(StoreError, match="is not empty"):
        source.copy_to(target)
    assert contents(target) == before


def test_a_store_is_not_copied_into_itself_or_into_memory(source, store_url):
    with pytest.raises(StoreError, match="is not empty"):
        source.copy_to(store_url)
    with pytest.raises(ScheduleError, match="lost at once"):
        source.copy_to(":memory:")


def test_a_missing_source_makes_no_target(tmp_path):
    with pytest.raises(StoreError, match="there is no store"):
        Scheduler(tmp_path / "none.db", create=False).copy_to(tmp_path / "copy.db")
    assert not (tmp_path / "copy.db").exists()


def test_writes_during_the_copy_are_not_in_it(source, store_url, target):
    reports = []

    class Writer:
        def advance(self, step, done, total):
            reports.append((done, total))
            source.remove("j599")
            source.add_absence("2027-04-01")

        def clear(self):
            pass

    before, token = contents(store_url), REPORTER.set(Writer())
    try:
        source.copy_to(target)
    finally:
        REPORTER.reset(token)
    assert [done for done, _ in reports] == [500]
    assert contents(target) == before != contents(store_url)


def test_a_killed_copy_is_refused_until_it_is_made_again(source, store_url, target, tmp_path):
    killed = subprocess.run([sys.executable, "-c", KILLED_PART_WAY, store_url, target])
    assert killed.returncode == -signal.SIGKILL
    assert not any(contents(target).values())
    with closing(Scheduler(target)) as unfinished:
        for use in (
            unfinished.jobs,
            unfinished.history,
            lambda: unfinished.run(until_idle=True),
            lambda: unfinished.add("a", every="1h", command="true"),
            lambda: unfinished.copy_to(tmp_path / "third.db"),
        ):
            with pytest.raises(StoreError, match="has not finished"):
                use()
    source.copy_to(target)
    assert contents(target) == contents(store_url)
