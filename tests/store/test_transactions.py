"""Locking, waking and forking work alike on both stores."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from msgspec.structs import replace

from tests.store.support import add, job, open_store, stored_names
from whenabouts import StoreError


def test_a_reader_keeps_its_snapshot_and_waits_for_no_writer(store):
    add(store, job("a"))
    with store.read() as reader:
        before = reader.jobs.named(["a"])
        with store.write() as writer:
            writer.jobs.delete([1])
            assert stored_names(store) == ["a"]
        assert reader.jobs.named(["a"]) == before
    assert stored_names(store) == []


def test_writers_that_lock_a_row_lose_no_update(store):
    add(store, job("a", state="0"))

    def count(_):
        with store.write() as transaction:
            (row,) = transaction.jobs.named(["a"], lock=True)
            transaction.jobs.save_whole([replace(row, state=str(int(row.state) + 1))])
        return int(row.state)

    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(count, range(40))) == list(range(40))


def test_a_refused_statement_is_a_store_error_that_quotes_no_row(store):
    with pytest.raises(StoreError) as refusal:
        add(store, job("a"), job("b", state=None, seed="hush"))
    assert "hush" not in str(refusal.value)
    assert stored_names(store) == []


def test_a_waking_write_reaches_a_listener_once_it_can_be_read(store, store_url):
    assert stored_names(store) == []
    listening, seen = threading.Event(), threading.Event()
    with closing(open_store(store_url)) as other:
        stop = other.listen(lambda: (seen if stored_names(other) else listening).set())
        with store.write(wake=True):
            pass
        assert listening.wait(60)
        with store.write(wake=True) as transaction:
            transaction.jobs.insert([job("a")])
        assert seen.wait(60)
        stop()


def in_children(work, count):
    context = multiprocessing.get_context("fork")
    together = context.Barrier(count)
    children = [
        context.Process(target=lambda n=n: (together.wait(), work(n))) for n in range(count)
    ]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0] * count


def test_four_processes_make_one_store(store):
    def work(number):
        with store.write() as transaction:
            transaction.jobs.insert([job(str(number), seed=transaction.secret().hex())])

    in_children(work, 4)
    with store.read() as transaction:
        seeds = [row.seed for row in transaction.jobs.page(None, None, 0, 0)]
        assert seeds == [transaction.secret().hex()] * 4


def test_forked_children_leave_the_parents_connection_alone(store):
    add(store, job("parent"))
    in_children(lambda n: ([add(store, job(f"{n}-{i}")) for i in range(20)], store.close()), 3)
    assert len(stored_names(store)) == 61


def test_a_store_that_may_not_be_created_is_missing(store_url):
    store = open_store(store_url, create=False)
    with pytest.raises(StoreError, match="there is no store at"):
        stored_names(store)
    assert not store.exists()
