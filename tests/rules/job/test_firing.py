import pytest

from tests.rules.support import (
    PAIR,
    advanced,
    at,
    away,
    begun,
    finished,
    said,
    shown,
    started,
    told,
    turn,
    waiting,
    weekdays,
    why_late,
)
from whenabouts.messages import Message
from whenabouts.rules.cadences.base import Moment, last_until
from whenabouts.rules.draws import seeded_unit
from whenabouts.rules.instants import DAY, HOUR, MINUTE, SECOND
from whenabouts.rules.job.endings import draw_after_run
from whenabouts.rules.job.state import Streak


@pytest.mark.parametrize(
    ("options", "now", "skips", "runs"),
    [
        ({}, at("01:00") - 1, [], []),
        ({}, at("01:00"), [], ["04 01:00"]),
        ({}, at("02:00"), ["04 01:00 skip_late"], ["04 02:00"]),
        ({}, at("05:00"), ["04 01:00..04 04:00 skip_late"], ["04 05:00"]),
        ({"grace": MINUTE}, at("05:30"), ["04 01:00..04 05:00 skip_late"], []),
        ({"catch_up": "all"}, at("05:00"), [], ["04 01:00"]),
        ({"catch_up": "all", "grace": MINUTE}, at("05:30"), ["04 01:00..04 05:00 skip_late"], []),
        (
            {"catch_up": "all", "grace": 2 * HOUR},
            at("06:00"),
            ["04 01:00..04 03:00 skip_late"],
            ["04 04:00"],
        ),
        ({"not_after": "2027-01-04T03:00"}, at("09:00"), ["04 01:00..04 03:00 skip_deadline"], []),
    ],
)
def test_an_hourly_job_after_downtime(options, now, skips, runs):
    job = begun(every=HOUR, **options)
    assert (told(advanced(job, now)), waiting(job)) == (skips, runs)


def test_downtime_is_accounted_for_a_day_at_a_time_where_days_differ():
    job = begun(cron="0 6,12,18 * * *")
    assert told(advanced(job, at("07:00", 6), away(5))) == [
        "04 06:00..04 18:00 skip_late",
        "05 06:00..05 18:00 skip_absent",
    ]
    job = begun(cron="0 6,12,18 8-31 * *", calendar=weekdays)
    assert told(advanced(job, at("07:00", 11))) == [
        "08 06:00..08 18:00 skip_late",
        "09 06:00..09 18:00 skip_non_working_day",
        "09 06:00..10 18:00 skip_non_working_day",
    ]
    job = begun(cron="0 6,12,18 * * *")
    assert told(advanced(job, at("07:00", 6))) == ["04 06:00..05 18:00 skip_late"]


def test_skips_for_one_cause_extend_one_record():
    job = begun(every=HOUR, grace=MINUTE)
    (first,) = advanced(job, at("01:30")).records
    (second,) = advanced(job, at("03:30")).records
    assert (first.job, first.extends, first.entry.at) == (job, None, at("01:00"))
    assert (first.entry.finished_at, first.entry.message) == (
        at("01:30"),
        why_late(job, at("01:00")),
    )
    assert (second.extends, second.entry.at) == (at("01:00"), at("03:00"))
    assert second.entry.key == first.entry.key
    assert job.streak == Streak("skip.late_busy", first.entry.key, at("01:00"), at("03:00"))
    (third,) = advanced(job, at("04:00"), away(4)).records
    assert (third.extends, job.streak.cause) == (None, "skip_absent")


def test_a_skipped_retry_follows_its_attempts_in_history_and_counts_as_a_run():
    job = begun(every=HOUR, attempts=2)
    finished(job, started(job, at("01:00")), "failed", at("01:00"))
    (note,) = advanced(job, at("01:10"), away(4)).records
    assert (note.job, note.entry.at, note.entry.attempt) == (job, at("01:10"), 2)
    assert (job.run_count, job.streak) == (1, None)


def test_a_retry_that_comes_too_late_leaves_its_failure_as_the_result():
    job = begun(every=HOUR, attempts=2, grace=MINUTE)
    run = started(job, at("01:00"))
    finished(job, run, "failed", at("01:00"))
    now = advanced(job, at("01:10"))
    assert (now.records, now.abandoned, job.run_count) == ([], [(job, run)], 1)


def test_a_slot_that_expires_behind_its_own_job_says_so():
    job = begun(every=HOUR, overlap="wait", grace=MINUTE)
    started(job, at("01:00"))
    advanced(job, at("02:00"))
    now = advanced(job, at("02:10"))
    assert (told(now), said(now)) == (["04 02:00 skip_late"], [Message("skip.late_behind_own_run")])


def test_a_newer_slot_takes_the_place_of_one_that_waited_for_a_worker():
    job = begun(every=HOUR)
    advanced(job, at("01:00"))
    now = advanced(job, at("02:00"))
    assert (told(now), said(now)) == (["04 01:00 skip_late"], [why_late(job, at("01:00"))])
    assert [(run.slot, run.previous_slot) for run in job.runs] == [(at("02:00"), at("01:00"))]


def test_a_closed_day_is_a_better_reason_than_an_overlap():
    job = begun(every=HOUR)
    started(job, at("01:00"))
    assert said(advanced(job, at("02:00"))) == [Message("skip.overlap")]
    assert told(advanced(job, at("03:00"), away(4))) == ["04 03:00 skip_absent"]


@pytest.mark.parametrize(("backlog", "runs"), [(0, 1), (2, 2), (9, 4)])
def test_a_backlog_keeps_so_many_slots_and_skips_the_rest(backlog, runs):
    job = begun(every=HOUR, catch_up="all")
    skips = told(advanced(job, at("04:00"), backlog=backlog))
    assert waiting(job) == ["04 01:00", "04 02:00", "04 03:00", "04 04:00"][:runs]
    assert skips == ["04 03:00..04 04:00 skip_late"] * (backlog == 2)


def test_a_pair_that_a_newer_day_supersedes_loses_both_halves():
    job = begun(**PAIR, grace=9 * DAY)
    now = advanced(job, at("09:00", 5))
    assert [(n.entry.kind, n.entry.reason) for n in now.records] == [
        ("checkin", "skip_late"),
        ("checkout", "skip_late"),
    ]
    assert [slot[:2] for slot in waiting(job)] == ["05", "05"]


def test_a_check_out_outlives_a_missed_check_in_and_counts_for_the_day():
    job = begun(**PAIR)
    assert [note.entry.kind for note in advanced(job, at("09:00")).records] == ["checkin"]
    assert [(run.kind, run.checkin, run.counts) for run in job.runs] == [
        ("checkout", "skipped", True)
    ]


@pytest.mark.parametrize(
    ("outcome", "checkin", "counts"),
    [
        ("succeeded", "succeeded", False),
        ("timed_out", "failed", False),
        ("skipped", "failed", True),
    ],
)
def test_a_check_out_learns_how_its_check_in_ended(outcome, checkin, counts):
    job = begun(**PAIR)
    finished(job, started(job, at("08:02")), outcome, at("08:03"))
    assert [(run.checkin, run.counts) for run in job.runs] == [(checkin, counts)]


def test_a_seeded_gap_is_drawn_from_its_number_and_the_end_of_the_last_run():
    job, end = begun(random=[HOUR, 2 * HOUR], seed_given=True), at("00:00")
    for number in (1, 2, 3):
        seconds = int(3600 * seeded_unit(b"seed", f"random:{number}"))
        assert job.next.at == end + HOUR + seconds * SECOND
        end = job.next.at + MINUTE
        finished(job, started(job, job.next.at), "succeeded", end)


def test_a_clock_that_was_set_back_brings_no_gap_before_the_last_slot():
    job = begun(random=[HOUR, HOUR])
    started(job, at("01:00"))
    draw_after_run(job, at("00:10"), turn(at("00:10")))
    assert shown(job.next.at) == "04 02:00"


@pytest.mark.parametrize("limit", [0, 9, 10, 11, 999_999, 1_000_000])
def test_the_last_slot_is_found_without_a_walk(limit):
    probes = []

    def tens(instant):
        probes.append(instant)
        assert len(probes) < 50
        return Moment(instant // 10 * 10 + 10, 0, 0)

    assert last_until(tens, Moment(0, 0, 0), limit).at == limit // 10 * 10
