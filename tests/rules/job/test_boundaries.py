import pytest

from tests.rules.support import PAIR, advanced, at, begun, declared, finished, started, turn
from whenabouts.rules.instants import HOUR, MINUTE
from whenabouts.rules.job.controls import trigger
from whenabouts.rules.job.edits import redeclare
from whenabouts.rules.job.endings import end_run
from whenabouts.rules.job.forecast import Forecast
from whenabouts.rules.job.state import LiveRun


def test_a_single_slot_at_not_before_is_allowed():
    job = begun(once="2027-01-04T09:00", not_before="2027-01-04T09:00")
    assert job.next.at == at("09:00")


def test_an_edit_after_the_clock_was_set_back_brings_no_slot_before_the_last():
    old, new = begun(cron="0 * * * *", jitter=30 * MINUTE), declared(cron="* * * * *")
    slot = old.next.at
    finished(old, started(old, slot), "succeeded", slot)
    redeclare(old, new, "action", turn(at("00:00")))
    assert new.next.at > slot


def test_a_gap_past_the_deadline_is_not_drawn_again_for_other_hours():
    options = {"random": [HOUR, 3 * HOUR], "not_after": "2027-01-04T01:30"}
    new = declared(**options, between=[0, 100])
    redeclare(begun(**options), new, "action", turn(at("00:10"), unit=0))
    assert (new.status, new.reason) == ("completed", "deadline")


def test_a_manual_check_in_leaves_the_scheduled_check_out_alone():
    job = begun(**PAIR)
    started(job, at("08:02"))
    end_run(job, trigger(job, None, False, turn(at("08:03"))), "succeeded")
    assert job.runs[1].checkin == "live"


def test_a_manual_run_does_not_keep_a_finished_job_active():
    job = begun(every=HOUR, max_runs=1)
    run = started(job, at("01:00"))
    trigger(job, None, False, turn(at("01:00")))
    finished(job, run, "succeeded", at("01:01"))
    assert job.status == "completed"


@pytest.mark.parametrize(("crashes", "counted"), [(0, 0), (1, 1)])
def test_a_skipped_slot_counts_only_if_it_had_an_attempt(crashes, counted):
    job = begun(every=HOUR)
    job.runs = [LiveRun("key", 0, 0, 0, counts=True, crashes=crashes)]
    end_run(job, job.runs[0], "skipped")
    assert job.run_count == counted


def test_a_run_that_may_start_does_not_shield_an_expired_one():
    job = begun(every=HOUR)
    job.runs = [LiveRun("open", 0, 0, 0), LiveRun("expired", 0, 0, 0, window_end=1)]
    advanced(job, at("00:30"))
    assert [run.key for run in job.runs] == ["open"]


def test_a_completed_job_has_no_slot_ahead():
    job = begun(every=HOUR)
    job.status = "completed"
    assert list(Forecast(job, at("00:00"), turn(at("00:00")), skipped=True)) == []
