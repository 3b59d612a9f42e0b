import asyncio
import threading
from datetime import UTC, datetime

import pytest

from tests.waiting import eventually
from whenabouts import ScheduleError, Scheduler


@pytest.fixture
def scheduler(tmp_path):
    return Scheduler(tmp_path / "jobs.db")


def add(scheduler, function):
    scheduler.add(function.__name__, once=datetime.now(UTC), call=function)


def outcomes(scheduler, name):
    return [record.outcome for record in scheduler.history(name)]


def test_a_coroutine_that_blocks_its_loop_holds_up_no_later_one(scheduler):
    blocking, release = threading.Event(), threading.Event()

    async def blocks():
        blocking.set()
        release.wait()

    async def fine():
        pass

    add(scheduler, blocks)
    with scheduler:
        blocking.wait()
        add(scheduler, fine)
        eventually(lambda: outcomes(scheduler, "fine") == ["succeeded"])
        release.set()


def test_cancelling_during_the_start_leaves_nothing_running(scheduler):
    async def main():
        task = asyncio.create_task(scheduler.aio.run())
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(main())
    eventually(lambda: scheduler._running.is_over)


def test_a_refused_second_run_leaves_the_first_going(scheduler):
    async def main():
        ran = asyncio.Event()

        async def job():
            ran.set()

        async with scheduler:
            with pytest.raises(ScheduleError):
                await scheduler.aio.run()
            add(scheduler, job)
            await ran.wait()

    asyncio.run(main())
    assert outcomes(scheduler, "job") == ["succeeded"]


def test_a_coroutine_can_stop_its_own_scheduler(scheduler):
    async def last():
        scheduler.stop()

    add(scheduler, last)
    asyncio.run(scheduler.aio.run())
    assert outcomes(scheduler, "last") == ["succeeded"]


def test_a_run_cut_off_with_the_hosts_loop_is_interrupted(scheduler):
    async def main():
        began = asyncio.Event()

        async def long():
            began.set()
            await asyncio.Event().wait()

        add(scheduler, long)
        task = asyncio.create_task(scheduler.aio.run())
        await began.wait()
        return task

    scheduler._configure(shutdown_timeout="0s")
    asyncio.run(main())
    assert set(outcomes(scheduler, "long")) == {"interrupted"}


@pytest.mark.parametrize("method", ["stop", "close"])
@pytest.mark.parametrize("on_host_loop", [False, True])
def test_a_coroutine_may_stop_its_own_scheduler(tmp_path, method, on_host_loop):
    scheduler = Scheduler(tmp_path / "jobs.db", shutdown_timeout="5s")

    async def quit_():
        await getattr(scheduler.aio, method)()

    add(scheduler, quit_)
    asyncio.run(scheduler.aio.run()) if on_host_loop else scheduler.run()
    assert outcomes(scheduler, "quit_") == ["succeeded"]


def test_a_task_that_a_job_left_behind_waits_when_it_closes_the_scheduler(scheduler):
    async def main():
        tasks, closing = [], asyncio.Event()

        async def close_later():
            await asyncio.to_thread(
                eventually, lambda: outcomes(scheduler, "leave") == ["succeeded"]
            )
            closing.set()
            await scheduler.aio.close()

        async def leave():
            tasks.append(asyncio.create_task(close_later()))

        async def other():
            await closing.wait()
            await asyncio.to_thread(eventually, lambda: scheduler._running.coordinator.is_stopping)

        add(scheduler, leave)
        add(scheduler, other)
        await scheduler.aio.start()
        await closing.wait()
        await tasks[0]
        assert scheduler._running.is_over

    asyncio.run(main())
    assert outcomes(scheduler, "other") == ["succeeded"]
