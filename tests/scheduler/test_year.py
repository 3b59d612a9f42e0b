from collections import defaultdict
from datetime import timedelta
from random import Random

import pytest

from tests.scheduler.support import at, fake, work

START, END = at("2027-01-01T00:00"), at("2028-01-01T00:00")
JOBS = {
    "cron": {"cron": "30 2 * * *"},
    "jittered": {"cron": "H 2 * * SUN", "jitter": "2h"},
    "once": {"once": "2027-10-31T02:30"},
    "every": {"every": "31h"},
    "random": {"random": "4d..9d"},
    "daily": {"daily": "01:30..03:30"},
    "overnight": {"daily": "22:00..03:00", "calendar": "weekdays"},
    "several": {"daily": "01:00..04:00", "times": 2, "min_gap": "30m"},
    "pair": {"session": "9h"},
}


def restart(store, now):
    scheduler = fake(store, now=now, timezone="Europe/Berlin")
    scheduler.add_many(
        {"name": name, "call": work, **options}
        for name, options in JOBS.items()
        if name != "once" or now < at("2027-10-31T00:30")
    )
    return scheduler


def named_by_preview(scheduler, name):
    slots = scheduler.preview(name, count=800, skipped=True)
    return {(s.at, s.kind, s.decision) for s in slots if s.exact and s.at <= END}


@pytest.mark.slow
def test_a_year_with_restarts_has_each_slot_once_at_the_moment_that_preview_named(tmp_path):
    store, lifetimes = tmp_path / "jobs.db", Random(2027)
    scheduler = restart(store, START)
    named = {name: named_by_preview(scheduler, name) for name in JOBS}
    while scheduler.now < END:
        # Shorter than the least random gap, so that each of those slots is seen ahead.
        lifetime = timedelta(minutes=lifetimes.randrange(1, 4 * 24 * 60))
        scheduler.sleep(min(lifetime, END - scheduler.now))
        scheduler.close()
        scheduler = restart(store, scheduler.now)
        slot = scheduler.preview("random", count=1)[0]
        if slot.at <= END:
            named["random"].add((slot.at, None, "run"))

    history, recorded = scheduler.history(limit=0), defaultdict(list)
    scheduler.close()
    for record in history:
        recorded[record.job].append((record.slot, record.kind, record.reason or "run"))
        assert record.outcome == "skipped" or record.started_at == record.slot
    assert {record.outcome for record in history} == {"succeeded", "skipped"}
    assert len({record.key for record in history}) == len(history)
    for name in JOBS:
        assert sorted(recorded[name]) == sorted(named[name]), name
    counts = [len(recorded[name]) for name in ("once", "jittered", "every", "cron", "pair")]
    assert counts == [1, 52, 365 * 24 // 31, 365, 2 * 365]
