from datetime import date, time, timedelta

import pytest

from tests.scheduler.support import MONDAY, at, drawn_minute, fake, moments, ran, upcoming, work
from whenabouts import ScheduleError


@pytest.mark.parametrize(
    ("options", "after", "expected"),
    [
        ({"daily": "02:30"}, "2027-03-27", ["03-27 02:30+01", "03-28 03:00+02", "03-29 02:30+02"]),
        ({"daily": "02:30"}, "2027-10-31", ["10-31 02:30+02", "11-01 02:30+01"]),
        ({"cron": "30 2 * * *"}, "2027-03-28", ["03-28 03:00+02", "03-29 02:30+02"]),
        ({"cron": "30 * * * *"}, "2027-10-31", ["10-31 02:30+02", "10-31 02:30+01"]),
        ({"once": "2027-03-28T02:30"}, "2027-03-01", ["03-28 03:00+02"]),
        ({"once": "2027-10-31T02:30"}, "2027-03-01", ["10-31 02:30+02"]),
        ({"once": "2027-10-31T02:30+01:00"}, "2027-03-01", ["10-31 02:30+01"]),
        (
            {"every": "1d", "not_before": "2027-03-27T12:00"},
            "2027-03-01",
            ["03-27 12:00+01", "03-28 13:00+02"],
        ),
        ({"daily": "02:10..02:50"}, "2027-03-28", ["03-28 03:00+02"]),
        ({"checkin": "02:10..02:50"}, "2027-03-28", ["03-28 03:00+02", "03-28 16:30+02"]),
    ],
)
def test_slots_round_a_clock_change_are_named_and_run(options, after, expected):
    options = {**options, "timezone": "Europe/Berlin", "calendar": "every day", "seed": "s"}
    expected = [at(f"2027-{text}") for text in expected]
    assert moments(upcoming(f"{after}T00:00", len(expected), **options)) == expected
    scheduler = fake(now=f"{after}T00:00Z")
    scheduler.add("job", call=work, **options)
    assert ran(scheduler.advance(expected[-1] - scheduler.now)) == expected


def test_a_range_across_midnight_draws_once_for_the_date_on_which_it_opens():
    days = [str(date(2027, 1, 4) + timedelta(days)) for days in range(30)]
    expected = [at(f"{day}T22:00") + drawn_minute(b"s", day, 241) for day in days]
    assert {moment.hour for moment in expected} >= {22, 23, 0, 1}
    options = {"daily": "22:00..02:00", "not_before": days[0], "not_after": days[-1], "seed": "s"}
    assert moments(upcoming("2027-01-01T00:00", 99, **options)) == expected
    scheduler = fake(now="2027-01-01T00:00Z")
    scheduler.add("job", call=work, **options)
    assert ran(scheduler.advance("40d")) == expected
    assert scheduler.get("job").reason == "deadline"


def test_a_friday_night_draw_runs_on_saturday_morning():
    scheduler = fake(now="2027-01-04T12:00Z")
    scheduler.add("job", call=work, daily="23:59..06:00", calendar="weekdays", seed="s")
    assert [f"{slot:%a}" for slot in ran(scheduler.advance("7d"))] == [
        "Tue", "Wed", "Thu", "Fri", "Sat"
    ]  # fmt: skip


def test_every_counts_from_creation_and_slow_runs_do_not_shift_it():
    scheduler = fake(now="2027-01-04T02:01:00Z")
    scheduler.add("job", call=lambda: scheduler.sleep("5s"), every="60s", max_runs=60)
    slots = ran(scheduler.advance("2h"))
    assert (slots[0], slots[59]) == (at("2027-01-04T02:02"), at("2027-01-04T03:01"))


@pytest.mark.parametrize(
    ("anchor", "first"), [("2026-01-01T00:10", "2027-01-04T00:10"), (MONDAY, MONDAY)]
)
def test_not_before_anchors_every_and_no_slot_precedes_creation(anchor, first):
    scheduler = fake()
    scheduler.add("job", call=work, every="1h", not_before=anchor)
    assert [record.slot for record in scheduler.advance("30m")] == [at(first)]


def test_a_random_gap_counts_from_the_end_of_the_run():
    scheduler = fake()
    scheduler.add("job", call=lambda: scheduler.sleep("10m"), random="1h..1h", max_runs=2)
    assert ran(scheduler.advance("1d")) == [at("2027-01-04T01:00"), at("2027-01-04T02:10")]


def test_a_pair_made_after_the_checkin_begins_tomorrow():
    scheduler = fake(now="2027-01-04T12:00Z")
    scheduler.add("job", call=work, session="9h")
    history = scheduler.advance("36h")
    assert [(r.slot.day, r.kind) for r in history] == [(5, "checkout"), (5, "checkin")]
    assert time(7, 30) <= history[1].slot.time() <= time(8, 10)


def test_days_off_are_skipped_on_record_and_the_next_run_passes_over_them():
    scheduler = fake(now="2027-01-08T12:00Z")
    job = scheduler.add("job", call=work, daily="09:00", calendar="weekdays")
    assert job.next_run == at("2027-01-11T09:00")
    expected = [(9, "skip_non_working_day"), (10, "skip_non_working_day"), (11, "run")]
    assert [(s.at.day, s.decision) for s in scheduler.preview(count=3, skipped=True)] == expected
    assert [(r.slot.day, r.reason or "run") for r in scheduler.advance("3d")][::-1] == expected


@pytest.mark.parametrize(("once", "grace"), [("23:55:00", None), ("20:00:00", "4h")])
def test_a_once_just_past_or_within_its_grace_still_runs(once, grace):
    scheduler = fake()
    scheduler.add("job", call=work, once=f"2027-01-03T{once}", grace=grace)
    assert ran(scheduler.advance("1h")) == [at(f"2027-01-03T{once}")]
    assert scheduler.get("job").reason == "exhausted"


@pytest.mark.parametrize(
    "options",
    [{"once": "2027-01-03T23:54:59"}, {"daily": "09:00", "not_after": "2027-01-04T08:00"}],
)
def test_adding_a_job_that_would_never_run_is_refused_and_leaves_nothing(options):
    scheduler = fake()
    with pytest.raises(ScheduleError, match="will not run"):
        scheduler.add("job", call=work, **options)
    assert (scheduler.jobs(), scheduler.history()) == ([], [])


def test_a_last_checkout_stays_open_over_days_off_until_the_deadline():
    scheduler = fake(now="2027-01-08T00:00Z")
    scheduler.add("job", call=work, session="9h", not_after="2027-01-09T12:00")
    scheduler.advance("12h")
    scheduler.downtime("23h")
    assert len(ran(scheduler.advance("1d"))) == 2
