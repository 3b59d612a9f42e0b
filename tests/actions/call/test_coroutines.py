import asyncio
import sys
import threading

import pytest

from tests.actions.support import TIMEOUT, attempt, call, registered
from whenabouts.actions.call import loops


def test_a_cancelled_coroutine_has_cleaned_up_before_the_result(runner, worker):
    started, cleaned, current = threading.Event(), [], attempt()

    async def job():
        try:
            started.set()
            await asyncio.Event().wait()
        finally:
            current.cancel()
            await asyncio.sleep(0.05)
            cleaned.append(True)

    running = worker.submit(runner.perform, registered(runner, job), current)
    assert started.wait(TIMEOUT)
    current.cancel()
    assert running.result(TIMEOUT).message.key == "action.cancelled"
    assert cleaned == [True]


def test_a_coroutine_runs_on_the_hosts_loop_and_cannot_exit_it(runner):
    seen = []

    async def job():
        seen.append(asyncio.get_running_loop())
        sys.exit(1)

    async def host():
        runner.loop = asyncio.get_running_loop()
        return await asyncio.to_thread(call, runner, job)

    assert str(asyncio.run(host()).message) == "SystemExit: 1"
    assert seen == [runner.loop]


@pytest.mark.parametrize("closed", [False, True])
def test_a_host_loop_that_ends_frees_the_worker(runner, worker, monkeypatch, closed):
    monkeypatch.setattr(loops, "POLL_INTERVAL", 0.05)
    loop = runner.loop = asyncio.new_event_loop()
    loop.set_exception_handler(lambda *_: None)

    async def job():
        loop.stop()
        await asyncio.Event().wait()

    running = worker.submit(call, runner, job)
    loop.run_forever()
    if closed:
        loop.close()
    assert running.result(TIMEOUT).message.key == "action.loop_stopped"
    loop.close()


def test_a_coroutine_given_up_on_does_not_start_when_its_loop_does(runner, monkeypatch):
    monkeypatch.setattr(loops, "POLL_INTERVAL", 0.001)
    loop = runner.loop = asyncio.new_event_loop()
    seen = []

    async def job():
        seen.append("ran")

    assert call(runner, job).message.key == "action.loop_stopped"
    loop.run_until_complete(asyncio.sleep(0.01))
    loop.close()
    assert seen == []


def test_the_private_loop_outlives_a_job_that_stops_it_and_ends_on_close(runner):
    seen = []

    async def job():
        seen.append(asyncio.get_running_loop())
        seen[-1].stop()

    assert [call(runner, job).outcome for _ in "12"] == ["succeeded"] * 2
    runner.close()
    assert seen[0] is seen[1] and seen[0].is_closed()
    assert call(runner, job).outcome == "succeeded"
