"""A burst of jobs with day rules, hours by weekday and phrases, beside plain `daily` jobs."""

import tempfile
from datetime import UTC, datetime, timedelta

from benchmarks.burst import JOBS, NOOP, ours
from benchmarks.harness import Row, isolated, medians

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
PLACES = ("first", "second", "third", "fourth", "last")


def day_rules(day, hours):
    """Schedules that all have a slot on `day`, whichever day that is."""
    weekday, place = WEEKDAYS[day.weekday()], PLACES[(day.day - 1) // 7]
    one_day_a_week = {"weekdays": [weekday]}
    rules = [
        {"on_days": "every 3 days"},
        {"on_days": f"every 2 weeks on {weekday}"},
        {"on_days": f"{place} {weekday} of the month"},
        {"on_days": f"FREQ=MONTHLY;BYMONTHDAY={day.day}"},
        {"on_days": "last working day of the week", "calendar": one_day_a_week},
        {"on_days": "every 3 days", "roll": "next", "calendar": one_day_a_week},
        # The first week holds only `day`, so it is drawn. The next draw is among all seven.
        {"on_days": "3 random days a week", "calendar": _off_for_the_rest_of_the_week(day)},
    ]
    return [
        *({**rule, "daily": hours} for rule in rules),
        {"daily": {weekday: hours}},
        {"when": f"every other {weekday} at about 0:20"},
    ]


def _off_for_the_rest_of_the_week(day):
    return {"weekdays": WEEKDAYS, "days_off": [day + timedelta(days=n) for n in range(1, 7)]}


def seed(store, count, plain):
    from whenabouts.testing import FakeScheduler

    # In this zone it is now about noon, so the slots just after midnight are due and no others.
    now = datetime.now(UTC)
    zone, hours = f"Etc/GMT{now.hour - 12:+d}", "00:10..01:00"
    day = now.date()
    schedules = [{"daily": hours}] if plain else day_rules(day, hours)
    shared = {"call": NOOP, "grace": "unlimited", "not_before": day}
    with FakeScheduler(store, now=now - timedelta(hours=14), timezone=zone) as scheduler:
        scheduler.add_many(
            {"name": f"job-{n}", **schedules[n % len(schedules)], **shared} for n in range(count)
        )


def measure():
    with tempfile.TemporaryDirectory() as folder:
        plain, ruled = f"{folder}/plain.db", f"{folder}/ruled.db"
        isolated(seed, plain, JOBS, True)
        isolated(seed, ruled, JOBS, False)
        rates = medians(
            plain=lambda: isolated(ours, plain, JOBS), ruled=lambda: isolated(ours, ruled, JOBS)
        )
    kept = rates["ruled"] / rates["plain"]
    yield Row(
        f"{JOBS:,} jobs with `on_days`, `roll`, hours by weekday or `when`, due at once",
        f"{rates['ruled']:,.0f}/s: {kept:.0%}",
        f"plain `daily` {rates['plain']:,.0f}/s",
        "50% of that rate",
        kept >= 0.5,
    )
