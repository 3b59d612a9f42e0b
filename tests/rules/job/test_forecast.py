from itertools import islice

import pytest

from tests.rules.support import (
    PAIR,
    advanced,
    at,
    away,
    begun,
    declared,
    finished,
    on,
    shown,
    started,
    turn,
    weekdays,
)
from whenabouts.messages import Message
from whenabouts.rules.absences import Absences
from whenabouts.rules.draws import seeded_unit
from whenabouts.rules.instants import DAY, HOUR
from whenabouts.rules.job.forecast import (
    Forecast,
    Planned,
    fast_forward,
    forecast_context,
    next_run,
)
from whenabouts.rules.job.judging import absence_message

NOON = {"cron": "0 12 * * *"}
ABSENT = ("skip_absent", absence_message(away(4)))


def ahead(job, after, *leaves, count=3, **how):
    return list(islice(Forecast(job, after, turn(at("00:00"), *leaves), **how), count))


@pytest.mark.parametrize(
    ("options", "after", "leaves", "slots"),
    [
        (NOON, at("12:00"), [], ["05 12:00", "06 12:00", "07 12:00"]),
        (NOON, at("13:00", 7), [], ["08 12:00", "09 12:00", "10 12:00"]),
        (NOON, at("00:00"), [away(5, 6)], ["04 12:00", "07 12:00", "08 12:00"]),
        ({**NOON, "calendar": weekdays}, at("00:00", 8), [], ["08 12:00", "11 12:00", "12 12:00"]),
        ({**NOON, "max_runs": 3}, at("12:00", 5), [], ["06 12:00"]),
        ({**NOON, "max_runs": 2}, at("00:00"), [away(4)], ["05 12:00", "06 12:00"]),
        ({**NOON, "not_after": "2027-01-05"}, at("00:00"), [], ["04 12:00", "05 12:00"]),
        ({**PAIR, "not_after": "2027-01-09"}, at("12:00", 9), [], ["09 17:00"]),
        ({**PAIR, "not_after": "2027-01-09"}, at("17:00", 9), [], []),
        ({"random": [HOUR, HOUR]}, at("05:00"), [], ["04 06:00", "04 07:00", "04 08:00"]),
        ({"random": [HOUR, HOUR], "max_runs": 3}, at("02:00"), [], ["04 03:00"]),
    ],
)
def test_the_slots_ahead(options, after, leaves, slots):
    assert [shown(one.at) for one in ahead(begun(**options), after, *leaves)] == slots


def test_skipped_slots_come_with_their_reason_when_asked_for():
    job = begun(cron="0 6,18 * * *")
    assert ahead(job, at("00:00"), away(4), skipped=True) == [
        Planned(at("06:00"), on(4), None, ABSENT),
        Planned(at("18:00"), on(4), None, ABSENT),
        Planned(at("06:00", 5), on(5)),
    ]
    job.status = "paused"
    assert ahead(job, at("00:00")) == []
    assert ahead(job, at("00:00"), skipped=True)[0].skip == ("skip_paused", Message("skip.paused"))


def test_both_halves_of_a_pair_are_foreseen_before_and_after_they_fire():
    job = begun(**PAIR, max_runs=1)
    checkin = job.next.at
    for _ in range(2):
        assert ahead(job, at("00:00")) == [
            Planned(checkin, on(4), "checkin"),
            Planned(at("17:00"), on(4), "checkout"),
        ]
        assert ahead(job, checkin) == [Planned(at("17:00"), on(4), "checkout")]
        found = ahead(job, at("00:00"), away(4), skipped=True)
        assert [one.skip for one in found] == [ABSENT, ABSENT, None]
        assert ahead(job, at("00:00"), away(4))[0].day == on(5)
        advanced(job, checkin)


def test_only_the_first_gap_is_certain_and_the_job_is_left_alone():
    job = begun(random=[HOUR, HOUR])
    assert [one.certain for one in ahead(job, at("00:00"))] == [True, False, False]
    assert (job.next.at, job.gaps_fired) == (at("01:00"), 0)
    started(job, at("01:00"))
    assert ahead(job, at("01:00"), count=1) == [Planned(at("02:00"), on(4), certain=False)]


def test_seeded_gaps_are_foreseen_as_they_will_be_drawn():
    job = begun(random=[HOUR, DAY], seed_given=True)
    for planned in ahead(job, at("00:00"), count=4):
        assert job.next.at == planned.at
        finished(job, started(job, planned.at), "succeeded", planned.at)


def test_an_onlooker_draws_the_same_examples_each_time():
    look = forecast_context(5, Absences())
    assert [look.random_unit(), look.random_unit()] == [
        seeded_unit(b"example", f"example:{number}") for number in (0, 1)
    ]
    assert (look.now, look.why_late(None, 0)) == (5, Message("skip.late_no_process"))


@pytest.mark.parametrize(
    ("options", "first"),
    [(NOON, "05 12:00"), (PAIR, "04 17:00"), ({"random": [HOUR, HOUR]}, "04 13:00")],
)
def test_a_posed_job_goes_on_as_if_it_had_been_running(options, first):
    job = declared(**options)
    fast_forward(job, at("12:00"), turn(at("12:00")))
    assert job.next.at > at("12:00")
    assert shown(ahead(job, at("12:00"))[0].at) == first


def test_the_next_run_is_the_sooner_of_a_retry_and_a_slot_that_will_run():
    job = begun(**NOON, attempts=2)
    assert next_run(job, turn(at("00:00"))) == at("12:00")
    assert next_run(job, turn(at("00:00"), away(4))) == at("12:00", 5)
    run = started(job, at("12:00"))
    assert next_run(job, turn(at("12:00"))) == at("12:00", 5)
    finished(job, run, "failed", at("12:00"))
    assert next_run(job, turn(at("12:00"))) == at("12:00:30")
    job.status = "paused"
    assert next_run(job, turn(at("12:00"))) is None


def test_a_last_slot_is_the_next_run_even_if_it_will_be_skipped():
    job, absent = begun(once="2027-01-04T12:00", attempts=2), turn(at("00:00"), away(4))
    assert next_run(job, absent) == at("12:00")
    advanced(job, at("12:00"))
    assert next_run(job, absent) == at("12:00")
    run = started(job, at("12:00"))
    assert next_run(job, absent) is None
    finished(job, run, "failed", at("12:00"))
    assert next_run(job, absent) == at("12:00:30")
