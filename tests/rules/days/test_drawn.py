"""`N random days a week`. 4 January 2027 is a Monday."""

import random
from collections import Counter
from datetime import date
from itertools import combinations, groupby

import pytest

from tests.rules.days.support import DAY, dates, slot_dates
from tests.rules.draws import reference
from tests.rules.draws.support import is_uniform
from tests.scheduler.support import fake, ran, work

MONDAY = date(2027, 1, 4)
SURVEY = {"call": work, "on_days": "3 random days a week", "daily": "09:00..21:00"}


def week_of(day):
    return day.isocalendar()[:2]


@pytest.mark.parametrize(("calendar", "days"), [(None, 7), ("weekdays", 5)])
def test_every_set_of_working_days_is_equally_likely(calendar, days):
    last = MONDAY + DAY * (7 * 1500 - 1)
    found = slot_dates(MONDAY, last, on_days="3 random days a week", calendar=calendar)
    weeks = [tuple(day.weekday() for day in week) for _, week in groupby(found, week_of)]
    assert len(weeks) == 1500
    assert is_uniform(weeks, combinations(range(days), 3))


@pytest.mark.parametrize(("period", "length"), [("month", 31), ("quarter", 90), ("year", 365)])
def test_the_draw_follows_the_documented_formula(period, length):
    days = dates(date(2027, 1, 1), length)
    found = slot_dates(days[0], days[-1], on_days=f"4 random days a {period}", calendar="weekdays")
    assert found == reference.drawn_days("days", days, 4, lambda day: day.weekday() < 5)


def test_a_week_starts_on_the_weekday_of_not_before():
    days = dates(date(2027, 1, 7), 7)
    found = slot_dates(MONDAY, days[-1], on_days="3 random days a week", not_before=days[0])
    assert found == reference.drawn_days("days", days, 3)


@pytest.mark.parametrize("seed", range(12))
def test_a_period_cut_short_draws_among_the_days_left(seed):
    with fake(now="2027-01-06T15:00") as scheduler:
        scheduler.add("job", seed=str(seed), not_after="2027-01-19", **SURVEY)
        weeks = Counter(map(week_of, ran(scheduler.advance("30d"))))
        assert list(weeks.values()) == [3, 3, 2]


def test_only_days_with_hours_are_drawn():
    options = {"on_days": "2 random days a week", "daily": {"weekends": "09:00"}}
    assert slot_dates(MONDAY, MONDAY + 6 * DAY, **options) == dates(date(2027, 1, 9), 2)


@pytest.mark.parametrize("seed", range(25))
def test_no_edit_gives_a_week_more_than_its_number(seed):
    rng = random.Random(seed)
    with fake(now="2027-01-04T00:00") as scheduler:
        for _ in range(30):
            edit = {
                "seed": str(rng.randrange(3)),
                "daily": rng.choice(["09:00..21:00", "07:00", "22:00"]),
                "calendar": rng.choice([None, "weekdays", "DE-BY"]),
                "on_days": f"{rng.randint(2, 3)} random days a week",
            }
            scheduler.add("job", call=work, **edit)
            runs = ran(scheduler.advance(f"{rng.randint(1, 40)}h"))
    assert 2 <= max(Counter(map(week_of, runs)).values()) <= 3


@pytest.mark.parametrize("seed", range(8))
def test_a_new_seed_in_midweek_still_gives_exactly_the_number(seed):
    with fake(now="2027-01-04T00:00") as scheduler:
        scheduler.add("job", seed="first", **SURVEY)
        scheduler.advance("3d")
        scheduler.add("job", seed=str(seed), **SURVEY)
        assert len(ran(scheduler.advance("4d"))) == 3


def test_an_edit_that_does_not_bear_on_the_days_moves_none():
    with fake(now="2027-01-04T00:00") as scheduler:
        scheduler.add("job", seed="s", **SURVEY)
        expected = [slot.at for slot in scheduler.preview("job", count=6)]
        for cap in range(50, 78):
            runs = ran(scheduler.advance("12h"))
            scheduler.add("job", seed="s", max_runs=cap, **SURVEY)
        assert runs == expected
