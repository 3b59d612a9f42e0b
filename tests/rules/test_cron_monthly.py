from datetime import UTC, datetime
from itertools import islice

import pytest

from whenabouts import Schedule

START = datetime(2027, 1, 1, tzinfo=UTC)


def slots(count, **options):
    return [slot.at for slot in islice(Schedule(timezone="UTC", **options).upcoming(START), count)]


@pytest.mark.parametrize(
    ("days", "rule", "roll"),
    [
        ("1 * *", "the 1st of the month", "next"),
        ("12 * ?", "the 12th of the month", "next"),
        ("31 * *", "FREQ=MONTHLY;BYMONTHDAY=31", "next"),
        ("1 */3 *", "FREQ=MONTHLY;BYMONTH=1,4,7,10;BYMONTHDAY=1", "next"),
        ("L * *", "last day of the month", "previous"),
        ("L-2 * *", "FREQ=MONTHLY;BYMONTHDAY=-3", "previous"),
        ("* * MON#3", "third Monday of the month", "next"),
        ("* * MON#5", "FREQ=MONTHLY;BYDAY=5MO", "next"),
        ("* * FRIL", "last Friday of the month", "previous"),
    ],
)
def test_a_monthly_cron_with_a_calendar_is_warned_with_a_rule_for_the_same_days(days, rule, roll):
    (warning,) = Schedule(cron=f"0 9 {days}", calendar="US", timezone="UTC").warnings
    assert f'on_days = "{rule}" and roll = "{roll}"' in str(warning)
    assert slots(24, on_days=rule, daily="09:00") == slots(24, cron=f"0 9 {days}")


@pytest.mark.parametrize(
    ("days", "calendar"),
    [
        ("1 * *", None),
        ("1 * *", "every day"),
        ("1,15 * *", "US"),
        ("* * MON", "US"),
        ("1 * MON", "US"),
        ("LW * *", "weekdays"),
        ("* * MON#3", "weekdays"),
    ],
)
def test_a_cron_that_loses_no_month_is_not_warned(days, calendar):
    assert not Schedule(cron=f"0 9 {days}", calendar=calendar, timezone="UTC").warnings
