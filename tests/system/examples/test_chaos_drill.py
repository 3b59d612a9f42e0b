from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from whenabouts.testing import FakeScheduler

NEW_YORK = ZoneInfo("America/New_York")
HOLIDAYS = {
    date.fromisoformat(f"2027-{day}")
    for day in [
        "01-01",
        "01-18",
        "02-15",
        "05-31",
        "06-18",
        "07-05",
        "09-06",
        "10-11",
        "11-11",
        "11-25",
        "12-24",
        "12-31",
    ]
}
FREEZES = [(date(2027, 6, 7), date(2027, 6, 16)), (date(2027, 12, 20), date(2027, 12, 31))]


def is_off(day):
    return day.weekday() >= 5 or day in HOLIDAYS or any(a <= day <= b for a, b in FREEZES)


@pytest.fixture
def scheduler(copy_of):
    with FakeScheduler(now="2027-01-01T00:00-05:00", seed="chaos") as scheduler:
        scheduler.apply(copy_of("chaos_drill") / "whenabouts.toml")
        yield scheduler


def check_year(history):
    drills = [record for record in history if record.started_at]
    starts = [record.started_at.astimezone(NEW_YORK) for record in drills]
    assert not [start for start in starts if is_off(start.date())]
    assert all(time(10) <= start.time() <= time(15, 5) for start in starts)
    assert {record.output.strip() for record in drills} == {f"restart web-{n}" for n in (1, 2, 3)}
    # Drills were drawn for those days, so it is the calendar and the absence that stopped them.
    skipped = {record.slot.date() for record in history if record.outcome == "skipped"}
    assert skipped & HOLIDAYS
    assert all(any(a <= day <= b and day.weekday() < 5 for day in skipped) for a, b in FREEZES)
    return drills


def test_a_year_of_drills_avoids_holidays_and_freezes(scheduler):
    scheduler.sleep("150d")
    scheduler.add_absence(*FREEZES[0], kind="freeze")
    assert 110 < len(check_year(scheduler.advance("215d"))) < 170


@pytest.mark.parametrize("days_down", [1, 2])
def test_catching_up_after_downtime_avoids_them_too(scheduler, days_down):
    scheduler.add_absence(*FREEZES[0], kind="freeze")
    for days in range(0, 365, days_down):
        back = datetime(2027, 1, 1, 13, tzinfo=NEW_YORK) + timedelta(days)
        scheduler.downtime(back - scheduler.now)
        scheduler.sleep("1m")
    history = scheduler.history(limit=0)
    assert any(drill.started_at > drill.slot for drill in check_year(history))
    assert any(record.reason == "skip_late" for record in history)


def test_a_freeze_declared_during_downtime_stops_the_drill_that_is_due(scheduler):
    (slot,) = scheduler.preview("drill", count=1)
    scheduler.downtime(slot.at - scheduler.now + timedelta(minutes=1))
    scheduler.add_absence(slot.local.date(), kind="freeze")
    assert scheduler.advance("1m")[0].reason == "skip_absent"
