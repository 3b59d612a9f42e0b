"""Jobs that sleep, hang or block, and what the scheduler does and says meanwhile."""

import asyncio
import ctypes
import threading
from contextlib import closing
from datetime import UTC, datetime

import pytest

from tests.alerts.conftest import receiver  # noqa: F401
from tests.waiting import eventually
from whenabouts import Run, Scheduler
from whenabouts.scheduler.facade import Facade


@pytest.fixture
def path(tmp_path):
    return tmp_path / "jobs.db"


def add(scheduler, name, function, **options):
    scheduler.add(name, once=datetime.now(UTC), call=function, **options)


def outcomes(scheduler, name=None):
    return [record.outcome for record in scheduler.history(name, limit=0)]


def troubles(scheduler):
    with scheduler._context.handle.store.read() as transaction:
        return [str(each) for process in transaction.processes.live() for each in process.troubles]


def test_coroutines_share_a_thread_and_count_against_the_workers(path):
    scheduler, started, release = Scheduler(path, workers=200), [], threading.Event()

    async def sleeps():
        started.append(threading.active_count())
        while not release.is_set():
            await asyncio.sleep(0.1)

    for number in range(250):
        add(scheduler, f"job-{number}", sleeps, timeout="1h")
    before = threading.active_count()
    with scheduler:
        eventually(lambda: len(started) >= 200)
        ticked = scheduler._running.coordinator.last_success
        eventually(lambda: scheduler._running.coordinator.last_success != ticked)
        at_once = len(started)
        release.set()
        eventually(lambda: outcomes(scheduler) == ["succeeded"] * 250)
    assert at_once == 200
    assert max(started) - before < 20


def test_coroutines_claimed_ahead_wait_for_a_worker(path):
    scheduler, running, counts = Scheduler(path, workers=3), set(), []

    async def quick(run: Run):
        running.add(run.key)
        counts.append(len(running))
        await asyncio.sleep(0.002)
        running.remove(run.key)

    for number in range(100):
        add(scheduler, f"job-{number}", quick)
    scheduler.run(until_idle=True)
    assert len(counts) == 100 and max(counts) <= 3


def test_holding_the_gil_past_the_lease_ends_no_run(path):
    scheduler, calls, held = Scheduler(path, lease="1s"), [], threading.Event()

    def holds():
        calls.append("holds")
        eventually(lambda: "waits" in calls)
        ctypes.PyDLL(None).sleep(2)  # Unlike `CDLL`, this keeps the GIL.
        held.set()

    def waits():
        calls.append("waits")
        held.wait()
        eventually(lambda: "succeeded" in outcomes(scheduler, "holds"))

    add(scheduler, "holds", holds)
    add(scheduler, "waits", waits)
    scheduler.run(until_idle=True)
    assert outcomes(scheduler) == ["succeeded"] * 2
    assert sorted(calls) == ["holds", "waits"]


@pytest.mark.parametrize("seconds_paused", [0, 2])
def test_a_process_that_cannot_renew_its_lease_ends_its_runs(path, seconds_paused):
    scheduler, runs = Scheduler(path, lease="1s"), []

    def waits(run: Run):
        runs.append(run)
        eventually(lambda: run.cancelled)

    add(scheduler, "waits", waits, on_crash="fail")
    with scheduler:
        eventually(lambda: runs)
        with scheduler._context.handle.store.write():
            ctypes.PyDLL(None).sleep(seconds_paused)
            eventually(lambda: runs[0].cancelled)
        eventually(lambda: outcomes(scheduler) == ["interrupted"])


def test_a_job_that_blocks_its_loop_is_named_until_it_stops(path, caplog):
    scheduler, release = Scheduler(path), threading.Event()

    async def blocks():
        release.wait(60)

    add(scheduler, "culprit", blocks)
    with scheduler:
        [trouble] = eventually(lambda: troubles(scheduler))
        release.set()
        eventually(lambda: not troubles(scheduler))
    assert trouble.startswith("culprit is blocking the event loop")
    assert caplog.text.count(trouble) == 1


def test_hung_workers_are_alerted_and_fail_the_health_check(path, receiver, caplog):  # noqa: F811
    scheduler, release = Scheduler(path, workers=2), threading.Event()

    def hangs():
        release.wait(60)

    with scheduler, closing(Scheduler(path)) as dashboard:

        def health():
            return [Facade(each).is_healthy() for each in (scheduler, dashboard)]

        add(scheduler, "first", hangs, timeout="1s", notify=receiver.url)
        assert "1 of 2 workers, among them first" in eventually(lambda: troubles(dashboard))[0]
        assert health() == [True, True]
        add(scheduler, "second", hangs, timeout="1s", notify=receiver.url)
        eventually(lambda: health() == [False, False] and len(receiver.titles) == 2)
        assert receiver.titles == [
            f"{name} is still running past its timeout" for name in ("first", "second")
        ]
        assert caplog.text.count("No job can start") == 1
        release.set()
        eventually(lambda: health() == [True, True] and not troubles(dashboard))
        eventually(lambda: "first timed out" in receiver.titles)
