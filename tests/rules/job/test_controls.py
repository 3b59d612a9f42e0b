import pytest

from tests.rules.support import (
    PAIR,
    at,
    away,
    begun,
    finished,
    on,
    refused,
    said,
    started,
    told,
    turn,
)
from whenabouts.messages import Message
from whenabouts.rules.instants import HOUR
from whenabouts.rules.job.controls import end, pause, resume, run_by_hand, trigger
from whenabouts.rules.job.judging import absence_message
from whenabouts.rules.job.state import LiveRun
from whenabouts.rules.statuses import EndReason

DROPPED = [Message("job.checkout_dropped", job="job", at="2027-01-04 17:00:00 JST")]


def test_pausing_drops_an_owed_check_out_with_a_warning():
    job, now = begun(**PAIR), turn(at("08:03"))
    started(job, at("08:02"))
    assert pause(job, now) == DROPPED
    assert (told(now), said(now)) == (["04 17:00 skip_paused"], [Message("skip.paused")])


@pytest.mark.parametrize("reason", [EndReason.CANCELLED, EndReason.REMOVED])
def test_ending_a_job_drops_what_waits_and_lets_the_attempt_finish(reason):
    job, now = begun(**PAIR, attempts=2), turn(at("08:03"))
    run = started(job, at("08:02"))
    running = Message("steer.still_running", job="job", word="job")
    assert end(job, reason, now) == [*DROPPED, running]
    assert (told(now), said(now)) == (["04 17:00 skip_cancelled"], [Message(f"skip.{reason}")])
    assert finished(job, run, "failed", at("08:04")).records[0].final
    assert (job.status, job.reason) == ("completed", reason)


def test_ending_a_job_accounts_for_its_whole_backlog():
    job, now = begun(every=HOUR, catch_up="all"), turn(at("03:00"))
    end(job, EndReason.CANCELLED, now)
    assert told(now)[-1] == "04 01:00..04 03:00 skip_cancelled"


@pytest.mark.parametrize(("before", "after"), [("removed", "cancelled"), ("max_runs", "max_runs")])
def test_cancelling_replaces_only_the_reason_that_a_file_could_lift(before, after):
    job = begun(every=HOUR)
    job.status, job.reason = "completed", before
    end(job, EndReason.CANCELLED, turn(at("00:01")))
    assert job.reason == after


@pytest.mark.parametrize("control", [pause, resume])
def test_a_completed_job_refuses_with_its_reason(control):
    job = begun(every=HOUR)
    job.status, job.reason = "completed", "deadline"
    expected = Message("job.is_completed", job="job", word="job", why=Message("job.ended_deadline"))
    assert refused(control, job, turn(at("00:01"))) == expected


@pytest.mark.parametrize(
    ("options", "asked", "kind"),
    [({"every": HOUR}, None, None), (PAIR, None, "checkin"), (PAIR, "checkout", "checkout")],
)
def test_manual_runs_are_numbered_and_dated_in_the_zone_of_the_job(options, asked, kind):
    job, now = begun(**options), at("00:30")
    runs = [trigger(job, asked, False, turn(now)) for _ in range(2)]
    assert [run.key for run in runs] == [f"g-{now:x}-manual1", f"g-{now:x}-manual2"]
    assert {(run.kind, run.slot, run.ready_at, run.day) for run in runs} == {
        (kind, now, now, on(4))
    }


def test_a_manual_run_is_refused_with_the_cause():
    job, now = begun(every=HOUR), turn(at("01:00"), away(4))
    run = started(job, at("01:00"))
    assert refused(trigger, job, "checkin", True, now) == Message("job.not_a_pair", job="job")
    absent = Message("job.absent", job="job", word="job", absence=absence_message(away(4)))
    assert refused(trigger, job, None, False, now) == absent
    live = Message("job.slot_is_live", job="job", slot="2027-01-04 01:00:00 JST")
    assert refused(run_by_hand, job, LiveRun(run.key, run.slot, 0, 0), True, now) == live
