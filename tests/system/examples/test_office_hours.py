from datetime import date, datetime, time, timedelta

from tests.scheduler.support import BERLIN
from whenabouts.testing import FakeScheduler

YEAR = [date(2027, 1, 1) + timedelta(days) for days in range(365)]
WEEKDAY_HOLIDAYS = {
    date(2027, month, day)
    for month, day in [(1, 1), (1, 6), (3, 26), (3, 29), (5, 6), (5, 17), (5, 27), (11, 1)]
}
# Christmas Day and New Year's Day 2028 are Saturdays, and so is 1 May.
EVES = {
    date(2027, month, day)
    for month, day in [(1, 5), (3, 25), (4, 30), (5, 5), (5, 26), (12, 24), (12, 31)]
}


def test_a_year_with_a_vacation_added_at_noon_leaves_no_start_without_its_stop(copy_of):
    folder = copy_of("office_hours")
    log = folder / "staging.log"
    first, last = date(2027, 8, 4), date(2027, 8, 20)
    with FakeScheduler(now="2027-01-01T00:00+01:00", seed="office") as scheduler:
        scheduler.apply(folder / "whenabouts.toml")
        scheduler.sleep(datetime.fromisoformat("2027-08-04T12:00+02:00") - scheduler.now)
        assert log.read_text().endswith("start\n")
        scheduler.add_absence(first, last, jobs=["staging"])
        history = scheduler.advance(datetime.fromisoformat("2028-01-01T00:00Z") - scheduler.now)

    working = [day for day in YEAR if day.weekday() < 5 and day not in WEEKDAY_HOLIDAYS]
    away = [day for day in working if first < day <= last]
    lines = [line.split() for line in log.read_text().splitlines()]
    switched = [(datetime.fromisoformat(slot).astimezone(BERLIN), action) for slot, action in lines]
    assert [(slot.date(), action) for slot, action in switched] == [
        (day, action) for day in working if day not in away for action in ("start", "stop")
    ]
    for (start, _), (stop, _) in zip(switched[::2], switched[1::2], strict=True):
        closes = 12 if stop.date() in EVES else 14 if stop.weekday() == 4 else 17
        assert time(7, 30) <= start.time() <= time(8, 10)
        assert time(closes - 1, 45) <= stop.time() <= time(closes, 15), stop
    assert {record.slot.date() for record in history if record.reason == "skip_absent"} >= set(away)


def test_downtime_may_cost_a_start_but_never_a_stop(copy_of):
    folder = copy_of("office_hours")
    with FakeScheduler(now="2027-01-11T00:00+01:00", seed="office") as scheduler:
        scheduler.apply(folder / "whenabouts.toml")
        scheduler.downtime("12h")
        scheduler.sleep("1d")
        scheduler.downtime("12h")
        scheduler.sleep("1h")
    lines = [line.split() for line in (folder / "staging.log").read_text().splitlines()]
    assert [(slot[:10], action) for slot, action in lines] == [
        ("2027-01-11", "stop"),
        ("2027-01-12", "start"),
        ("2027-01-12", "stop"),
    ]
