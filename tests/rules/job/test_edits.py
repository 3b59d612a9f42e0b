import pytest

from tests.rules.support import (
    PAIR,
    advanced,
    at,
    begun,
    declared,
    finished,
    on,
    said,
    shown,
    started,
    told,
    turn,
)
from whenabouts.messages import Message
from whenabouts.rules.cadences.base import Moment, day_nominal
from whenabouts.rules.instants import END_OF_TIME, HOUR, MINUTE
from whenabouts.rules.job.edits import begin, first_after, redeclare

GAP = {"random": [HOUR, 3 * HOUR]}


def edited(old, now, **options):
    """An edit that draws a gap again gets the shortest; `begun` drew the middle one."""
    new = declared(**options)
    redeclare(old, new, "old action", turn(now, unit=0))
    return new


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        ({"max_runs": 5}, True),
        ({"not_after": "2027-02-01"}, True),
        ({"seed": b""}, True),
        ({"random": [2 * HOUR, 9 * HOUR]}, True),
        ({"random": [HOUR, 2 * HOUR]}, True),
        ({"between": [0, 180]}, True),
        ({"not_before": "2027-01-04T02:00"}, True),
        ({"not_before": "2027-01-04"}, True),
        ({"not_before": "2027-01-04T02:01"}, False),
        ({"random": [3 * HOUR, 9 * HOUR]}, False),
        ({"random": [HOUR, HOUR]}, False),
        ({"between": [0, 100]}, False),
        ({"seed": b"other"}, False),
        ({"seed_given": True}, False),
        ({"timezone": "UTC"}, False),
    ],
)
def test_a_drawn_gap_is_kept_where_the_new_schedule_could_have_drawn_it(change, kept):
    new = edited(begun(**GAP), at("00:10"), **GAP | change)
    assert (new.next.at == at("02:00"), new.gap_start == at("00:00")) == (kept, kept)


def test_a_gap_is_not_drawn_while_a_run_is_going():
    old = begun(**GAP)
    started(old, at("02:00"))
    for change in ({"max_runs": 9}, {"random": [HOUR, HOUR]}):
        assert edited(old, at("02:10"), **GAP | change).next is None


def test_an_edit_keeps_what_the_job_has_done():
    old = begun(every=HOUR, grace=MINUTE)
    advanced(old, at("01:30"))
    old.status, old.reason, old.run_count, old.gaps_fired, old.manual_runs = "paused", "x", 1, 2, 3
    new = edited(old, at("01:40"), every=HOUR, max_runs=7, not_after="2027-02-01", seed_given=True)
    assert (new.status, new.reason) == ("paused", "x")
    assert (new.run_count, new.gaps_fired, new.manual_runs) == (1, 2, 3)
    assert (new.last.at, new.next.at, new.streak) == (at("01:00"), at("02:00"), old.streak)


def test_a_due_slot_that_waits_for_a_place_under_the_cap_is_kept():
    old = begun(every=HOUR, max_runs=1, overlap="allow")
    started(old, at("01:00"))
    assert shown(edited(old, at("02:30"), every=HOUR, max_runs=2).next.at) == "04 02:00"
    assert shown(edited(old, at("02:30"), every=HOUR // 2).next.at) == "04 03:00"


@pytest.mark.parametrize(
    ("change", "window_end", "deadline"),
    [
        ({"grace": HOUR}, at("02:00"), END_OF_TIME),
        ({}, END_OF_TIME, END_OF_TIME),
        ({"grace": MINUTE, "not_after": "2027-01-04"}, at("01:01"), at("00:00", 5) - 1),
    ],
)
def test_a_waiting_run_takes_the_new_window_and_deadline(change, window_end, deadline):
    (run,) = edited(begun(every=HOUR, grace=MINUTE), at("01:00"), every=HOUR, **change).runs
    assert (run.window_end, run.deadline, run.action) == (window_end, deadline, None)


@pytest.mark.parametrize(("options", "action"), [({"every": HOUR}, "old action"), (PAIR, None)])
def test_an_owed_check_out_outlives_an_edit_unchanged(options, action):
    old = begun(**PAIR, grace=HOUR)
    started(old, at("08:02"))
    checkout = edited(old, at("08:03"), **options, not_after="2027-01-04T12:00").runs[1]
    assert (checkout.window_end, checkout.deadline) == (at("18:00"), END_OF_TIME)
    assert checkout.action == action


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"max_runs": 5}, "completed"),
        ({"not_after": "2027-01-04T02:00"}, "active"),
        ({"random": [HOUR, HOUR]}, "active"),
    ],
)
def test_a_gap_that_fell_past_the_deadline_is_drawn_again_only_for_a_new_reason(change, status):
    options = {**GAP, "not_after": "2027-01-04T01:30"}
    assert edited(begun(**options), at("00:10"), **options | change).status == status


@pytest.mark.parametrize(
    ("reason", "cap", "standing"),
    [
        ("max_runs", 2, ("active", None)),
        ("max_runs", 1, ("completed", "max_runs")),
        ("deadline", 1, ("completed", "deadline")),
        ("removed", 1, ("completed", "max_runs")),
        ("cancelled", 2, ("completed", "cancelled")),
    ],
)
def test_a_completed_job_returns_only_if_the_change_lifts_what_ended_it(reason, cap, standing):
    old = begun(every=HOUR, max_runs=1)
    finished(old, started(old, at("01:00")), "succeeded", at("01:01"))
    old.reason = reason
    new = edited(old, at("05:30"), every=HOUR, max_runs=cap)
    assert (new.status, new.reason) == standing
    assert new.status == "completed" or new.next.at == at("06:00")


@pytest.mark.parametrize(("grace", "closes"), [(None, at("09:05")), (HOUR, at("10:00"))])
def test_a_single_slot_declared_after_its_window_is_missed(grace, closes):
    in_time, late = (declared(once="2027-01-04T09:00", grace=grace) for _ in range(2))
    begin(in_time, turn(closes))
    begin(late, now := turn(closes + 1))
    assert (in_time.next.at, late.last.at, late.reason) == (at("09:00"), at("09:00"), "exhausted")
    assert told(now) == ["04 09:00 skip_late"]
    assert said(now) == [Message("skip.declared_late", at=f"2027-01-{shown(closes)}:00 JST")]


@pytest.mark.parametrize(
    ("options", "first"), [({}, "04 01:00"), ({"not_before": "2027-01-04T00:00"}, "04 00:00")]
)
def test_a_slot_at_the_moment_of_creation_counts_only_if_asked_for(options, first):
    assert shown(begun(cron="0 * * * *", **options).next.at) == first


BY_CRON = Moment(at("08:00"), at("08:00"), on(4))
BY_DAY = Moment(at("08:00"), day_nominal(on(4), 0), on(4))


@pytest.mark.parametrize(
    ("last", "options", "first"),
    [
        (BY_CRON, {"cron": "0 * * * *"}, "04 09:00"),
        (BY_DAY, {"cron": "0 * * * *"}, "04 09:00"),
        (BY_DAY, {"daily": [720, 720]}, "05 12:00"),
        (BY_CRON, {"daily": [720, 720]}, "04 12:00"),
    ],
)
def test_no_slot_repeats_the_last_one_whatever_cadence_fired_it(last, options, first):
    job = declared(**options)
    job.last = last
    assert shown(first_after(job, at("00:00"), job.origin).at) == first


@pytest.mark.parametrize(("last", "kept"), [(BY_DAY, BY_DAY), (BY_CRON, None), (None, None)])
def test_an_edit_remembers_the_last_draw_of_a_day(last, kept):
    old = declared(daily=[480, 480])
    old.last = last
    new = edited(old, at("08:30"), cron="0 * * * *")
    assert new.last_draw == kept
    advanced(new, at("09:00"))
    assert edited(new, at("09:30"), every=HOUR).last_draw == kept


@pytest.mark.parametrize(("drawn_on", "first"), [(4, "05 12:00"), (3, "04 12:00")])
def test_a_day_drawn_before_a_spell_of_cron_is_not_drawn_again(drawn_on, first):
    job = declared(daily=[720, 720])
    job.last = BY_CRON
    job.last_draw = Moment(0, day_nominal(on(drawn_on), 0), on(drawn_on))
    assert shown(first_after(job, at("00:00"), job.origin).at) == first
