"""The loads of the `neighbours` case. Each runs in an empty working folder."""

import asyncio
import os
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import stores
from benchmarks.harness import isolated, sized
from benchmarks.stores import NOTHING
from whenabouts import Scheduler
from whenabouts.testing import FakeScheduler

BACKLOG = TRIGGERS = RETRIES = sized(1_000)
MISSING, CLOSURES, COROUTINES = sized(100_000), sized(16_000), sized(5_000)
PAUSED, ABSENT = sized(400), sized(300)
GROUPED = sized(100_000)
EVENTS = sized(50_000)

_calls = []


def _no_step(store):
    pass


def _was_called(scheduler):
    return bool(_calls)


def _has_history(scheduler):
    return bool(scheduler.history("job-0", limit=1))


class Neighbour(NamedTuple):
    label: str
    prepare: Callable
    """Called with the store before the scheduler starts."""
    was_at_work: Callable
    """Called with the scheduler afterwards. If it says no, the measurement is void."""
    disturb: Callable = _no_step
    """Called with the store while the scheduler runs."""
    workers: int = 32
    is_distant: bool = False


def work(version=0):
    _calls.append(version)
    time.sleep(0.01)


def fail():
    _calls.append(0)
    raise RuntimeError("down")


async def sleep():
    _calls.append(0)
    await asyncio.sleep(3600)


def _add(store, count, ago=0, **options):
    """Add the jobs as if `ago` seconds in the past, and return their names."""
    names = [f"job-{n}" for n in range(count)]
    with closing(FakeScheduler(store, now=stores.moment(time.time() - ago))) as scheduler:
        scheduler.add_many({"name": name, **options} for name in names)
    return names


def _freeze(store):
    # Their slots fall in the measured time, so each is skipped and logged then.
    due = stores.moment(int(time.time()) + 4)
    _add(
        store, 50, call=NOTHING, cron=f"{due.second} {due.minute} {due.hour} * * *", timezone="UTC"
    )
    with closing(Scheduler(store)) as scheduler:
        names = [job.name for job in scheduler.jobs()]
        scheduler.add_absence(due.date() - timedelta(1), "2099-12-31", jobs=names, kind="freeze")


def _write_calendar(*events):
    body = "".join(
        f"BEGIN:VEVENT\nUID:{n}@example.org\nSUMMARY:Office closed {n}\n{event}\nEND:VEVENT\n"
        for n, event in enumerate(events)
    )
    Path("next.ics").write_text(f"BEGIN:VCALENDAR\nVERSION:2.0\n{body}END:VCALENDAR\n")
    os.replace("next.ics", "days.ics")


def _calendar_job(store):
    _write_calendar("DTSTART;VALUE=DATE:20200101")
    _add(store, 1, call=NOTHING, every="1s", calendar={"ics": os.path.abspath("days.ics")})


def _large_calendar_job(store):
    """The large file is written beforehand, since that would hold the measured process's GIL."""
    days = [date(2000, 1, 1) + timedelta(n % 15_000) for n in range(EVENTS)]
    _write_calendar(*(f"DTSTART;VALUE=DATE:{day:%Y%m%d}\nDTSTAMP:20200101T000000Z" for day in days))
    os.replace("days.ics", "large.ics")
    _calendar_job(store)


def _swap_in_large_calendar(store):
    os.replace("large.ics", "days.ics")


def _swap_in_endless_calendar(store):
    _write_calendar("DTSTART;VALUE=DATE:20200101\nDURATION:P36500D\nRRULE:FREQ=DAILY")


def _paused(store):
    names = _add(store, PAUSED, call=NOTHING, every="5s")
    with closing(Scheduler(store)) as scheduler, ThreadPoolExecutor(10) as threads:
        list(threads.map(scheduler.pause, names))


def _absent(store):
    names = _add(store, ABSENT, call=NOTHING, every="5s")
    with closing(Scheduler(store)) as scheduler:
        today = date.today()
        scheduler.add_absence(today - timedelta(1), today + timedelta(7), jobs=names)


_CATCHING_UP = {"call": f"{__name__}:work", "every": "1s", "catch_up": "all", "grace": "unlimited"}


def _backlog(store):
    _add(store, 1, ago=BACKLOG, overlap="wait", **_CATCHING_UP)


def edit(store):
    with closing(Scheduler(store)) as scheduler:
        scheduler.add("job-0", overlap="wait", kwargs={"version": 1}, **_CATCHING_UP)


def _triggered_job(store):
    _add(store, 1, call=f"{__name__}:work", every="1d", overlap="wait")


def trigger(store):
    with closing(Scheduler(store)) as scheduler:
        for _ in range(TRIGGERS):
            scheduler.trigger("job-0")


def _retries(store):
    options = _CATCHING_UP | {"call": f"{__name__}:fail", "attempts": 100, "backoff": "5s"}
    _add(store, 1, ago=RETRIES, overlap="allow", **options)


def _missing_module(store):
    stores.due_jobs(store, MISSING)
    with closing(sqlite3.connect(store)) as connection, connection:
        connection.execute(
            "UPDATE whenabouts_jobs "
            "SET need = replace(need, ?1, ?2), action = replace(action, ?1, ?2)",
            [NOTHING, "no_such_module:nothing"],
        )


def leave_closures(store):
    _add(store, CLOSURES, ago=stores.HOUR, call=lambda: None, every="1h")


def _never_ran(scheduler):
    (job,) = scheduler.jobs(search="job-", limit=1)
    return job.run_count == 0 and not job.runnable


def _coroutines(store):
    _add(store, COROUTINES, ago=stores.HOUR, call=f"{__name__}:sleep", every="1h")


def _one_group(store):
    _add(store, GROUPED, ago=stores.HOUR, call=f"{__name__}:work", every="1h", group="one")


def _background_children(store):
    _add(store, 20, command="sleep 25 &", every="1s")


ALONE = Neighbour("nothing", _no_step, lambda scheduler: True)
NEIGHBOURS = {
    "freeze": Neighbour("50 daily jobs frozen until 2099", _freeze, _has_history),
    "large-ics": Neighbour(
        f"a new ICS file of {EVENTS:,} events",
        _large_calendar_job,
        _has_history,
        _swap_in_large_calendar,
    ),
    "endless-ics": Neighbour(
        "a new ICS file with a daily event 100 years long",
        _calendar_job,
        _has_history,
        _swap_in_endless_calendar,
    ),
    "paused": Neighbour(
        f"{PAUSED} paused jobs, on PostgreSQL 20 ms away", _paused, _has_history, is_distant=True
    ),
    "absent": Neighbour(
        f"{ABSENT} absent jobs, on PostgreSQL 20 ms away", _absent, _has_history, is_distant=True
    ),
    "backlog": Neighbour(
        f"an edited job with a backlog of {BACKLOG:,}",
        _backlog,
        lambda scheduler: 1 in _calls,
        partial(isolated, edit),
    ),
    "triggers": Neighbour(
        f"{TRIGGERS:,} queued triggers", _triggered_job, _was_called, partial(isolated, trigger)
    ),
    "retries": Neighbour(f"{RETRIES:,} runs that keep retrying", _retries, _was_called),
    "missing": Neighbour(
        f"{MISSING:,} due jobs whose module is missing", _missing_module, _never_ran
    ),
    "closures": Neighbour(
        f"{CLOSURES:,} closure jobs of an earlier process",
        partial(isolated, leave_closures),
        _never_ran,
    ),
    "coroutines": Neighbour(
        f"{COROUTINES:,} sleeping coroutines",
        _coroutines,
        lambda scheduler: len(_calls) >= COROUTINES,
        workers=COROUTINES + 32,
    ),
    "group": Neighbour(f"{GROUPED:,} jobs waiting for one group", _one_group, _was_called),
    "children": Neighbour(
        "20 commands a second that each leave a child", _background_children, _has_history
    ),
}
