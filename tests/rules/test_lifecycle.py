import math
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scheduler.support import BERLIN, at
from whenabouts import Schedule
from whenabouts.rules import (
    Finished,
    RunAt,
    deadline_passed,
    decide_next_run,
    random_unit,
    sample_random_next,
)

seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)
SECOND, HOUR = timedelta(seconds=1), timedelta(hours=1)
NOW = at("2027-01-04T09:00")
ALMOST_ONE = math.nextafter(1, 0)
ZONES = ["UTC", "Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"]

instants = st.datetimes(datetime(2020, 1, 1), datetime(2040, 1, 1), timezones=st.just(UTC))
zones = st.sampled_from(ZONES)
units = st.floats(0, 1, exclude_max=True)
gaps = st.integers(60, 366 * 86_400).map(lambda seconds: timedelta(seconds=seconds))
windows = st.tuples(gaps, gaps).map(lambda ends: tuple(sorted(ends)))
recurring = st.sampled_from(
    [
        {"cron": "30 2 * * *"},
        {"cron": "*/20 * * * *", "calendar": "weekdays"},
        {"every": "7h", "not_before": "2019-01-01"},
        {"daily": "22:00..03:00"},
        {"daily": "10:00..16:00", "calendar": "weekdays"},
        {"checkin": "07:30..08:10"},
    ]
)


def schedule(**options):
    return Schedule(**{"timezone": "UTC", "seed": "vector", **options})


@seeded
@given(instants, zones, windows, units)
def test_a_gap_follows_the_formula_in_real_time(now, zone, window, unit):
    shortest, longest = window
    drawn = sample_random_next(now.astimezone(ZoneInfo(zone)), window, unit).astimezone(UTC)
    seconds = math.floor((longest - shortest).total_seconds() * unit)
    assert drawn == now + shortest + seconds * SECOND
    assert shortest <= drawn - now <= longest


@seeded
@given(windows, units, units)
def test_a_larger_unit_never_draws_earlier(window, one, other):
    early, late = (sample_random_next(NOW, window, unit) for unit in sorted([one, other]))
    assert early <= late


@pytest.mark.parametrize(("unit", "seconds"), [(0, 3600), (0.5, 7200), (ALMOST_ONE, 10_799)])
def test_a_gap_is_rounded_down_to_a_second(unit, seconds):
    assert sample_random_next(NOW, (HOUR, 3 * HOUR), unit) == NOW + seconds * SECOND


def test_a_day_long_gap_over_a_clock_change_is_24_hours():
    drawn = sample_random_next(datetime(2027, 3, 27, 12, tzinfo=BERLIN), (24 * HOUR,) * 2, 0.3)
    assert drawn.isoformat() == "2027-03-28T13:00:00+02:00"


@pytest.mark.parametrize("unit", [1, -0.001, 2, math.nan, math.inf])
def test_a_unit_outside_its_interval_is_refused(unit):
    with pytest.raises(ValueError, match="unit"):
        sample_random_next(NOW, (HOUR, HOUR), unit)


@pytest.mark.parametrize("window", [(2 * HOUR, HOUR), (-HOUR, HOUR)])
def test_a_reversed_or_negative_window_is_refused(window):
    with pytest.raises(ValueError, match="window"):
        sample_random_next(NOW, window, 0.5)


def test_a_naive_datetime_is_refused():
    naive = datetime(2027, 1, 4)
    with pytest.raises(ValueError, match="zone"):
        sample_random_next(naive, (HOUR, HOUR), 0)
    with pytest.raises(ValueError, match="zone"):
        deadline_passed(NOW, naive)
    with pytest.raises(ValueError, match="zone"):
        decide_next_run(schedule(every="1h"), naive, 0, 0)


def test_random_units_cover_their_interval_and_stay_inside_it():
    assert {math.floor(random_unit() * 10) for _ in range(2000)} == set(range(10))


@seeded
@given(instants, zones, st.integers(-2_000_000, 2_000_000))
def test_a_deadline_compares_whole_seconds(deadline, zone, microseconds):
    now = deadline + timedelta(microseconds=microseconds)
    expected = now.replace(microsecond=0) > deadline.replace(microsecond=0)
    assert deadline_passed(deadline.astimezone(ZoneInfo(zone)), now) is expected
    assert deadline_passed(None, now) is False


def test_a_deadline_tells_the_two_passes_of_a_repeated_hour_apart():
    deadline = datetime(2027, 10, 31, 2, 45, tzinfo=BERLIN)
    assert deadline_passed(deadline, datetime(2027, 10, 31, 2, 15, fold=1, tzinfo=BERLIN))


@pytest.mark.parametrize(
    ("options", "count", "expected"),
    [
        ({"cron": "0 9 * * *"}, 1, "2027-01-05T09:00"),
        ({"every": "90m"}, 1, "2027-01-04T10:30"),
        ({"every": "1h", "not_before": "2027-01-01T00:10"}, 1, "2027-01-04T09:10"),
        ({"random": "1h..3h"}, 1, "2027-01-04T11:00"),
        ({"once": "2027-02-01T00:00"}, 0, "2027-02-01T00:00"),
        ({"daily": "09:00", "max_runs": 2}, 1, "2027-01-05T09:00"),
        ({"daily": "09:00", "not_after": "2027-01-05T09:00"}, 1, "2027-01-05T09:00"),
        ({"daily": "09:00", "not_after": "2027-01-05"}, 1, "2027-01-05T09:00"),
        (
            {"daily": "09:00", "not_before": "2027-01-09", "calendar": "weekdays"},
            0,
            "2027-01-11T09:00",
        ),
    ],
)
def test_the_next_run_is_the_next_slot(options, count, expected):
    assert decide_next_run(schedule(**options), NOW, count, 0.5) == RunAt(at(expected))


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"daily": "09:00", "max_runs": 1, "not_after": "2027-01-04"}, "max_runs"),
        ({"once": "2027-01-04T09:00", "max_runs": 1}, "max_runs"),
        ({"once": "2027-01-04T09:00", "not_after": "2027-01-04"}, "exhausted"),
        ({"daily": "09:00", "not_after": "2027-01-05T08:59:59"}, "deadline"),
        ({"random": "1h..3h", "not_after": "2027-01-04T10:59"}, "deadline"),
        (
            {
                "cron": "0 9 * * SAT",
                "calendar": {"working": "2027-06-05"},
                "not_after": "2027-03-01",
            },
            "deadline",
        ),
    ],
)
def test_the_cap_comes_before_exhaustion_and_that_before_the_deadline(options, reason):
    assert decide_next_run(schedule(**options), NOW, 1, 0.5) == Finished(reason)


def test_an_owed_checkout_comes_before_the_cap():
    pair = schedule(session="9h", max_runs=1)
    check_in, check_out = pair.upcoming(at("2027-01-04T00:00"))
    assert decide_next_run(pair, check_in.at, 1, 0) == RunAt(check_out.at)
    assert decide_next_run(pair, check_out.at, 1, 0) == Finished("max_runs")


def test_a_checkin_whose_checkout_would_pass_the_deadline_is_not_run():
    pair = schedule(session="9h", not_after="2027-01-04T12:00")
    assert decide_next_run(pair, at("2027-01-04T00:00"), 0, 0) == Finished("deadline")


@seeded
@given(recurring, zones, instants, units)
def test_deciding_slot_by_slot_walks_the_upcoming_slots(options, zone, now, unit):
    plan = schedule(timezone=zone, **options)
    for _, slot in zip(range(5), plan.upcoming(now), strict=False):
        assert slot.at > now
        assert decide_next_run(plan, now, 0, unit) == RunAt(slot.at)
        now = slot.at


@seeded
@given(instants, units, st.integers(1, 5), st.integers(0, 6), st.integers(0, 4 * 3600))
def test_a_random_job_never_passes_its_cap_or_its_deadline(now, unit, cap, count, seconds):
    deadline = now.replace(microsecond=0) + seconds * SECOND
    plan = schedule(random="1h..3h", max_runs=cap, not_after=deadline)
    drawn = sample_random_next(now, (HOUR, 3 * HOUR), unit)
    expected = Finished("deadline") if deadline_passed(deadline, drawn) else RunAt(drawn)
    assert decide_next_run(plan, now, count, unit) == (
        Finished("max_runs") if count >= cap else expected
    )
