import hmac
import json
from collections import Counter
from dataclasses import FrozenInstanceError
from datetime import date, time, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whenabouts.errors import ScheduleError
from whenabouts.rules.draws import (
    DailyMoments,
    TimeRange,
    draw_moments,
    job_seed,
    minute_of,
    random_unit,
    seeded_below,
    seeded_unit,
)
from whenabouts.rules.instants import clock_time

CASES = json.loads((Path(__file__).parents[1] / "cases" / "draws.json").read_text())
SETTINGS = {
    "day": date(2028, 2, 24),
    "seed": b"example",
    "checkin_range": TimeRange(time(7, 30), time(8, 10)),
    "session_length": timedelta(hours=9),
    "extra_max": timedelta(minutes=10),
    "checkout_range": TimeRange(time(16, 30), time(17, 10)),
}
seeded = settings(derandomize=True, deadline=None)
seeds = st.binary(min_size=1, max_size=8)


def draw(**changes):
    return draw_moments(**SETTINGS | changes)


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['seed']} {case['day']}")
def test_each_recorded_draw_is_reproduced(case):
    moments = draw_moments(
        date.fromisoformat(case["day"]),
        case["seed"].encode(),
        TimeRange(*map(time.fromisoformat, case["checkin"])),
        timedelta(minutes=case["session_minutes"]),
        timedelta(minutes=case["extra_minutes"]),
        TimeRange(*map(time.fromisoformat, case["checkout"])),
    )
    assert moments == DailyMoments(*map(time.fromisoformat, (case["check_in"], case["check_out"])))


@seeded
@given(
    st.dates(),
    seeds,
    st.sets(st.integers(0, 1439), min_size=4, max_size=4).map(sorted),
    st.integers(1, 2000),
    st.integers(0, 300),
)
def test_a_pair_keeps_to_its_ranges_and_its_session(day, seed, ends, session, extra):
    checkin, checkout = TimeRange(*map(clock_time, ends[:2])), TimeRange(*map(clock_time, ends[2:]))
    arguments = (day, seed, checkin, timedelta(minutes=session), timedelta(minutes=extra), checkout)
    moments = draw_moments(*arguments)
    assert moments == draw_moments(*arguments)
    assert checkin.start <= moments.check_in <= checkin.end
    assert checkout.start <= moments.check_out <= checkout.end
    length = minute_of(moments.check_out) - minute_of(moments.check_in)
    assert length >= session or moments.check_out == checkout.end
    assert length <= session + extra or moments.check_out == checkout.start


@pytest.mark.slow
def test_check_ins_are_uniform_over_the_range_with_both_ends():
    days = (date(2027, 1, 1) + timedelta(days=n) for n in range(4100))
    counts = Counter(minute_of(draw(day=day).check_in) for day in days)
    assert sorted(counts) == list(range(450, 491))
    # Chi-square with 40 degrees of freedom passes 74 less than once in a thousand.
    assert sum((count - 100) ** 2 / 100 for count in counts.values()) < 74


def test_a_session_that_passes_midnight_ends_with_the_range():
    assert draw(session_length=timedelta(hours=20)).check_out == time(17, 10)


@pytest.mark.parametrize(
    ("key", "misuse"),
    [
        ("range_order", lambda: TimeRange(time(8), time(8))),
        ("range_order", lambda: TimeRange(time(9), time(8))),
        ("checkout_after_checkin", lambda: draw(checkout_range=TimeRange(time(8, 10), time(9)))),
        ("checkout_after_checkin", lambda: draw(checkout_range=TimeRange(time(6), time(7)))),
        ("session_length_not_positive", lambda: draw(session_length=timedelta(0))),
        ("session_length_not_positive", lambda: draw(session_length=timedelta(hours=-1))),
    ],
)
def test_a_bad_setting_is_refused_with_a_translatable_reason(key, misuse):
    with pytest.raises(ScheduleError) as caught:
        misuse()
    reason = caught.value.reason
    assert isinstance(caught.value, ValueError)
    assert reason.key == f"schedule.{key}"
    assert str(caught.value) == reason.render("en") != reason.render("ru")


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: TimeRange(time(8, 0, 1), time(9)),
        lambda: TimeRange(time(8), time(9, 0, 0, 1)),
        lambda: draw(session_length=timedelta(hours=9, seconds=1)),
        lambda: draw(extra_max=timedelta(seconds=90)),
        lambda: draw(extra_max=timedelta(minutes=-1)),
        lambda: draw(seed=b""),
    ],
)
def test_misuse_is_a_bare_value_error(misuse):
    with pytest.raises(ValueError) as caught:
        misuse()
    assert type(caught.value) is ValueError


def test_ranges_and_moments_are_frozen():
    with pytest.raises(FrozenInstanceError):
        SETTINGS["checkin_range"].start = time(1)
    with pytest.raises(FrozenInstanceError):
        draw().check_in = time(1)


def test_a_job_seed_is_the_hmac_of_its_name():
    assert job_seed(b"secret", "отчёт") == hmac.digest(b"secret", "отчёт".encode(), "sha256")


def test_random_units_differ_and_stay_below_one():
    units = {random_unit() for _ in range(200)}
    assert len(units) > 190
    assert all(0 <= unit < 1 for unit in units)


def test_the_largest_entropy_does_not_round_up_to_one(monkeypatch):
    monkeypatch.setattr("os.urandom", lambda size: b"\xff" * size)
    assert 0.999 < random_unit() < 1


@seeded
@given(seeds, st.text(max_size=5), st.integers(1, 2**700))
def test_seeded_numbers_stay_in_range(seed, label, bound):
    assert 0 <= seeded_below(seed, label, bound) < bound
    assert 0 <= seeded_unit(seed, label) < 1


def test_a_bound_wider_than_one_digest_is_covered_whole():
    upper = sum(seeded_below(b"example", str(n), 2**600) >= 2**599 for n in range(400))
    assert 160 < upper < 240
