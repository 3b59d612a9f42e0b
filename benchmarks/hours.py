"""A burst of jobs with several times a day, hours by weekday or `on_days`, beside plain `daily`."""

import tempfile
from datetime import UTC, datetime, timedelta
from functools import partial

from benchmarks.burst import AGE, JOBS, NOOP, ours
from benchmarks.harness import Row, isolated, medians

PLAIN = "plain `daily`"


def schedules(today):
    """Each has one slot in the morning, and any other after 23:00."""
    closed_tomorrow = {"weekdays": "Mon-Sun", "days_off": [str(today + timedelta(days=1))]}
    hours = {"daily": "08:00..09:00"}
    open_today = {**hours, "calendar": {"holidays": "US", "working": [str(today)]}}
    return {
        PLAIN: hours,
        "`every 2 weeks`": {**hours, "on_days": "every 2 weeks"},
        "a working day of the month, with `roll`": {
            **open_today,
            "on_days": f"{today.day}th day and the 15th working day of the month",
            "roll": "next",
        },
        "an RRULE": {**hours, "on_days": f"FREQ=MONTHLY;BYMONTHDAY={today.day}"},
        "drawn days": {**hours, "on_days": "7 random days a week"},
        "`daily` in two parts": {"daily": "08:00..09:00, about 23:30"},
        "`daily` by weekday, on an eve": {
            "daily": {"weekdays": "about 9", "weekends": "about 10", "eve": "about 8"},
            "calendar": closed_tomorrow,
        },
        'a pair by weekday with `session = "any"`': {
            "checkin": {"weekdays": "about 9", "weekends": "about 10", "eve": "about 8"},
            "checkout": "about 23:30",
            "session": "any",
            "calendar": closed_tomorrow,
        },
    }


def seed(store, created, zone, schedule):
    from whenabouts.testing import FakeScheduler

    job = {"call": NOOP, "grace": "unlimited", **schedule}
    scheduler = FakeScheduler(store, now=created, timezone=zone)
    scheduler.add_many({"name": f"job-{n}", **job} for n in range(JOBS))
    scheduler.close()


def measure():
    created = datetime.now(UTC) - AGE
    # The zone in which the jobs are created between 01:00 and 02:00, and so run before 22:00.
    behind = (created.hour - 1 + 12) % 24 - 12
    zone, today = f"Etc/GMT{behind:+}", (created - timedelta(hours=behind)).date()
    with tempfile.TemporaryDirectory() as folder:
        bursts = {}
        for number, (name, schedule) in enumerate(schedules(today).items()):
            store = f"{folder}/{number}.db"
            isolated(seed, store, created.isoformat(), zone, schedule)
            bursts[name] = partial(isolated, ours, store, JOBS)
        rates = medians(**bursts)
    plain = rates.pop(PLAIN)
    for name, rate in rates.items():
        yield Row(
            f"{JOBS:,} jobs due at once: {name}",
            f"{rate:,.0f}/s: {rate / plain:.0%}",
            f"{PLAIN} {plain:,.0f}/s",
            "50% of that rate",
            rate >= plain / 2,
        )
