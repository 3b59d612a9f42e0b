import hmac
from datetime import datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

from whenabouts import Schedule
from whenabouts.testing import FakeScheduler

BERLIN = ZoneInfo("Europe/Berlin")
MONDAY = "2027-01-04T00:00:00Z"


def work():
    pass


def other_work():
    pass


def at(text):
    """UTC, unless the text has an offset."""
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else datetime.fromisoformat(f"{text}Z")


def fake(store=":memory:", now=MONDAY, timezone="UTC", **settings):
    return FakeScheduler(store, now=now, timezone=timezone, **settings)


def upcoming(after, count, skipped=False, **options):
    schedule = Schedule(**{"timezone": "UTC", **options})
    return list(islice(schedule.upcoming(at(after), skipped=skipped), count))


def moments(slots):
    return [slot.at for slot in slots]


def ran(history):
    """The slots that succeeded, oldest first."""
    return sorted(record.slot for record in history if record.outcome == "succeeded")


def drawn_minute(seed, day, choices):
    digest = hmac.digest(seed, day.encode(), "sha256")
    return timedelta(minutes=int.from_bytes(digest[:4], "big") % choices)
