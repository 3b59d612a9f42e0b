"""Day rules against a walk over every day, and RRULEs against dateutil from their true start."""

import random
from datetime import date, datetime, time
from itertools import groupby, takewhile

import holidays
import pytest
from dateutil.rrule import rrulestr

from tests.rules.days.support import DAY, ZONES, dates, random_date, slot_dates
from whenabouts.rules.days import recurrence

WEEK = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
PERIODS = {
    "week": lambda day: day.isocalendar()[:2],
    "month": lambda day: (day.year, day.month),
    "quarter": lambda day: (day.year, (day.month - 1) // 3),
    "year": lambda day: day.year,
}
BAVARIA = holidays.country_holidays("DE", subdiv="BY")


def random_place(rng, period, works):
    """Its text, and the function that finds it among a period's days."""
    number, weekday = rng.randint(1, 1 if period == "week" else 5), rng.randrange(7)
    day_number = rng.randint(1, 7 if period == "week" else 31)
    return rng.choice(
        [
            (f"{day_number}th day", lambda days: days[:day_number][-1:]),
            ("last day", lambda days: days[-1:]),
            ("last working day", lambda days: [*filter(works, days)][-1:]),
            (f"{number}th working day", lambda days: [*filter(works, days)][number - 1 : number]),
            (
                f"{number}th {WEEK[weekday]}",
                lambda days: [day for day in days if day.weekday() == weekday][number - 1 : number],
            ),
            (
                f"last {WEEK[weekday]}",
                lambda days: [day for day in days if day.weekday() == weekday][-1:],
            ),
        ]
    )


def random_rule(rng, anchor, works):
    """Its text, and the days that it names for some years around the anchor."""
    every, form = rng.choice([1, 1, 2, 3, 5]), rng.choice(["days", "weekdays", "place", "place"])
    walk = dates(date(anchor.year - 1, 1, 1), 2600)
    if form == "days":
        start = anchor if every > 1 else walk[0]
        return f"every {every} days", [day for day in walk if day >= start][::every]
    if form == "weekdays":
        period, weekdays = "week", rng.sample(range(7), rng.randint(1, 3))
        text = ", ".join(WEEK[weekday] for weekday in weekdays)

        def find(days):
            return [day for day in days if day.weekday() in weekdays]
    else:
        period = rng.choice(list(PERIODS))
        text, find = random_place(rng, period, works)
    periods = [find(list(days)) for _, days in groupby(walk, PERIODS[period])]
    if every > 1:
        periods = [[day for day in days if day >= anchor] for days in periods]
        periods = periods[next(index for index, days in enumerate(periods) if days) :: every]
    return f"every {every} {period}s on {text}", [day for days in periods for day in days]


@pytest.mark.parametrize("seed", range(150))
def test_a_rule_gives_the_days_that_a_walk_finds(seed):
    rng = random.Random(seed)
    anchor, roll = random_date(rng), rng.choice([None, "next", "previous"])
    calendar = rng.choice([None, "DE-BY"])

    def works(day):
        return day.weekday() < 5 and not (calendar and day in BAVARIA)

    def rolled(day):
        while roll and not works(day):
            day += DAY if roll == "next" else -DAY
        return day

    text, named = random_rule(rng, anchor, works)
    first = anchor + DAY * rng.choice([0, rng.randrange(700)])
    last = first + DAY * 500
    expected = sorted({day for day in map(rolled, named) if first <= day <= last})
    if calendar and not any(map(works, map(rolled, named))):
        calendar = None
    options = {"on_days": text, "roll": roll, "calendar": calendar, "not_before": anchor}
    if calendar and not roll:
        expected = list(filter(works, expected))
    assert slot_dates(first, last, rng.choice(ZONES), **options) == expected, options


def random_rrule(rng):
    frequency = rng.choice(["DAILY", "WEEKLY", "MONTHLY", "YEARLY"])
    names = [name[:2].upper() for name in WEEK]
    plain = "BYDAY=" + ",".join(rng.sample(names, 3))
    choices = [None, plain, f"{plain};BYSETPOS={rng.choice(['1', '-1', '1,-2'])}"]
    if frequency != "WEEKLY":
        choices.append(f"BYMONTHDAY={rng.randint(1, 28)},{rng.choice([31, -1, -9])}")
    if frequency in ("MONTHLY", "YEARLY"):
        choices.append(f"BYDAY={rng.choice([1, 2, -1, 4])}{rng.choice(names)}")
    parts = [rng.choice(choices), rng.choice([None, None, "BYMONTH=1,2,3,7,11,12"])]
    if frequency == "YEARLY" and rng.random() < 0.4:
        parts = [rng.choice(["BYYEARDAY=60,-1,366", "BYWEEKNO=1,53", f"BYWEEKNO=-1,9;{plain}"])]
    parts += [f"INTERVAL={rng.choice([1, 1, 2, 3, 5])}", f"WKST={rng.choice(names)}"]
    parts.append(rng.choice([None, None, "COUNT=12", "UNTIL=20330615", "UNTIL=20330615T080000"]))
    return ";".join(filter(None, [f"FREQ={frequency}", *parts]))


@pytest.mark.parametrize("seed", range(200))
def test_an_rrule_gives_what_dateutil_does_from_its_true_start(seed):
    rng = random.Random(seed)
    text, anchor = random_rrule(rng), random_date(rng)
    if "WEEKLY" in text and "BYSETPOS" in text:
        # In the first week, dateutil counts positions from the start and the RFC from WKST.
        while f"WKST={WEEK[anchor.weekday()][:2].upper()}" not in text:
            anchor += DAY
    first = anchor + DAY * rng.choice([0, rng.randrange(3000)])
    last = first + DAY * 1100
    # A bare date in UNTIL includes that day, where dateutil would stop at its midnight.
    whole_day = text + "T235959" if text.endswith("20330615") else text
    true = (at.date() for at in rrulestr(whole_day, dtstart=datetime.combine(anchor, time(9))))
    expected = [day for day in takewhile(lambda day: day <= last, true) if day >= first]
    found = slot_dates(first, last, rng.choice(ZONES), on_days=text, not_before=anchor)
    assert found == expected, (text, anchor)


def test_weekly_positions_count_from_the_start_of_the_week():
    rule = "FREQ=WEEKLY;BYDAY=MO,WE,FR;BYSETPOS=1"
    found = slot_dates(date(2027, 1, 6), date(2027, 1, 12), on_days=rule, not_before="2027-01-06")
    assert found == [date(2027, 1, 11)]


def test_an_old_rrule_expands_only_the_year_in_question():
    options = {"on_days": "FREQ=DAILY;INTERVAL=11", "not_before": "2027-01-01"}
    slot_dates(date(2027, 1, 1), date(2027, 2, 1), **options)
    before = recurrence._expanded.cache_info().misses
    assert len(slot_dates(date(2077, 3, 1), date(2077, 4, 2), **options)) == 3
    assert recurrence._expanded.cache_info().misses == before + 1


@pytest.mark.parametrize(
    ("text", "start", "expected"),
    [
        ("every year on 29 Feb", "2027-01-01", "2027-02-28 2028-02-29"),
        ("every 5 months", "2027-01-31", "2027-01-31 2027-06-30 2027-11-30 2028-04-30"),
        ("every year", "2027-03-05", "2027-03-05 2028-03-05"),
        ("every 30 weeks", "2027-03-05", "2027-03-05 2027-10-01 2028-04-28"),
        ("last Monday of May", "2027-01-01", "2027-05-31 2028-05-29"),
    ],
)
def test_yearly_dates_and_bare_intervals(text, start, expected):
    found = slot_dates(date(2027, 1, 1), date(2028, 6, 1), on_days=text, not_before=start)
    assert " ".join(map(str, found)) == expected
