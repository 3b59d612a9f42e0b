from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.store.support import (
    DEFAULT,
    LEASE,
    add,
    await_a_lock_wait,
    job,
    names,
    process,
    stored_names,
)
from whenabouts import Scheduler, StoreError
from whenabouts.store.rows import Progress


@pytest.fixture
def store(postgres_store):
    return postgres_store


@pytest.fixture
def elsewhere():
    with ThreadPoolExecutor(1) as thread:
        yield thread.submit


def test_rows_that_another_transaction_holds_are_passed_over(store):
    add(store, job("a", wake_at=1), job("b", wake_at=2))
    with store.write() as one, store.write() as other:
        assert names(one.jobs.lock_due(DEFAULT, 9, 1)) == ["a"]
        assert names(other.jobs.lock_due(DEFAULT, 9, 9)) == ["b"]
        assert names(other.jobs.lock_available([1, 2])) == ["b"]


def test_a_long_wait_for_a_lock_is_reported(store, monkeypatch):
    monkeypatch.setattr("whenabouts.store.postgres.session.TIMEOUT", 0.05)
    add(store, job("a"))
    with store.write() as holder:
        holder.jobs.lock_revisions([1])
        with pytest.raises(StoreError, match="locked by another writer"), store.write() as waiter:
            waiter.jobs.named(["a"], lock=True)


@pytest.mark.parametrize("is_first_tick", [True, False])
def test_a_lease_and_the_clock_are_read_after_the_last_tick_has_ended(
    store, postgres_url, elsewhere, is_first_tick
):
    def look():
        with store.write() as transaction:
            return transaction.processes.lock_lease("p", LEASE).ticks, transaction.sql.now()

    if not is_first_tick:
        with store.write() as transaction:
            transaction.processes.add(process("p"))
    with store.write() as tick:
        if tick.processes.lock_lease("p", LEASE) is None:
            tick.processes.add(process("p"))
        tick.processes.renew(process("p"), 7)
        looking = elsewhere(look)
        await_a_lock_wait(postgres_url)
        with store.read() as transaction:
            still_held_at = transaction.sql.now()
    ticks, now = looking.result()
    assert ticks == 7
    assert now > still_held_at


def test_a_tick_that_falls_silent_loses_its_locks_and_its_work(store):
    add(store, job("a"))
    with pytest.raises(StoreError, match=r"fell silent|was lost"), store.write() as silent:
        silent.jobs.delete([1])
        silent.processes.lock_lease("p", 200_000)
        with store.write() as other:
            found = other.jobs.named(["a"], lock=True)
    assert names(found) == stored_names(store) == ["a"]


def test_the_limit_on_silence_ends_with_its_tick(store):
    with store.write() as tick:
        tick.processes.lock_lease("p", LEASE)
    with store.write() as later:
        assert later.sql.rows("SHOW idle_in_transaction_session_timeout") == [("10min",)]


def test_a_declaration_in_batches_does_not_deadlock_with_a_tick(
    store, postgres_url, elsewhere, monkeypatch
):
    monkeypatch.setattr("whenabouts.operations.declare._BATCH", 1)
    jobs = [{"name": name, "every": "1h", "call": "os:getpid"} for name in "ab"]
    with closing(Scheduler(postgres_url)) as scheduler:
        scheduler.add_many(jobs)
        with store.write() as tick:
            tick.jobs.lock_revisions([1])
            adding = elsewhere(scheduler.add_many, jobs[::-1])
            await_a_lock_wait(postgres_url)
            assert list(tick.jobs.lock_revisions([2])) == [2]
        assert names(adding.result()) == ["b", "a"]


def test_a_read_cannot_write(store):
    with pytest.raises(StoreError, match="read-only"), store.read() as transaction:
        transaction.jobs.insert([job("a")])


@pytest.mark.parametrize("analysed_when_empty", [False, True])
def test_a_ticks_statements_read_few_rows_of_a_table_without_statistics(store, analysed_when_empty):
    def work(jobs):
        due = jobs.lock_due(DEFAULT, 1 << 60, 10)
        jobs.lock_together(names(due), "file")
        jobs.named(names(due), lock=True)
        jobs.lock_revisions([row.id for row in due])
        jobs.save_progress([Progress(row.id, "active", None, 1 << 61, 2, "{}") for row in due])
        return jobs.next_wake(DEFAULT), jobs.claimed(), jobs.any_under_way(DEFAULT)

    rows_read = (
        "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class "
        "WHERE starts_with(relname, 'whenabouts_jobs')"
    )
    with store.write() as transaction:
        transaction.sql.run("ALTER TABLE whenabouts_jobs SET (autovacuum_enabled = off)")
        if analysed_when_empty:
            transaction.sql.run("ANALYZE whenabouts_jobs")
        for _ in range(12):  # Enough for a statement to be prepared, and its plan kept.
            work(transaction.jobs)
        transaction.jobs.insert([job(f"j{n}", wake_at=n) for n in range(20_000)])
    with store.write() as transaction:
        ((before,),) = transaction.sql.rows(rows_read)
        work(transaction.jobs)
        ((after,),) = transaction.sql.rows(rows_read)
    assert 10 <= after - before < 500
