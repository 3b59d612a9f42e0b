"""Programs that fork while their scheduler runs: `python -m ... SCENE STORE`.

They get a process of their own, because a child of the test runner would go on to run tests.
"""

import asyncio
import faulthandler
import multiprocessing
import os
import signal
import sys
import threading
import time
from datetime import UTC, datetime
from functools import partial

from tests.waiting import eventually
from whenabouts import Scheduler

TIMEOUT = 60
FORK = multiprocessing.get_context("fork")


def prove_running(scheduler, name):
    """Only this process can run a closure, so the run is its own."""
    ran, reports = [], []

    async def note():
        ran.append(os.getpid())

    scheduler.on_report(reports.append)
    scheduler.add(name, once=datetime.now(UTC), call=note)
    eventually(lambda: any(r.job == name and r.outcome == "succeeded" for r in reports))
    assert ran == [os.getpid()]


def run_own_job(scheduler):
    with scheduler:
        prove_running(scheduler, f"child-{os.getpid()}")


def start_child(work):
    def watched():
        signal.alarm(TIMEOUT)  # A child that hangs dies, and so fails its parent.
        work()

    child = FORK.Process(target=watched)
    child.start()
    return child


def in_multiprocessing(work):
    child = start_child(work)
    child.join()
    assert child.exitcode == 0


def in_plain_fork(work):
    if not (pid := os.fork()):
        signal.alarm(TIMEOUT)
        work()
        sys.exit()  # A whole exit, with finalisers, which multiprocessing leaves out.
    assert os.waitpid(pid, 0)[1] == 0


def children_come_and_go(scheduler):
    release = threading.Event()
    scheduler.start()
    scheduler.add("long", once=datetime.now(UTC), call=lambda: release.wait() and None)
    prove_running(scheduler, "before")
    eventually(lambda: scheduler.get("long").running)
    for fork in (in_multiprocessing, in_plain_fork):
        for work in (lambda: None, scheduler.close, partial(run_own_job, scheduler)):
            fork(work)
    prove_running(scheduler, "after")
    release.set()
    scheduler.close()
    assert [record.outcome for record in scheduler.history("long")] == ["succeeded"]


def parent_is_busy(scheduler):
    done, added = threading.Event(), []

    def keep_writing():
        while not done.wait(0.001):
            name = f"parent-{len(added)}"
            scheduler.job(name, every="1d")(lambda: None)
            added.append(name)

    def add_one(name):
        scheduler.add(name, every="1d", command="true")
        scheduler.close()

    with scheduler:
        writer = threading.Thread(target=keep_writing, daemon=True)
        writer.start()
        for number in range(10):
            eventually(lambda number=number: len(added) > number)
            in_multiprocessing(partial(add_one, f"child-{number}"))
        assert writer.is_alive()
        done.set()
        writer.join()
        prove_running(scheduler, "after")
    assert {job.name for job in scheduler.jobs(search="parent-")} == set(added)
    assert len(scheduler.jobs(search="child-")) == 10


def parent_has_a_loop(scheduler):
    async def host():
        async with scheduler:
            in_multiprocessing(partial(run_own_job, scheduler))
            await asyncio.to_thread(prove_running, scheduler, "after")

    asyncio.run(host())


def job_forks(scheduler):
    def finish_a_run_on_leaving():
        began = threading.Event()
        with scheduler:
            scheduler.add(
                "own", once=datetime.now(UTC), call=lambda: began.set() or time.sleep(0.2)
            )
            assert began.wait(TIMEOUT)
        assert [record.outcome for record in scheduler.history("own")] == ["succeeded"]

    def job():
        in_multiprocessing(finish_a_run_on_leaving)
        ready = FORK.Event()
        child = start_child(lambda: ready.set() or time.sleep(2 * TIMEOUT))
        assert ready.wait(TIMEOUT)
        child.terminate()
        child.join()
        assert child.exitcode == -signal.SIGTERM

    scheduler.add("forks", once=datetime.now(UTC), call=job)
    scheduler.on_report(lambda record: record.job == "forks" and scheduler.stop())
    scheduler.run()
    (record,) = scheduler.history("forks")
    assert record.outcome == "succeeded", record.output


if __name__ == "__main__":
    scene, store = sys.argv[1:]
    faulthandler.register(signal.SIGALRM, chain=True)
    signal.alarm(2 * TIMEOUT)
    globals()[scene](Scheduler(store, timezone="UTC"))
