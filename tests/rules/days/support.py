from datetime import date, datetime, time, timedelta
from itertools import takewhile
from zoneinfo import ZoneInfo

from whenabouts import Schedule

ZONES = ["Europe/Berlin", "America/New_York", "America/Santiago", "Australia/Lord_Howe"]
DAY = timedelta(days=1)


def dates(first, count):
    return [first + DAY * offset for offset in range(count)]


def random_date(rng):
    return date(2027, 1, 1) + DAY * rng.randrange(1500)


def slot_dates(first, last, timezone="UTC", **options):
    """The dates from `first` to `last` that have a slot, which must be at 09:00 on the wall."""
    schedule = Schedule(**{"daily": "09:00", "seed": "days", "timezone": timezone, **options})
    coming = schedule.upcoming(datetime.combine(first, time(), ZoneInfo(timezone)))
    slots = list(takewhile(lambda slot: slot.local.date() <= last, coming))
    assert {slot.local.time() for slot in slots} <= {time(9)}
    return [slot.local.date() for slot in slots]
