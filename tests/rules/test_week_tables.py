"""Several times a day, `about`, and hours by weekday. 4 January 2027 is a Monday."""

import random
from datetime import date, timedelta

import holidays
import pytest

from tests.rules.draws.support import by_date
from tests.scheduler.support import MONDAY, fake, moments, ran, upcoming, work
from whenabouts import Calendar, Schedule

OFFICE = {
    "checkin": "about 8",
    "checkout": {"Mon-Thu": "about 17", "Fri": "about 14", "eve": "about 12"},
    "session": "any",
    "calendar": "DE-BY",
}
WEEK = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]


def local(count, after=MONDAY, **options):
    return [f"{slot.local:%d %H:%M}" for slot in upcoming(after, count, seed="s", **options)]


def test_each_part_has_one_slot_in_order_of_time():
    assert local(3, daily="14:30, 09:00") == ["04 09:00", "04 14:30", "05 09:00"]


def test_adding_a_later_part_does_not_move_the_first():
    assert local(6, daily="08:00..09:00, about 17")[::2] == local(3, daily="08:00..09:00")


def test_parts_in_a_skipped_hour_are_one_slot():
    slots = local(3, "2027-03-27T22:00", daily="02:10, 02:40, 09:00", timezone="Europe/Berlin")
    assert slots == ["28 03:00", "28 09:00", "29 02:10"]


def test_a_closure_has_an_eve_and_a_weekend_has_none():
    calendar = Calendar(weekdays="Mon-Fri", days_off=["2027-01-06..2027-01-07"])
    slots = local(3, daily={"weekdays": "17:00", "eve": "12:00"}, calendar=calendar)
    assert slots == ["04 17:00", "05 12:00", "08 17:00"]


def test_a_pair_with_a_table_has_no_calendar_unless_it_names_one():
    pair = {"checkin": {"Sat": "about 8"}, "session": "any"}
    assert [slot[:2] for slot in local(4, **pair)] == ["09", "09", "16", "16"]


def test_a_session_may_differ_by_weekday():
    pair = {"checkin": {"Mon, Tue": "about 8"}, "checkout": "10:00..20:00", "extra": "0m"}
    slots = moments(upcoming(MONDAY, 4, seed="s", session={"Mon": "8h", "Tue": "4h"}, **pair))
    assert [slots[1] - slots[0], slots[3] - slots[2]] == [timedelta(hours=8), timedelta(hours=4)]


@pytest.mark.parametrize("seed", range(5))
def test_a_table_agrees_with_a_walk_through_the_year(seed):
    rng = random.Random(seed)
    table = {
        key: [f"{hour:02}:30" for hour in sorted(rng.sample(range(4, 23), rng.randint(1, 3)))]
        for key in [*rng.sample(WEEK, 4), "eve"]
    }
    closed = holidays.country_holidays("DE", subdiv="BY")
    expected = {}
    for day in (date(2027, 1, 1) + timedelta(ahead) for ahead in range(365)):
        key = "eve" if day + timedelta(1) in closed else WEEK[day.weekday()]
        if day.weekday() < 5 and day not in closed and key in table:
            expected[day.isoformat()] = table[key]
    daily = {key: ", ".join(times) for key, times in table.items()}
    days = by_date("2027-01-01T00:00", 365, daily=daily, calendar="DE-BY", timezone="Europe/Berlin")
    assert {day: [f"{s.local:%H:%M}" for s in slots] for day, slots in days.items()} == expected


@pytest.mark.parametrize(
    "options",
    [OFFICE, {"daily": "about 9, 14:30"}, {"daily": {"Mon": "09:00, 12:00", "Sat": "~7"}}],
)
def test_a_stored_job_runs_what_was_previewed(store_url, options):
    with fake(store_url) as scheduler:
        scheduler.add("job", call=work, seed="s", **options)
        slots = ran(scheduler.advance("7d"))
    assert len(slots) >= 3
    assert slots == moments(upcoming(MONDAY, len(slots), seed="s", **options))


@pytest.mark.parametrize(
    ("before", "after", "hours"),
    [
        ("09:00", "09:00, 14:00", [9, 14]),
        ("09:00, 14:00", "09:00, 16:00", [9, 16]),
        ("09:00, 14:00", "07:00, 09:00, 14:00", [9, 14]),
        ("09:00, 14:00", "07:00, 09:00..13:00", [9]),
        ("09:00, 14:00", {"Tue": "09:00, 14:00"}, [9]),
    ],
)
def test_an_edit_between_two_parts_repeats_neither(before, after, hours):
    with fake() as scheduler:
        scheduler.add("job", call=work, seed="s", daily=before)
        scheduler.advance("9h 1m")
        scheduler.add("job", call=work, seed="s", daily=after)
        assert [slot.hour for slot in ran(scheduler.advance("14h"))] == hours


@pytest.mark.parametrize(
    ("options", "english", "russian"),
    [
        ({"daily": "09:00, 14:30"}, "at 09:00 and 14:30 every day", "в 09:00 и 14:30 каждый день"),
        (
            {"daily": {"Mon-Thu": "09:00", "Fri": "10:00"}},
            "at 09:00 Monday to Thursday and at 10:00 on Fridays",
            "в 09:00 с понедельника по четверг и в 10:00 по пятницам",
        ),
        (
            OFFICE,
            "13:45–14:15 on Fridays and 11:45–12:15 on holiday eves",
            "13:45–14:15 по пятницам и 11:45–12:15 в предпраздничные дни",
        ),
    ],
)
def test_it_reads_as_a_sentence(options, english, russian):
    schedule = Schedule(timezone="UTC", **options)
    assert schedule.describe("en").endswith(f"{english} (UTC)")
    assert schedule.describe("ru").endswith(f"{russian} (UTC)")
