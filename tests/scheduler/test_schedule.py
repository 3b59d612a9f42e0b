import copy
import pickle
from dataclasses import FrozenInstanceError

import pytest

from tests.scheduler.support import MONDAY, at, drawn_minute, fake, moments, ran, upcoming, work
from whenabouts import Schedule, ScheduleError


def test_a_schedule_is_a_frozen_value():
    one, same = Schedule(every="90m", timezone="UTC"), Schedule(every="1.5h", timezone="utc")
    assert len({one, same, copy.deepcopy(one), pickle.loads(pickle.dumps(one))}) == 1
    assert one != Schedule(every="90m", timezone="UTC", seed="s")
    with pytest.raises(FrozenInstanceError):
        one.timezone = "Asia/Tokyo"


def test_schedules_that_mean_the_same_are_equal_whatever_they_warned_of():
    clamped, plain = Schedule(random="1s..1h"), Schedule(random="1m..1h")
    assert (len(clamped.warnings), len(plain.warnings)) == (1, 0)
    assert len({clamped, plain}) == 1
    assert len(fake().add("job", schedule=clamped, call=work).warnings) == 1


@pytest.mark.parametrize("option", ["command", "call", "http", "attempts", "notify", "self"])
def test_a_schedule_refuses_what_does_not_say_when(option):
    with pytest.raises(ScheduleError, match=option):
        Schedule(**{"every": "1h", option: "x"})


def test_a_schedules_seed_is_neither_shown_nor_read_from_the_environment(monkeypatch):
    monkeypatch.setenv("HIDDEN", "value")
    schedule = Schedule(daily="10:00..16:00", seed="${HIDDEN}")
    assert "HIDDEN" not in repr(schedule) + schedule.describe()
    expected = at("2027-01-04T10:00") + drawn_minute(b"${HIDDEN}", "2027-01-04", 361)
    assert fake().add("job", schedule=schedule, call=work).next_run == expected


@pytest.mark.parametrize(
    ("options", "exact"),
    [
        ({"cron": "0 9 * * *"}, True),
        ({"cron": "H 9 * * *"}, False),
        ({"cron": "H 9 * * *", "seed": "s"}, True),
        ({"cron": "0 9 * * *", "jitter": "5m"}, False),
        ({"once": "2027-02-01T09:00"}, True),
        ({"every": "1h"}, False),
        ({"every": "1h", "not_before": "2027-01-01"}, True),
        ({"daily": "09:00"}, True),
        ({"daily": "09:00..10:00"}, False),
        ({"daily": "09:00..10:00", "seed": "s"}, True),
        ({"session": "9h"}, False),
        ({"session": "9h", "seed": "s"}, True),
        ({"random": "1h..2h"}, False),
        ({"random": "1h..2h", "seed": "s"}, False),
    ],
)
def test_slots_are_exact_unless_a_seed_or_an_anchor_is_lacking(options, exact):
    assert {slot.exact for slot in upcoming(MONDAY, 3, **options)} == {exact}


@pytest.mark.parametrize(
    "options",
    [
        {"cron": "H 9 * * *", "jitter": "5m", "max_runs": 3},
        {"once": "2027-01-05T09:00:00.25"},
        {"every": "31h", "not_before": "2027-01-01", "not_after": "2027-01-12T12:00"},
        {"daily": "22:00..02:00", "calendar": "weekdays", "not_after": "2027-01-12"},
        {"session": "9h", "max_runs": 6},
        {"session": "9h", "calendar": "every day", "max_runs": 7},
    ],
)
def test_a_job_runs_at_the_slots_of_the_schedule_that_it_was_given(options):
    options = {**options, "timezone": "America/New_York", "seed": "s"}
    schedule, scheduler = Schedule(**options), fake()
    job = scheduler.add("job", schedule=schedule, call=work)
    assert scheduler.add("job", call=work, **options) == job
    assert ran(scheduler.advance("14d")) == moments(schedule.upcoming(at(MONDAY)))


def test_upcoming_begins_with_the_checkout_of_a_day_under_way():
    slots = upcoming("2027-01-04T12:00", 2, session="9h", seed="s")
    assert [(slot.at.day, slot.kind) for slot in slots] == [(4, "checkout"), (5, "checkin")]


def test_a_schedule_without_a_zone_takes_the_schedulers():
    job = fake(timezone="Asia/Tokyo").add("job", schedule=Schedule(daily="12:00"), call=work)
    assert (job.timezone, job.next_run) == ("Asia/Tokyo", at("2027-01-04T03:00"))


@pytest.mark.parametrize(
    "options",
    [
        {"schedule": Schedule(every="1h"), "every": "2h"},
        {"schedule": Schedule(every="1h"), "cron": "@daily"},
        {"schedule": "@daily"},
    ],
)
def test_a_schedule_beside_a_cadence_or_of_another_type_is_refused(options):
    with pytest.raises(ScheduleError):
        fake().add("job", call=work, **options)
