"""Statements that are sent without waiting for their answers."""

from collections import Counter
from contextlib import closing, suppress

import psycopg
import pytest

from tests.postgres import execute
from tests.proxy import Proxy
from tests.store.support import (
    DEFAULT,
    add,
    await_a_lock_wait,
    entry,
    job,
    names,
    open_store,
    stored_names,
)
from whenabouts import StoreError
from whenabouts.store.postgres.connection import Backend
from whenabouts.testing import FakeScheduler


@pytest.fixture
def store(postgres_store):
    return postgres_store


def backend(store):
    with store.read() as transaction:
        return transaction.sql.value("SELECT pg_backend_pid()")


def test_a_large_write_reaches_the_server_and_is_not_waited_for(store, postgres_url):
    (row,) = add(store, job("a"))
    with store.write() as writer, store.write() as holder:
        holder.jobs.named(["a"], lock=True)
        writer.jobs.save_whole([job("a", id=row.id, state="later" * 1_000)])
        await_a_lock_wait(postgres_url)
    assert execute(postgres_url, "SELECT state FROM whenabouts_jobs") == [("later" * 1_000,)]


def test_a_write_that_was_not_waited_for_fails_the_commit_with_its_own_error(store):
    before = backend(store)
    with pytest.raises(StoreError, match="not-null"), store.write() as transaction:
        transaction.jobs.insert([job("a")])
        transaction.history.add([entry(None, 1)])
        transaction.history.add([entry("a", 1)])
    assert stored_names(store) == []
    assert backend(store) == before


def test_an_error_that_was_swallowed_still_fails_the_commit(store):
    with pytest.raises(StoreError, match="division by zero"), store.write() as transaction:
        transaction.jobs.insert([job("a")])
        with suppress(psycopg.Error):
            transaction.sql.rows("SELECT 1 / 0")
    assert stored_names(store) == []


def test_a_statement_first_sent_after_an_error_works_in_the_next_transaction(store):
    with pytest.raises(StoreError), store.write() as transaction:
        transaction.sql.send("SELECT 1 / 0")
        transaction.sql.rows("SELECT 42")
    with store.write() as transaction:
        assert transaction.sql.value("SELECT 42") == 42


def test_writes_under_way_are_rolled_back_when_the_caller_fails(store):
    with pytest.raises(KeyError), store.write() as transaction:
        transaction.history.add([entry("a", at) for at in range(2_000)])
        raise KeyError
    with store.read() as transaction:
        assert transaction.history.newest(None) == []


def test_a_tick_that_falls_silent_after_a_write_loses_its_locks(store):
    (row,) = add(store, job("a"))
    with pytest.raises(StoreError, match=r"fell silent|was lost"), store.write() as silent:
        silent.jobs.lock_revisions([row.id])
        silent.processes.lock_lease("p", 200_000)
        silent.jobs.save_whole([job("a", id=row.id, state="lost" * 50_000)])
        with store.write() as other:
            found = other.jobs.named(["a"], lock=True)
    assert found == [row]


def test_a_connection_that_is_cut_between_writes_saves_none_and_gives_the_cause(
    cluster, postgres_url
):
    with Proxy(cluster.port) as proxy, closing(open_store(proxy.url(postgres_url))) as store:
        cause = "was lost: .*(server closed the connection|could not (send|receive) data)"
        with pytest.raises(StoreError, match=cause), store.write() as transaction:
            for number in range(100):
                transaction.history.add([entry("a", number, output="x" * 5_000)])
                if number == 2:
                    proxy.disconnect()
        with store.read() as transaction:
            assert transaction.history.newest(None) == []


def test_a_rollback_keeps_the_prepared_statements_of_a_connection_that_ended_lost_ones(
    postgres_url,
):
    with closing(open_store(postgres_url)) as store:
        store._lost = {Backend(0, started_at): 0.0 for started_at in range(10)}
        before = backend(store)
        with pytest.raises(KeyError), store.write():
            raise KeyError
        assert backend(store) == before


def test_a_large_answer_and_a_large_write_do_not_wait_for_each_other(store):
    with store.write() as transaction:
        transaction.sql.send("SELECT repeat('x', 1000) FROM generate_series(1, 20000)")
        transaction.history.add([entry("a", at, output="x" * 10**6) for at in range(20)])
        assert transaction.history.count(None, False, None, 0) == 20


@pytest.mark.parametrize("statistics", ["none", "of no rows", "of two rows"])
def test_plans_that_are_kept_from_a_small_table_read_little_of_a_large_one(
    store, postgres_url, statistics
):
    def rows_read():
        counted = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables "
        counted += "WHERE relname = 'whenabouts_jobs'"
        with store.write() as transaction:
            jobs, before = transaction.jobs, transaction.sql.value(counted)
            rows = jobs.named(["a", "b"], lock=True)
            jobs.lock_revisions([row.id for row in rows])
            jobs.save_whole(rows)
            jobs.save_whole(rows[:1])
            jobs.lock_due(DEFAULT, 99, 2)
            jobs.next_wake(DEFAULT)
            transaction.chains.with_children(["a", "parent"])
            return transaction.sql.value(counted) - before

    assert stored_names(store) == []
    execute(postgres_url, "ALTER TABLE whenabouts_jobs SET (autovacuum_enabled = false)")
    if statistics == "of no rows":
        execute(postgres_url, "VACUUM ANALYZE whenabouts_jobs")
    add(store, job("a"), job("b"))
    if statistics == "of two rows":
        execute(postgres_url, "VACUUM ANALYZE whenabouts_jobs")
    for _ in range(10):
        rows_read()
    add(store, *(job(f"job-{number}", parent="parent") for number in range(5_000)))
    assert rows_read() < 50


def test_a_connection_keeps_only_so_many_statements_prepared(store):
    with store.write() as transaction:
        for _ in range(2):
            assert [transaction.sql.value(f"SELECT {n}") for n in range(300)] == list(range(300))
        assert transaction.sql.value("SELECT count(*) FROM pg_prepared_statements") == 200


def test_rows_that_are_all_alike_are_each_written(store):
    with store.write() as transaction:
        transaction.history.add([entry("a", 1)] * 3)
        assert transaction.history.newest("a") == [entry("a", 1)] * 3


class Markup(str):
    pass


@pytest.mark.parametrize(
    "text",
    ["null", "", "{a,b}", '"\\', "\\n", "\n\t\r\b\f", "\x1b[0m", "я\u2028😀\x7f", Markup("b")],
)
def test_a_text_in_a_batch_comes_back_as_it_was(store, text):
    rows = add(store, job("a", source=text), job("b", source=None))
    assert (names(rows), [row.source for row in rows]) == (["a", "b"], [text, None])


def test_a_tick_that_writes_in_parts_runs_each_slot_once(postgres_url):
    jobs = [f"job-{number}" for number in range(600)]
    fake = FakeScheduler(postgres_url, now="2027-01-04T00:00:00Z", timezone="UTC", workers=1000)
    with closing(fake):
        fake.add_many({"name": name, "every": "1h", "call": "os:getpid"} for name in jobs)
        fake.advance("150m")
        ran = Counter((record.job, record.outcome) for record in fake.history(limit=0))
    assert ran == {(name, "succeeded"): 2 for name in jobs}
