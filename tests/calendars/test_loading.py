"""A calendar that is slow to load holds up only its own jobs."""

import threading
from datetime import UTC, date, datetime, timedelta

import pytest

from tests.calendars.support import ics, verdict
from whenabouts import Calendar, Schedule, ScheduleError, Scheduler
from whenabouts.calendars import holidays
from whenabouts.calendars.ics import expansion, file
from whenabouts.engine.calendars_ahead import load_calendars_ahead
from whenabouts.engine.settings import Settings
from whenabouts.testing import FakeScheduler

LONG_AGO = "DTSTART;VALUE=DATE:20001224"
EACH_SECOND = "* * * * * *"
WAIT = 20


class Gate:
    """Holds each expansion of an ICS file until it is opened."""

    def __init__(self, monkeypatch):
        self.reached, self.open = threading.Event(), threading.Event()
        monkeypatch.setattr(file, "expand", self._expand)

    def _expand(self, *arguments):
        self.reached.set()
        self.open.wait(3 * WAIT)
        return expansion.expand(*arguments)


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "closures.ics"
    path.write_text(ics(LONG_AGO))
    return path


@pytest.fixture
def scheduler(store_url):
    scheduler = Scheduler(store_url, timezone="UTC", shutdown_timeout="1s")
    yield scheduler
    scheduler.close()


def all_week(path):
    return Calendar(ics=path, weekdays="Mon-Sun")


def change(path):
    path.write_text(ics(LONG_AGO, "DTSTART;VALUE=DATE:20011224"))


def test_only_the_jobs_of_a_loading_file_wait(scheduler, path, monkeypatch):
    own, other = threading.Event(), threading.Semaphore(0)
    scheduler.add("own", cron=EACH_SECOND, calendar=all_week(path), call=lambda: own.set())
    scheduler.add("other", cron=EACH_SECOND, call=lambda: other.release())
    gate = Gate(monkeypatch)
    change(path)
    scheduler.start()
    assert all(other.acquire(timeout=WAIT) for _ in range(2))
    assert gate.reached.is_set()
    assert not own.is_set()
    gate.open.set()
    assert own.wait(WAIT)


@pytest.mark.parametrize("stops", [False, True])
def test_a_result_that_needs_a_loading_file_is_recorded(
    scheduler, store_url, path, monkeypatch, stops
):
    gates, ran, reported = [], threading.Event(), threading.Event()

    def swap():
        if not gates:
            gates.append(Gate(monkeypatch))
            change(path)
            ran.set()

    job = {"random": "1m..1m", "calendar": all_week(path), "call": swap}
    earlier = FakeScheduler(store_url, now=datetime.now(UTC) - timedelta(minutes=1), timezone="UTC")
    earlier.add("own", **job)
    earlier.close()
    scheduler.add("own", **job)
    scheduler.on_report(lambda record: reported.set())
    scheduler.start()
    assert ran.wait(WAIT)
    assert gates[0].reached.wait(WAIT)
    assert not reported.is_set()
    if stops:
        scheduler.stop()
    else:
        gates[0].open.set()
    assert reported.wait(WAIT)
    assert scheduler.history("own")[-1].outcome == "succeeded"
    gates[0].open.set()


def test_a_request_holds_no_lock_while_it_waits(scheduler, path, monkeypatch):
    scheduler.add("own", daily="09:00", calendar=all_week(path), call=print)
    scheduler.pause("own")
    gate = Gate(monkeypatch)
    change(path)
    request = threading.Thread(target=scheduler.resume, args=["own"])
    request.start()
    assert gate.reached.wait(WAIT)
    assert scheduler.pause("own").status == "paused"
    gate.open.set()
    request.join()
    assert scheduler.get("own").status == "active"


def test_holidays_are_loaded_ahead_and_on_another_thread(scheduler, monkeypatch):
    calendar = Calendar("US", weekdays="Mon-Sun")
    scheduler.add("own", cron=EACH_SECOND, calendar=calendar, call=print)
    threads, loaded = [], threading.Event()

    def read_year(*key):
        threads.append(threading.current_thread().name)
        loaded.set()
        return holidays.HolidayYear()

    monkeypatch.setattr(holidays, "_years", {})
    monkeypatch.setattr(holidays, "_read_year", read_year)
    load_calendars_ahead(scheduler._context.handle, Settings())
    assert loaded.wait(WAIT)
    with holidays._LOCK:
        assert threads == ["whenabouts-calendar"]


def test_a_century_long_event_that_repeats_daily_is_refused(path):
    path.write_text(ics(f"{LONG_AGO} DURATION:P36500D RRULE:FREQ=DAILY"))
    with pytest.raises(ScheduleError, match="repeat too often"):
        Schedule(daily="09:00", calendar=Calendar(ics=path))


def test_a_file_that_takes_too_long_is_a_named_problem(path, monkeypatch):
    monkeypatch.setattr(expansion, "TIME_LIMIT", 1)
    path.write_text(ics(*[LONG_AGO] * 200_000))
    assert verdict({"ics": path}, str(date.today())).problem.key == "calendar.ics_too_slow"
