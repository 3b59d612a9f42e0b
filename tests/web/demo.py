"""A small company's store, with two weeks behind it: for tests and for screenshots.

`python -m tests.web.demo PATH` writes one that ends now.
"""

import sys
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from whenabouts import Calendar, Run, Skip
from whenabouts.testing import FakeScheduler

ZONE = "Europe/Berlin"
NOW = datetime(2027, 5, 5, 12, 20, tzinfo=UTC)
"""A Wednesday afternoon. The next day is a holiday in Bavaria."""

_building = []


def work(run: Run, seconds=2, fails_every=0, error="", skips_every=0):
    number = int(run.slot.timestamp()) // 60 * 2654435761 % 1009
    for scheduler in _building:
        scheduler.sleep(timedelta(seconds=seconds + number % seconds))
    if skips_every and number % skips_every == 0:
        raise Skip("nothing has changed since the last run")
    if fails_every and number % fails_every == 0 and run.attempt == 1:
        raise ConnectionError(error)


def _call(**kwargs):
    return {"call": f"{__spec__.name}:work", "kwargs": kwargs}


def _jobs(today):
    office = Calendar(holidays="DE-BY")
    export = (
        "echo 'Reading invoices... 1,284 rows'; echo 'Uploading invoices.csv'; "
        "echo 'sftp: /incoming: permission denied' >&2; exit 1"
    )
    snapshot = "echo 'Files: 212 new, 48 changed'; echo 'Added 1.4 GiB'; echo 'Snapshot saved'"
    return {
        "backup": {"cron": "0 2 * * *", "jitter": "40m", "command": snapshot},
        "certificate-renewal": {"cron": "H 4 * * MON,THU", **_call(skips_every=2)},
        "chaos-drill": {"daily": "10:00..16:00", "calendar": office, **_call(seconds=90)},
        "crm-sync": {
            "every": "4h",
            "jitter": "30m",
            "attempts": 3,
            **_call(seconds=20, fails_every=5, error="the CRM answered 503"),
        },
        "invoice-export": {"daily": "06:00..07:30", "command": export},
        "launch-reminder": {"once": f"{today - timedelta(3)}T09:00", **_call()},
        "newsletter": {"cron": "30 9 * * TUE", **_call(seconds=200)},
        "nudge-trial-users": {"random": "6h..2d", "between": "09:00..18:00", **_call()},
        "price-check": {"daily": "22:00..02:00", **_call(seconds=30)},
        "staging": {
            "checkin": "07:30..08:10",
            "checkout": "16:30..17:10",
            "calendar": office,
            **_call(seconds=45),
        },
        "standup-prompt": {
            "daily": "09:00..09:30",
            "timezone": "America/New_York",
            "calendar": "US",
            **_call(),
        },
        "survey": {"daily": "09:00..21:00", "times": 5, "min_gap": "1h", **_call()},
    }


def build(store=":memory:", now=NOW):
    """A `FakeScheduler` that stands at `now`, and counts as a live process until it is closed."""
    today = now.astimezone(ZoneInfo(ZONE)).date()
    scheduler = FakeScheduler(store, now=now - timedelta(14), seed="demo", timezone=ZONE)
    scheduler.add_many({"name": name, **options} for name, options in _jobs(today).items())
    for first, last, jobs, kind, note in (
        (-2, -1, ["chaos-drill", "price-check"], "freeze", "Release 4.2"),
        (2, 2, ["staging"], "day_off", "Office closed"),
        (19, 30, None, "vacation", "Company retreat"),
    ):
        days = (today + timedelta(first), today + timedelta(last))
        scheduler.add_absence(*days, jobs=jobs, kind=kind, note=note)
    _building.append(scheduler)
    try:
        scheduler.sleep("11d")
        scheduler.pause("newsletter")
        scheduler.sleep(now - timedelta(hours=22) - scheduler.now)
        scheduler.downtime("4h")
        scheduler.sleep(now - scheduler.now)
    finally:
        _building.clear()
    return scheduler


if __name__ == "__main__":
    build(sys.argv[1], datetime.now(UTC).replace(microsecond=0)).close()
