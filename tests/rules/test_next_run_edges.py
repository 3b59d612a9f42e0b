from datetime import time

import pytest

from tests.rules.support import ZONE, at
from whenabouts import Schedule
from whenabouts.rules import Window, decide_next_run, describe_schedule
from whenabouts.rules.cron import parse_cron
from whenabouts.rules.instants import to_datetime, utc_text

PAIR = {"checkin": "08:00..08:01", "session": "1h", "extra": "0m", "checkout": "17:00..18:00"}


@pytest.mark.parametrize(
    ("options", "now", "expected"),
    [
        (PAIR, at("12:00"), "2027-01-04T17:00"),
        (PAIR, at("17:00", 8), "2027-01-11T08:0"),
        ({"daily": "09:00"}, at("09:00"), "2027-01-05T09:00"),
    ],
)
def test_the_next_run_is_given_in_the_zone_of_the_question(options, now, expected):
    schedule = Schedule(timezone=ZONE.key, seed="seed", **options)
    moment = decide_next_run(schedule, to_datetime(now, ZONE), 1, 0).at
    assert moment.isoformat().startswith(expected)
    assert moment.tzinfo is ZONE


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("20 */5 * * * *", at("09:01"), "2027-01-04T00:05:20Z"),
        ("20 0 9 5 * *", at("08:00"), "2027-01-05T00:00:20Z"),
        ("0 9 31 11,12 *", at("08:00"), "2027-12-31T00:00:00Z"),
        ("0 9 L 12 *", at("08:00"), "2027-12-31T00:00:00Z"),
        ("0 9 2W 10 *", at("08:00"), "2027-10-01T00:00:00Z"),
        ("0 9 L,6 * *", at("08:00"), "2027-01-06T00:00:00Z"),
    ],
)
def test_cron_at_the_edges_of_its_fields(cron, after, expected):
    assert utc_text(to_datetime(parse_cron(cron).next_after(after, ZONE), ZONE)) == expected


def test_a_schedule_is_described_in_english_unless_asked_otherwise():
    schedule = Schedule(every="1h", timezone="UTC")
    assert describe_schedule(schedule) == "every hour (UTC)"
    assert describe_schedule(schedule, "ru") == "каждый час (UTC)"


def test_a_window_includes_both_ends():
    window = Window(time(8), time(9))
    assert [window.contains(time(hour)) for hour in (7, 8, 9, 10)] == [False, True, True, False]
