"""The scheduler on its own threads. Tests wait for conditions; none depends on speed."""

import asyncio
import threading
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from tests.waiting import eventually
from whenabouts import Run, ScheduleError, Scheduler
from whenabouts.alerts import reports
from whenabouts.engine.engine import Engine


@pytest.fixture
def path(tmp_path):
    return tmp_path / "jobs.db"


@pytest.fixture
def scheduler(path):
    with closing(Scheduler(path, timezone="UTC", shutdown_timeout="0s")) as scheduler:
        yield scheduler


def now():
    return datetime.now(UTC)


def outcomes(scheduler, name):
    return [record.outcome for record in scheduler.history(name, limit=0)]


def until_cancelled(run: Run):
    eventually(lambda: run.cancelled)


def test_until_idle_waits_for_a_retry(scheduler):
    def flaky(run: Run):
        assert run.attempt == 2

    scheduler.add("flaky", once=now(), call=flaky, attempts=2, backoff="0.1s")
    scheduler.add("later", every="1h", command="true")
    scheduler.run(until_idle=True)
    assert outcomes(scheduler, "flaky") == ["succeeded", "failed"]
    assert outcomes(scheduler, "later") == []


def test_jobs_that_hang_or_raise_harm_no_other(scheduler):
    scheduler.add("hangs", once=now(), call=until_cancelled)
    scheduler.add("exits", once=now(), call=lambda: exit(3))
    with scheduler:
        eventually(lambda: outcomes(scheduler, "exits") == ["failed"])
        scheduler.add("fine", once=now(), command="echo fine")
        eventually(lambda: outcomes(scheduler, "fine") == ["succeeded"])
        assert outcomes(scheduler, "hangs") == ["running"]
    assert outcomes(scheduler, "hangs") == ["interrupted"]


def test_jobs_added_for_later_do_not_cost_a_tick_each(scheduler, path, monkeypatch):
    hurried, tick = [], Engine.tick

    def noted(engine, *arguments, hurry=False):
        hurried.append(hurry)
        return tick(engine, *arguments, hurry=hurry)

    monkeypatch.setattr(Engine, "tick", noted)
    began = time.monotonic()
    with scheduler, closing(Scheduler(path)) as other:
        for number in range(50):
            other.add(f"later-{number}", every="1h", command="true")
        other.add("now", once=now(), command="true")
        eventually(lambda: outcomes(other, "now") == ["succeeded"])
    assert 1 <= hurried.count(True) <= 3 + time.monotonic() - began


def test_a_second_scheduler_leaves_live_runs_alone(scheduler, path):
    release, calls = threading.Event(), []

    def slow():
        calls.append(1)
        release.wait()

    job = {"name": "slow", "once": now(), "call": slow}
    scheduler.add_many([job])
    with scheduler, Scheduler(path, timezone="UTC") as second:
        eventually(lambda: calls)
        second.add_many([job, {"name": "quick", "once": now(), "command": "true"}])
        eventually(lambda: outcomes(second, "quick") == ["succeeded"])
        assert outcomes(second, "slow") == ["running"]
        release.set()
        eventually(lambda: outcomes(second, "slow") == ["succeeded"])
    assert calls == [1]


def test_a_run_ended_by_stopping_is_rerun_under_its_key_at_the_next_start(scheduler):
    keys = []

    def work(run: Run):
        keys.append(run.key)
        if len(keys) == 1:
            until_cancelled(run)

    scheduler.add("work", once=now(), call=work)
    with scheduler:
        eventually(lambda: keys)
    scheduler.run(until_idle=True)
    assert outcomes(scheduler, "work") == ["succeeded", "interrupted"]
    assert keys[0] == keys[1]


def test_stopping_lets_a_run_finish_within_the_timeout(path):
    scheduler = Scheduler(path)
    scheduler.add(
        "work",
        once=now(),
        call=lambda: eventually(lambda: scheduler._running.coordinator.is_stopping),
    )
    with scheduler:
        eventually(lambda: outcomes(scheduler, "work") == ["running"])
    assert outcomes(scheduler, "work") == ["succeeded"]


@pytest.mark.parametrize("action", [{"command": "sleep 600"}, {"call": until_cancelled}])
def test_a_timeout_ends_the_attempt(scheduler, action):
    scheduler.add("slow", once=now(), timeout="0.1s", **action)
    scheduler.run(until_idle=True)
    assert outcomes(scheduler, "slow") == ["timed_out"]


def test_slow_jobs_claimed_behind_quick_ones_are_given_back_unharmed(path):
    release = threading.Event()
    scheduler = Scheduler(path, workers=2)
    # A function given by name is imported first, and the slow jobs could take the workers then.
    quick = [{"name": f"quick{n}", "once": now(), "call": lambda: None} for n in range(200)]
    slow = [{"name": f"slow{n}", "once": now(), "call": lambda: release.wait()} for n in range(50)]
    scheduler.add_many(quick + slow)

    def tally():
        found = outcomes(scheduler, None)
        return found.count("succeeded"), found.count("running"), len(found)

    with scheduler:
        eventually(lambda: tally() == (200, 2, 202))
        release.set()
        eventually(lambda: tally() == (250, 0, 250))
    assert {job.run_count for job in scheduler.jobs()} == {1}


def test_a_slot_that_finds_every_worker_busy_is_skipped_and_says_so(path):
    with Scheduler(path, workers=1, shutdown_timeout="0s") as scheduler:
        scheduler.add("hog", once=now(), call=until_cancelled)
        eventually(lambda: outcomes(scheduler, "hog"))
        scheduler.add("starved", once=now(), grace="2s", command="true")
        (record,) = eventually(lambda: scheduler.history("starved"))
    assert record.reason == "skip_late"
    assert "workers were busy" in record.message


def test_a_job_whose_function_is_gone_is_kept_and_shown(scheduler):
    scheduler.add("gone", once=now(), call="no_such_module:work")
    with scheduler:
        eventually(lambda: "no_such_module" in (scheduler.get("gone").message or ""))
    scheduler.add("fine", once=now(), command="true")
    scheduler.run(until_idle=True)
    assert scheduler.get("gone").status == "active"
    assert (outcomes(scheduler, "gone"), outcomes(scheduler, "fine")) == ([], ["succeeded"])


def test_coroutines_run_on_the_hosts_loop(scheduler):
    async def main():
        ran_on = asyncio.get_running_loop().create_future()

        async def job():
            ran_on.set_result(asyncio.get_running_loop())

        async with scheduler:
            await scheduler.aio.add("job", once=now(), call=job)
            assert await ran_on is asyncio.get_running_loop()

    asyncio.run(main())


def test_a_listener_that_blocks_or_raises_delays_no_job(scheduler):
    release, heard = threading.Event(), []
    scheduler.on_report(lambda record: release.wait() and 1 / 0)

    @scheduler.on_report
    async def hear(record):
        heard.append(record.job)

    with scheduler:
        for name in ("first", "second"):
            scheduler.add(name, once=now(), command="true")
            eventually(lambda name=name: outcomes(scheduler, name) == ["succeeded"])
        release.set()
    assert heard == ["first", "second"]


def test_a_job_can_stop_its_own_scheduler(path):
    scheduler = Scheduler(path)
    scheduler.add("last", once=now(), call=scheduler.stop)
    scheduler.run()
    assert outcomes(scheduler, "last") == ["succeeded"]


def test_one_scheduler_cannot_run_twice_at_once(scheduler):
    with scheduler, pytest.raises(ScheduleError, match="already running"):
        scheduler.run()


def test_slots_that_fall_due_while_it_stops_are_not_blamed_on_busy_workers(path):
    first = Scheduler(path)

    def outlast_a_slot():
        eventually(lambda: first._running.coordinator._engine.lease.stopped_at)
        slot = first.add("missed", once=now() + timedelta(seconds=1), grace="1s", command="true")
        eventually(lambda: now() > slot.next_run + timedelta(seconds=1))

    first.add("long", once=now(), call=outlast_a_slot)
    with first:
        eventually(lambda: outcomes(first, "long"))
    first.run(until_idle=True)
    assert "no scheduler process was alive" in first.history("missed")[0].message


def test_until_idle_waits_for_listeners_that_are_getting_on(scheduler, monkeypatch):
    monkeypatch.setattr(reports, "_EXIT_TIMEOUT", 0.5)
    told = []
    scheduler.on_report(lambda record: (time.sleep(0.01), told.append(record)))
    scheduler.add_many({"name": f"job-{n}", "once": now(), "call": "os:getpid"} for n in range(150))
    scheduler.run(until_idle=True)
    assert len(told) == 150


def test_reports_that_are_left_behind_are_counted_in_the_log(scheduler, monkeypatch, caplog):
    monkeypatch.setattr(reports, "_EXIT_TIMEOUT", 0.01)
    release = threading.Event()
    scheduler.on_report(lambda _: release.wait())
    scheduler.add_many({"name": name, "once": now(), "call": "os:getpid"} for name in "abc")
    scheduler.run(until_idle=True)
    release.set()
    assert "Reports that are left (3)" in caplog.text
