"""The matcher against a walk that reads the clock at every tick and shares no code with it."""

import random
from bisect import bisect_right
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from whenabouts.rules.cron import parse_cron
from whenabouts.rules.instants import SECOND, to_datetime, to_instant

DAY = 86_400
TICK = 300
YEARS = {
    "Europe/Berlin": 2027,
    "Europe/Dublin": 2025,
    "America/New_York": 2027,
    "America/St_Johns": 2024,
    "America/Santiago": 2025,
    "America/Havana": 2025,
    "America/Nuuk": 2024,
    "America/Sao_Paulo": 2018,
    "America/Caracas": 2016,
    "Africa/Cairo": 2010,
    "Africa/Casablanca": 2024,
    "Asia/Tehran": 2021,
    "Asia/Pyongyang": 2015,
    "Antarctica/Troll": 2025,
    "Antarctica/Casey": 2010,
    "Australia/Lord_Howe": 2025,
    "Pacific/Chatham": 2025,
    "Pacific/Apia": 2011,
    "Pacific/Kwajalein": 1969,
}
SECONDS = {"": [0], "0": [0], "20": [20], "*/30": [0, 30]}
MINUTES = {
    "0": [0],
    "30": [30],
    "15,45": [15, 45],
    "0-59/5": range(0, 60, 5),
    "*/20": [0, 20, 40],
    "*/60": [0],
}
HOURS = {
    **{str(hour): [hour] for hour in (0, 1, 2, 3, 12, 23)},
    "1-3": [1, 2, 3],
    "23-2": [23, 0, 1, 2],
    "0-23": range(24),
    "*": range(24),
    "*/2": range(0, 24, 2),
}


def changes(zone, year):
    start = int(datetime(year, 1, 1, tzinfo=UTC).timestamp())
    days = range(start, start + 366 * DAY, DAY)
    offset = lambda moment: datetime.fromtimestamp(moment, zone).utcoffset()  # noqa: E731
    return [day for day in days if offset(day) != offset(day + DAY)]


def walk(clock, matches, seconds, real_time):
    """Every zone above changes on a tick, and every minute above lies on one."""
    fired, tick = set(), timedelta(seconds=TICK)
    latest = clock[0][1] - tick
    for moment, wall in clock:
        if matches(wall) and (real_time or wall > latest):
            fired.update(moment + second for second in seconds)
        while latest < wall:
            latest += tick
            if latest < wall and matches(latest) and not real_time:
                fired.add(moment)
    return sorted(fired)


@pytest.mark.parametrize(("name", "year"), YEARS.items())
@pytest.mark.slow
def test_the_matcher_agrees_with_a_walk_round_each_clock_change(name, year):
    zone, rng = ZoneInfo(name), random.Random(name)
    compared = 0
    for change in changes(zone, year):
        ticks = range(change - 4 * DAY, change + 9 * DAY, TICK)
        clock = [(t, datetime.fromtimestamp(t, zone).replace(tzinfo=None)) for t in ticks]
        near = datetime.fromtimestamp(change, zone).isoweekday()
        for _ in range(25):
            second, minute, hour = (rng.choice(list(f)) for f in (SECONDS, MINUTES, HOURS))
            weekday = rng.choice(["*", str(near), str(near % 7 + 1)])

            def matches(wall, minute=minute, hour=hour, weekday=weekday):
                on_time = wall.minute in MINUTES[minute] and wall.hour in HOURS[hour]
                return on_time and weekday in ("*", str(wall.isoweekday()))

            expected = walk(clock, matches, SECONDS[second], "*" in (minute[0], hour[0]))
            text = f"{second} {minute} {hour} * * {weekday}"
            cron = parse_cron(text)
            questions = [ticks[0], *range(change - 3600, change + DAY + 7200, 1500), *expected[:-1]]
            for now in questions:
                if (index := bisect_right(expected, now)) < len(expected):
                    answer = cron.next_after(now * SECOND + rng.choice([0, SECOND - 1]), zone)
                    assert answer == expected[index] * SECOND, (text, now)
                    compared += 1
    assert compared > 1000


def next_in_berlin(text, after):
    instant = to_instant(datetime.fromisoformat(after))
    zone = ZoneInfo("Europe/Berlin")
    return to_datetime(parse_cron(text).next_after(instant, zone), zone).isoformat()


def test_a_repeated_hour_is_followed_even_when_the_next_match_has_the_same_offset():
    after = "2025-10-26T02:45:00+02:00"
    assert next_in_berlin("*/30 2 26 6,10 *", after) == "2025-10-26T02:00:00+01:00"


def test_a_gap_months_ahead_moves_a_fixed_time_and_drops_a_starred_one():
    after = "2024-07-01T00:00:00+02:00"
    assert next_in_berlin("30 2 30 3 *", after) == "2025-03-30T03:00:00+02:00"
    assert next_in_berlin("*/30 2 30 3 *", after) == "2026-03-30T02:00:00+02:00"


def test_a_repeated_time_months_ahead_fires_on_its_first_pass():
    after = "2025-01-01T00:00:00+01:00"
    assert next_in_berlin("30 2 26 10 *", after) == "2025-10-26T02:30:00+02:00"


def test_a_starred_time_that_every_year_skips_has_no_firing():
    after = to_instant(datetime(9900, 1, 1, tzinfo=UTC))
    assert parse_cron("* 2 * 3 SUNL").next_after(after, ZoneInfo("Europe/Berlin")) is None
