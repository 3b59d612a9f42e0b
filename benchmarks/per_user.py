"""A day of one job for each user, due at 09:00 local time, on the fake clock and a real file."""

import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from benchmarks.burst import expect
from benchmarks.harness import Row, isolated, peak_megabytes, sized

SMALL, LARGE = sized(20_000), sized(1_000_000)
ADDED_AT_ONCE = 10_000
START = datetime(2027, 1, 12, 0, 10, tzinfo=UTC)
REMIND = "benchmarks.per_user:remind"
ZONES = (
    "Pacific/Honolulu", "America/Anchorage", "America/Los_Angeles", "America/Denver",
    "America/Chicago", "America/Mexico_City", "America/New_York", "America/Halifax",
    "America/St_Johns", "America/Sao_Paulo", "Atlantic/Azores", "Europe/London",
    "Europe/Berlin", "Africa/Lagos", "Africa/Cairo", "Europe/Moscow",
    "Asia/Tehran", "Asia/Dubai", "Asia/Karachi", "Asia/Kolkata",
    "Asia/Kathmandu", "Asia/Dhaka", "Asia/Jakarta", "Asia/Shanghai",
    "Asia/Tokyo", "Australia/Adelaide", "Australia/Brisbane", "Australia/Sydney",
    "Pacific/Noumea", "Pacific/Auckland",
)  # fmt: skip


def remind(user):
    pass


def add_users(store, count):
    """Neighbouring users are in different zones, so a zone's rows are spread over the file."""
    from whenabouts.testing import FakeScheduler

    with FakeScheduler(store, now=START) as scheduler:
        began = time.monotonic()
        for first in range(0, count, ADDED_AT_ONCE):
            scheduler.add_many(
                {
                    "name": f"remind-{user}",
                    "daily": "09:00",
                    "timezone": ZONES[user % len(ZONES)],
                    "call": REMIND,
                    "kwargs": {"user": user},
                }
                for user in range(first, min(first + ADDED_AT_ONCE, count))
            )
        return _cost(began, count)


def run_a_day(store, count):
    from whenabouts.testing import FakeScheduler

    with FakeScheduler(store, now=START) as scheduler:
        began = time.monotonic()
        # `advance` would also return the whole history, as a million records.
        scheduler.sleep(timedelta(days=1))
        cost = _cost(began, count)
    _check_history(store, count)
    return cost


def _cost(began, count):
    each = (time.monotonic() - began) / count
    return {"µs": each * 1e6, "MB": peak_megabytes()}


def _check_history(store, count):
    with closing(sqlite3.connect(store)) as db:
        totals = "SELECT outcome, count(*), count(DISTINCT job) FROM whenabouts_history GROUP BY 1"
        expect("runs and jobs", db.execute(totals).fetchall(), [("succeeded", count, count)])
        starts = db.execute("SELECT DISTINCT timezone, started_at FROM whenabouts_history")
        local = [datetime.fromtimestamp(at / 1e6, ZoneInfo(zone)) for zone, at in starts]
    expect("local starts", [f"{at:%H:%M:%S}" for at in local], ["09:00:00"] * len(ZONES))


def _one_store(count):
    with tempfile.TemporaryDirectory() as folder:
        store = f"{folder}/jobs.db"
        return {"add": isolated(add_users, store, count), "day": isolated(run_a_day, store, count)}


def measure():
    # The large store takes minutes, so it runs once, between runs of the small one.
    small = [_one_store(SMALL), _one_store(SMALL)]
    large = _one_store(LARGE)
    small += [_one_store(SMALL), _one_store(SMALL)]
    for step, work in (
        ("day", f"A day of {LARGE:,} per-user jobs in {len(ZONES)} zones, due at 09:00 local"),
        ("add", f"Adding those jobs, {ADDED_AT_ONCE:,} to a call"),
    ):
        cost, memory = large[step]["µs"], large[step]["MB"]
        usual = statistics.median(each[step]["µs"] for each in small)
        row = Row(
            work,
            f"{cost:.0f} µs a job ({cost / usual:.2f}×), {memory:.0f} MB at most",
            f"of {SMALL:,}: {usual:.0f} µs a job",
        )
        if step == "day":
            is_met = cost <= 1.5 * usual and memory < 150
            row = row._replace(target="within 1.5×; under 150 MB", met=is_met)
        yield row
