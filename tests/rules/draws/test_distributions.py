import random
from datetime import date, timedelta
from itertools import combinations, pairwise, product

import pytest

from tests.rules.draws.support import by_date, follows, is_uniform
from tests.scheduler.support import at, upcoming

pytestmark = pytest.mark.slow

FIRST = "2027-01-04T00:00"


def valid_sets(minutes, count, gap):
    return [s for s in combinations(minutes, count) if all(b - a >= gap for a, b in pairwise(s))]


def drawn_sets(days, **options):
    return [tuple(s.at.minute for s in day) for day in by_date(FIRST, days, **options).values()]


def first_gaps(after, count, **options):
    return [upcoming(after, 1, seed=f"gap-{n}", **options)[0].at for n in range(count)]


def test_a_single_draw_is_uniform_and_reaches_both_ends():
    assert is_uniform(drawn_sets(1000, daily="09:00..09:09"), valid_sets(range(10), 1, 1))


def test_the_parts_of_a_day_are_uniform_and_independent():
    drawn = drawn_sets(2000, daily="09:00..09:03, 12:00..12:03, 17:00..17:03")
    assert is_uniform(drawn, product(range(4), repeat=3))


def test_about_is_uniform_over_a_quarter_of_an_hour_each_way():
    assert is_uniform(drawn_sets(1000, daily="about 9:30"), product(range(15, 46)))


def test_the_check_out_of_any_session_is_uniform_and_independent_of_the_check_in():
    pair = {"checkin": "08:00..08:03", "checkout": "17:00..17:07", "session": "any"}
    assert is_uniform(drawn_sets(2000, **pair), product(range(4), range(8)))


@pytest.mark.parametrize(("count", "gap"), [(2, 1), (3, 3), (4, 2), (2, 7)])
def test_times_is_uniform_over_the_valid_sets(count, gap):
    drawn = drawn_sets(2000, daily="09:00..09:09", times=count, min_gap=f"{gap}m")
    assert is_uniform(drawn, valid_sets(range(10), count, gap))


def test_the_statistic_rejects_drawing_in_turn_and_sorting_independent_draws():
    rng = random.Random(1)

    def in_turn():
        first = rng.randint(0, 3)
        second = rng.randint(first + 3, 6)
        return first, second, rng.randint(second + 3, 9)

    def sorted_slack():
        return tuple(s + 3 * n for n, s in enumerate(sorted(rng.choices(range(4), k=3))))

    for sampler in (in_turn, sorted_slack):
        assert not is_uniform([sampler() for _ in range(2000)], valid_sets(range(10), 3, 3))


@pytest.mark.parametrize("gap", [1, 3, 5])
def test_blocks_is_uniform_over_the_sets_with_one_draw_in_each(gap):
    drawn = drawn_sets(2000, daily="09:00..09:12", times=3, min_gap=f"{gap}m", spread="blocks")
    one_in_each = set(product(range(4), range(4, 8), range(8, 13)))
    assert is_uniform(drawn, one_in_each.intersection(valid_sets(range(13), 3, gap)))


@pytest.mark.parametrize(
    ("after", "daily", "minutes"),
    [
        ("2027-03-28T00:00", "01:57..03:02", range(57, 63)),
        ("2027-10-30T23:00", "01:58..02:02", [58, 59, 60, 61, 62, 120, 121, 122]),
        ("2027-01-04T22:00", "23:57..00:02", range(57, 63)),
    ],
    ids=["clocks go forward", "clocks go back", "midnight"],
)
def test_times_is_uniform_over_the_minutes_that_exist(after, daily, minutes):
    options = {"daily": daily, "times": 2, "min_gap": "2m", "timezone": "Europe/Berlin"}
    drawn = [
        tuple((s.at - at(after)) // timedelta(minutes=1) for s in slots)
        for slots in (upcoming(after, 2, seed=f"s{n}", **options) for n in range(500))
    ]
    assert is_uniform(drawn, valid_sets(minutes, 2, 2))


@pytest.mark.parametrize(
    ("options", "slots"),
    [
        ({"daily": "09:00"}, 1),
        ({"daily": "09:00..10:00", "times": 3}, 3),
        ({"session": "9h", "calendar": "every day"}, 2),
    ],
)
def test_chance_keeps_whole_days_independently(options, slots):
    days = by_date(FIRST, 3000, chance=0.3, **options)
    assert {len(day) for day in days.values()} == {slots}
    kept = [str(date(2027, 1, 4) + timedelta(n)) in days for n in range(3000)]
    weights = {(True, True): 9, (True, False): 21, (False, True): 21, (False, False): 49}
    assert follows(zip(kept[::2], kept[1::2], strict=True), weights)


def test_chance_neither_moves_nor_favours_a_minute():
    every_day = by_date(FIRST, 2000, daily="09:00..09:09")
    some_days = by_date(FIRST, 2000, daily="09:00..09:09", chance=0.3)
    assert some_days.items() <= every_day.items()
    assert is_uniform([day[0].at.minute for day in some_days.values()], range(10))


@pytest.mark.parametrize("cadence", [{"cron": "*/10 * * * * *"}, {"every": "10s"}])
@pytest.mark.parametrize(("jitter", "longest"), [("4s", 4), ("10s", 9), ("1h", 9)])
def test_jitter_is_uniform_independent_and_shifts_no_later_slot(cadence, jitter, longest):
    options = {"jitter": jitter, "not_before": FIRST, "seed": "draws", **cadence}
    slots = upcoming("2027-01-03T00:00", 2000, **options)
    delays = [(slot.at - at(FIRST)).total_seconds() - 10 * n for n, slot in enumerate(slots)]
    pairs = zip(delays[::2], delays[1::2], strict=True)
    assert is_uniform(pairs, product(range(longest + 1), repeat=2))


def test_a_random_gap_is_uniform():
    drawn = first_gaps(FIRST, 600, random="2h..12h")
    assert is_uniform([moment.hour for moment in drawn], range(2, 12))


@pytest.mark.parametrize(
    ("after", "options", "open_hours"),
    [
        ("2027-01-04T15:00", {"random": "1h..21h"}, {4: [16, 17], 5: [9, 10, 11]}),
        ("2027-01-08T15:00", {"random": "1h..68h"}, {8: [16, 17], 11: [9, 10]}),
        ("2027-01-08T19:00", {"random": "1h..2h"}, {11: range(9, 18)}),
        (
            "2027-01-08T12:00",
            {"random": "1h..3d", "between": "22:00..02:00"},
            {8: [22, 23], 9: [0, 1]},
        ),
        ("2027-01-08T21:00", {"random": "1h..53h", "between": None}, {8: [22, 23], 11: [0, 1]}),
    ],
    ids=["overnight", "weekend", "nothing open", "across midnight", "calendar alone"],
)
def test_between_is_uniform_over_open_time(after, options, open_hours):
    drawn = first_gaps(after, 600, **{"between": "09:00..18:00", "calendar": "weekdays", **options})
    cells = [(d, h, half) for d, hours in open_hours.items() for h in hours for half in (0, 1)]
    assert is_uniform([(m.day, m.hour, m.minute // 30) for m in drawn], cells)


@pytest.mark.parametrize(
    ("after", "utc_hours"), [("2027-03-27T12:00", [0, 1]), ("2027-10-30T12:00", [23, 0, 1, 2])]
)
def test_between_is_uniform_in_real_time_when_the_clocks_change(after, utc_hours):
    drawn = first_gaps(
        after, 400, random="1h..20h", between="01:00..04:00", timezone="Europe/Berlin"
    )
    assert is_uniform([moment.hour for moment in drawn], utc_hours)
