import pytest

from tests.rules.support import PAIR, at, on, shown, timetable, weekdays
from whenabouts.rules.cadences.base import Moment, Origin, day_nominal
from whenabouts.rules.cadences.gap import gap_end
from whenabouts.rules.cron import parse_cron
from whenabouts.rules.instants import DAY, END_OF_TIME, HOUR, MINUTE, SECOND
from whenabouts.rules.timetable import last_start

ORIGIN = Origin(b"seed", at("00:00"))
ALMOST_ONE = 1 - 1e-12
GAP = {"random": [HOUR, 2 * HOUR]}
OFFICE = {**GAP, "between": [540, 1080]}


def slot(clock, day=4, nominal=None):
    return Moment(at(clock, day), nominal or at(clock, day), on(day))


def drawn(clock, day=4, index=0):
    return slot(clock, day, day_nominal(on(day), index))


def test_the_name_of_a_draw_is_its_date_and_its_place():
    assert day_nominal(on(4), 2) == 20_822 * DAY + 3


@pytest.mark.parametrize(
    ("options", "start", "first", "last", "day"),
    [
        (GAP, at("00:00"), at("01:00"), at("02:00") - SECOND, 4),
        (OFFICE, at("07:30"), at("09:00"), at("09:30"), 4),
        (OFFICE, at("07:30") + 1, at("09:00") + 1, at("09:30") + 1, 4),
        (OFFICE, at("16:30") + 1, at("17:30") + 1, at("17:59:59") + 1, 4),
        (OFFICE, at("01:00"), at("09:00"), at("18:00"), 4),
        (OFFICE, at("20:00"), at("09:00", 5), at("18:00", 5), 5),
        ({**GAP, "between": [1380, 120]}, at("00:30", 5), at("01:30", 5), at("02:00", 5), 4),
        ({**GAP, "calendar": weekdays}, at("22:30", 8), at("23:30", 8), at("23:59:59", 8), 8),
        ({**GAP, "calendar": weekdays}, at("12:00", 9), at("00:00", 11), at("23:59:59", 11), 11),
        ({**GAP, "calendar": weekdays}, at("22:30", 10), at("00:00", 11), at("00:30", 11), 11),
    ],
)
def test_a_gap_is_drawn_from_the_first_open_second_to_the_last(options, start, first, last, day):
    found = [
        timetable(**options).after_run(start, lambda unit=unit: unit) for unit in (0, ALMOST_ONE)
    ]
    assert found == [Moment(first, first, on(day)), Moment(last, last, on(day))]


def test_a_gap_is_whole_seconds_and_none_is_drawn_near_the_end_of_time():
    assert gap_end(0, 0, 3 * SECOND // 2, 0.9) == 0
    latest = END_OF_TIME - 800 * DAY - 2 * HOUR
    assert timetable(**GAP).after_run(latest, lambda: 0).at == latest + HOUR
    assert timetable(**GAP).after_run(latest + 1, lambda: 0) is None
    assert timetable(every=HOUR).after_run(0, lambda: 0) is None


HOURLY = {"cron": "0 * * * *", "jitter": 10 * MINUTE}
DAILY = {"daily": [540, 600]}
# Can draw only 09:00 and 10:00.
ENDS = {**DAILY, "times": 2, "min_gap": 60 * MINUTE}


@pytest.mark.parametrize(
    ("options", "kept", "allowed"),
    [
        (HOURLY, slot("09:10", nominal=at("09:00")), True),
        (HOURLY, slot("09:30"), False),
        (HOURLY, slot("09:00", 6), False),
        (DAILY, drawn("09:00"), True),
        (DAILY, drawn("10:00"), True),
        (DAILY, drawn("10:01"), False),
        (DAILY, drawn("09:30", index=1), False),
        ({**DAILY, "chance": 0.999999}, drawn("09:30"), True),
        ({**DAILY, "chance": 0.000001}, drawn("09:30"), False),
        (ENDS, drawn("09:00"), True),
        (ENDS, drawn("09:01"), False),
        (ENDS, drawn("09:30", index=1), True),
        (ENDS, drawn("10:00", index=2), False),
        ({**ENDS, "spread": "blocks"}, drawn("09:00"), True),
        ({**ENDS, "spread": "blocks"}, drawn("09:30", index=1), False),
        (PAIR, drawn("08:00"), True),
        (PAIR, drawn("08:01"), True),
        (PAIR, drawn("08:02"), False),
        (PAIR, drawn("08:00", 6), False),
        ({**PAIR, "chance": 0.999999}, drawn("08:00"), True),
        ({**PAIR, "chance": 0.000001}, drawn("08:00"), False),
    ],
)
def test_a_slot_is_adopted_only_if_it_could_have_been_drawn(options, kept, allowed):
    fresh = drawn("09:45", 5)
    found = timetable(**options).cadence.adopt(kept, fresh, ORIGIN)
    assert (found.at, found.nominal) == (
        (kept.at, kept.nominal) if allowed else (fresh.at, fresh.nominal)
    )
    assert found.checkout == (at("17:00") if allowed and "checkin" in options else None)


@pytest.mark.parametrize(
    ("options", "moment", "follows"),
    [
        ({**DAILY, "min_gap": HOUR}, drawn("10:00"), False),
        ({**DAILY, "min_gap": HOUR}, drawn("10:00", index=1), True),
        ({**DAILY, "min_gap": HOUR}, drawn("09:59", index=1), False),
        ({**DAILY, "min_gap": 2 * DAY}, drawn("09:00", 5), True),
    ],
)
def test_what_may_follow_the_first_draw_of_a_day(options, moment, follows):
    assert timetable(**options).cadence.may_follow(drawn("09:00"), moment) is follows


def test_a_nominal_time_that_has_fired_may_not_follow_with_another_delay():
    cadence = timetable(every=HOUR).cadence
    assert cadence.may_follow(slot("09:00"), slot("09:30", nominal=at("09:00"))) is False


@pytest.mark.parametrize(
    "options",
    [
        {"every": MINUTE, "jitter": HOUR},
        {"cron": "H * * * *", "jitter": 5 * HOUR},
        {"daily": [1439, 0]},
        {"daily": [0, 480], "times": 2},
        PAIR,
    ],
)
def test_asking_at_any_instant_agrees_with_going_slot_by_slot(options):
    table = timetable(**options)
    moment = table.after(at("12:00"), ORIGIN)
    for _ in range(6):
        following = table.cadence.following(moment, ORIGIN)
        assert table.after(moment.at - 1, ORIGIN) == moment
        assert table.after(moment.at, ORIGIN) == following
        moment = following


def test_a_hashed_cron_takes_the_seed_of_its_job():
    table = timetable(cron="H H * * *")
    expected = parse_cron("H H * * *", b"seed").next_after(0, table.zone)
    assert table.after(0, ORIGIN).at == expected != table.after(0, Origin(b"other", 0)).at


@pytest.mark.parametrize("jitter", [0, DAY])
def test_an_interval_ends_with_time(jitter):
    table = timetable(every=DAY, jitter=jitter)
    assert table.after(END_OF_TIME - 1, Origin(b"seed", END_OF_TIME - 3 * DAY)) is None


@pytest.mark.parametrize(
    ("options", "first"),
    [({"cron": "* * * * *"}, "05 00:00"), ({"daily": [60, 60]}, "05 01:00")],
)
def test_the_next_day_begins_at_midnight(options, first):
    assert shown(timetable(**options).after_day(on(4), slot("01:00"), ORIGIN).at) == first


def test_a_draw_past_midnight_belongs_to_the_day_before():
    table = timetable(daily=[1439, 600], times=20)
    assert table.after_day(on(4), table.after(at("12:00"), ORIGIN), ORIGIN).day == on(5)
    assert timetable(once="2027-01-04T01:00").after(0, ORIGIN) == slot("01:00")
    table = timetable(daily=[1439, 600], not_before="2027-01-05")
    assert table.after(0, ORIGIN).day == on(5)


NIGHT = Moment(at("00:00", 5), 0, on(4))


@pytest.mark.parametrize(
    ("options", "moment", "closes", "deadline"),
    [
        ({"every": HOUR}, slot("09:00"), END_OF_TIME, END_OF_TIME),
        ({"every": HOUR, "calendar": weekdays}, slot("09:00"), at("00:00", 5) - 1, END_OF_TIME),
        ({"every": HOUR, "not_after": "2027-01-05"}, NIGHT, END_OF_TIME, at("00:00", 6) - 1),
        ({"every": HOUR, "not_after": "2027-01-04"}, NIGHT, END_OF_TIME, at("00:05", 5)),
        ({"daily": [1380, 60], "not_after": "2027-01-04"}, NIGHT, at("01:05", 5), at("01:05", 5)),
        ({"daily": [1380, 60], "times": 2}, NIGHT, at("00:05", 5), END_OF_TIME),
        ({"daily": [540, 540]}, slot("09:00"), END_OF_TIME, END_OF_TIME),
        (OFFICE, slot("09:00"), at("18:05"), END_OF_TIME),
        (PAIR, slot("08:00"), at("08:05"), END_OF_TIME),
    ],
)
def test_the_default_window_and_the_deadline(options, moment, closes, deadline):
    table = timetable(**options)
    assert (table.window_end(moment, None), table.deadline(moment)) == (closes, deadline)


def test_a_deadline_lasts_to_the_end_of_its_second():
    assert {last_start(SECOND + part) for part in (0, 1, SECOND - 1)} == {2 * SECOND - 1}


@pytest.mark.parametrize(
    ("options", "clock"), [(HOURLY, "09:10:01"), ({"every": SECOND, "jitter": MINUTE}, "09:00:01")]
)
def test_a_slot_delayed_more_than_the_new_jitter_allows_is_drawn_again(options, clock):
    cadence, kept = timetable(**options).cadence, slot(clock, nominal=at("09:00"))
    found = cadence.adopt(kept, drawn("09:45", 5), ORIGIN)
    assert found == cadence.after(at("09:00") - 1, ORIGIN)
    assert (found.nominal, found.at < kept.at) == (at("09:00"), True)
