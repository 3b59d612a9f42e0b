import pytest

from tests.rules.support import (
    PAIR,
    advanced,
    at,
    away,
    begun,
    on,
    turn,
    weekdays,
    why_late,
)
from whenabouts.messages import Message
from whenabouts.rules.absences import Absences
from whenabouts.rules.attempt import WorkingDayVerdict
from whenabouts.rules.instants import END_OF_TIME, HOUR, MINUTE, SECOND
from whenabouts.rules.job.judging import (
    absence_for,
    absence_message,
    day_off_message,
    is_owed,
    judge,
    refusal,
)
from whenabouts.rules.job.overlap import blocked_runs, is_held, overlaps
from whenabouts.rules.job.state import LiveRun

NINE = at("09:00")


def run(slot=NINE, day=4, **fields):
    return LiveRun("key", slot, on(day), slot, **fields)


@pytest.mark.parametrize(
    ("options", "waiting", "answer"),
    [
        ({}, run(window_end=NINE), "run"),
        ({}, run(NINE + 1), "skip_early"),
        ({}, run(0, window_end=1, deadline=2), "skip_late"),
        ({}, run(0, window_end=1, deadline=1), "skip_late"),
        ({}, run(0, window_end=2, deadline=1), "skip_deadline"),
        ({}, run(deadline=NINE), "run"),
        ({}, run(failures=1), "give_up"),
        ({"attempts": 2}, run(failures=1), "retry"),
        ({}, run(day=3), "skip_non_working_day"),
        ({}, run(day=3, manual=True), "run"),
        ({}, run(day=3, checkin="failed"), "run"),
        ({}, run(day=5), "skip_absent"),
        ({}, run(day=5, checkin="skipped"), "skip_absent"),
        ({}, run(day=5, checkin="succeeded"), "run"),
        ({"checkout_needs_checkin": True}, run(), "run"),
        ({"checkout_needs_checkin": True}, run(checkin="succeeded"), "run"),
        ({"checkout_needs_checkin": True}, run(checkin="failed"), "skip_no_checkin"),
        ({"checkout_needs_checkin": True}, run(0, window_end=1, checkin="failed"), "skip_late"),
    ],
)
def test_what_a_waiting_run_may_do_at_nine(options, waiting, answer):
    job = begun(every=HOUR, calendar=weekdays, **options)
    assert judge(job, waiting, NINE, Absences([away(5)])) == answer


@pytest.mark.parametrize(
    ("slot", "day", "now", "absent"),
    [
        (at("23:00"), 4, at("23:59"), False),
        (at("23:00"), 4, at("00:01", 5), True),
        # Drawn past midnight, so it belongs to the 4th, and has not slipped.
        (at("01:00", 5), 4, at("10:00", 5), False),
        (at("23:00", 5), 5, at("00:01", 6), True),
    ],
)
def test_an_absence_covers_the_date_of_the_slot_and_one_that_it_slips_to(slot, day, now, absent):
    leave = absence_for(begun(every=HOUR), run(slot, day), now, Absences([away(5)]))
    assert leave == (away(5) if absent else None)


@pytest.mark.parametrize(
    ("reason", "words"),
    [
        ("skip_non_working_day", "2027-01-03 is not a working day (calendar: weekdays)"),
        ("skip_deadline", "the job's deadline, 2027-01-04 08:00:00 JST, had passed"),
        ("skip_paused", "the job was paused"),
        ("skip_no_checkin", "the check-in did not succeed, and checkout_needs_checkin is set"),
        ("give_up", "no attempt was left"),
    ],
)
def test_each_reason_has_its_words(reason, words):
    job = begun(every=HOUR, calendar=weekdays)
    found = refusal(job, run(day=3, deadline=at("08:00")), reason, turn(NINE))
    assert (found.reason, str(found.message)) == (reason, words)


def test_lateness_and_absence_are_explained_from_the_turn():
    job, now = begun(every=HOUR), turn(at("01:00", 5), away(5))
    assert refusal(job, run(), "skip_late", now).message == why_late(job, NINE)
    assert str(refusal(job, run(), "skip_absent", now).message) == "vacation on 2027-01-05"


def test_a_day_off_is_named_with_its_source_and_its_notes():
    verdict = WorkingDayVerdict(False, "JP", "New Year", Message("skip.paused"))
    assert str(day_off_message(on(1), verdict)) == (
        "2027-01-01 is not a working day: New Year (calendar: JP); the job was paused"
    )
    assert str(absence_message(away(4, 5, note="ski"))) == (
        "vacation from 2027-01-04 to 2027-01-05; ski"
    )


@pytest.mark.parametrize(
    ("other", "owed"),
    [
        (run(kind="checkin", began_at=NINE), True),
        (run(kind="checkin"), False),
        (run(kind="checkin", day=5, began_at=NINE), False),
        (run(kind="checkout", began_at=NINE), False),
        (run(kind="checkin", began_at=NINE, manual=True), False),
    ],
)
def test_a_check_out_is_owed_once_its_own_check_in_has_started(other, owed):
    job = begun(**PAIR)
    job.runs = [other]
    assert is_owed(job, run(checkin="live")) is owed


@pytest.mark.parametrize(
    ("options", "closes"),
    [
        ({"grace": 5 * MINUTE}, at("17:05")),
        ({"grace": 5 * MINUTE, "checkout_grace": HOUR}, at("18:00")),
        ({"checkout_grace": END_OF_TIME}, END_OF_TIME),
        ({"calendar": lambda day: WorkingDayVerdict(day.toordinal() == on(4))}, END_OF_TIME),
        ({}, None),
    ],
)
def test_the_window_of_a_check_out(options, closes):
    job = begun(**PAIR, **options, not_after="2027-01-04")
    nominal = job.next.nominal
    advanced(job, at("08:02"))
    assert [run.key for run in job.runs] == [f"g-{nominal:x}-checkin", f"g-{nominal:x}-checkout"]
    assert job.runs[1].window_end == (closes or job.next.at - 1)
    assert [run.deadline for run in job.runs] == [at("00:00", 5) - 1] * 2


@pytest.mark.parametrize(
    ("needs_checkin", "checkout", "places"),
    [
        (True, {"checkin": "live"}, 1),
        (True, {"checkin": "succeeded"}, 1),
        (True, {"checkin": "skipped"}, 0),
        (True, {"checkin": "skipped", "began_at": NINE}, 1),
        (False, {"checkin": "skipped"}, 1),
        (False, {"checkin": "skipped", "day": 3}, 0),
        (False, {"checkin": "failed", "day": 3}, 1),
    ],
)
def test_a_check_out_that_will_be_skipped_holds_no_place(needs_checkin, checkout, places):
    job = begun(**PAIR, calendar=weekdays, checkout_needs_checkin=needs_checkin)
    job.runs, job.run_count = [run(counts=True, **checkout)], 10
    assert job.places_taken() == 10 + places


GOING = run(began_at=NINE, claim="token")
RETRYING = run(began_at=NINE)
LATER = NINE + SECOND


@pytest.mark.parametrize(
    ("overlap", "catch_up", "runs", "slot", "overlapping", "held"),
    [
        ("skip", "latest", [run()], LATER, False, False),
        ("skip", "latest", [GOING], NINE, True, False),
        ("skip", "all", [GOING], NINE, False, True),
        ("skip", "all", [GOING], LATER, True, False),
        ("skip", "all", [run()], LATER, False, True),
        ("allow", "all", [GOING], LATER, False, False),
        ("allow", "latest", [GOING, run()], LATER, False, False),
        ("wait", "latest", [GOING], LATER, False, False),
        ("wait", "latest", [GOING, run(LATER)], LATER, True, False),
        ("wait", "all", [GOING, run(LATER)], LATER, True, False),
    ],
)
def test_what_live_runs_mean_for_a_new_slot(overlap, catch_up, runs, slot, overlapping, held):
    job = begun(every=HOUR, overlap=overlap, catch_up=catch_up)
    job.runs = runs
    assert (overlaps(job, slot), is_held(job, slot)) == (overlapping, held)


@pytest.mark.parametrize(
    ("overlap", "catch_up", "others", "asking", "blocked"),
    [
        ("skip", "latest", [], run(checkin="live"), True),
        ("skip", "latest", [GOING], run(manual=True), True),
        ("skip", "latest", [RETRYING], run(), True),
        ("skip", "latest", [RETRYING], run(manual=True), False),
        ("skip", "latest", [RETRYING], run(began_at=NINE), False),
        ("skip", "latest", [run(began_at=NINE, manual=True)], run(), False),
        ("skip", "latest", [run()], run(), False),
        ("allow", "latest", [GOING], run(), False),
        ("allow", "latest", [GOING, GOING], run(), True),
        ("allow", "all", [GOING], run(), True),
        ("allow", "all", [GOING], run(LATER), False),
        ("allow", "all", [GOING], run(began_at=NINE), False),
    ],
)
def test_which_runs_wait_for_another_when_two_may_go(overlap, catch_up, others, asking, blocked):
    job = begun(every=HOUR, overlap=overlap, catch_up=catch_up)
    job.runs = [*others, asking]
    assert (asking in blocked_runs(job, 2)) is blocked
