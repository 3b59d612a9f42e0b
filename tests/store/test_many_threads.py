"""Many threads of one process at one store."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tests.waiting import eventually
from whenabouts import Scheduler
from whenabouts.store.pool import FairSemaphore


def test_more_threads_than_the_server_has_connections_all_get_through(store_url):
    start = threading.Barrier(200)

    def add(number):
        start.wait()
        scheduler.add(f"job-{number}", every="1h", command="true")

    with closing(Scheduler(store_url, timezone="UTC")) as scheduler:
        scheduler.add("first", every="1h", command="true")
        with ThreadPoolExecutor(200) as threads:
            list(threads.map(add, range(200)))
        assert len(scheduler.jobs()) == 201


def test_threads_pass_in_the_order_that_they_came():
    semaphore, order = FairSemaphore(1), []

    def enter(number):
        with semaphore.acquire(60) as admitted:
            order.append((number, admitted))

    with ThreadPoolExecutor(5) as threads, semaphore.acquire(60):
        for number in range(5):
            threads.submit(enter, number)
            eventually(lambda number=number: len(semaphore._waiting) > number)
    assert order == [(number, True) for number in range(5)]


def test_a_thread_that_gives_up_waiting_takes_no_place():
    semaphore = FairSemaphore(1)
    with semaphore.acquire(0) as first, semaphore.acquire(0) as second:
        assert (first, second) == (True, False)
    with semaphore.acquire(0) as first, semaphore.acquire(0) as second:
        assert (first, second) == (True, False)
