import pytest

from tests.rules.support import (
    PAIR,
    advanced,
    at,
    begun,
    finished,
    said,
    started,
    told,
    turn,
    waiting,
)
from whenabouts.messages import Message
from whenabouts.rules.instants import END_OF_TIME, HOUR, MINUTE, SECOND
from whenabouts.rules.job.attempts import (
    AttemptResult,
    claim,
    claimed_run,
    finish,
    release,
    startable,
    wake_at,
)
from whenabouts.rules.job.state import HistoryEntry, LiveRun
from whenabouts.rules.policy import Policy

WHY = Message("run.raised")


def again(clock):
    return Message("run.again_at", at=f"2027-01-04 {clock} JST")


@pytest.mark.parametrize(
    ("options", "outcome", "message", "final"),
    [
        ({}, "succeeded", None, True),
        ({}, "failed", None, True),
        ({"attempts": 2}, "failed", again("01:01:30"), False),
        ({"attempts": 2, "grace": 90 * SECOND}, "timed_out", again("01:01:30"), False),
        ({"attempts": 2, "grace": 89 * SECOND}, "failed", Message("run.past_window"), True),
        (
            {"attempts": 2, "not_after": "2027-01-04T01:01:10"},
            "failed",
            Message("run.past_deadline"),
            True,
        ),
        (
            {"attempts": 2, "not_after": "2027-01-04T01:01:10", "grace": 71 * SECOND - 1},
            "failed",
            Message("run.past_window"),
            True,
        ),
        ({}, "interrupted", again("01:01:00"), False),
        ({"on_crash": "fail"}, "interrupted", Message("run.no_rerun_by_policy"), True),
    ],
)
def test_a_record_says_what_follows_the_attempt(options, outcome, message, final):
    job = begun(every=HOUR, **options)
    (note,) = finished(job, started(job, at("01:00")), outcome, at("01:01")).records
    assert (note.job, note.entry.message, note.final) == (job, message, final)
    assert (job.run_count, len(job.runs)) == (final, not final)


def test_a_record_holds_the_whole_attempt():
    job, now = begun(every=HOUR, attempts=2), turn(at("01:03"))
    run = started(job, at("01:01"))
    finish(job, run, AttemptResult("failed", at("01:02"), at("01:03"), WHY, "out"), now)
    message = Message("run.and_then", what=WHY, then=again("01:03:30"))
    assert now.records[0].entry == HistoryEntry(
        "job",
        at("01:02"),
        at("01:00"),
        None,
        "Asia/Tokyo",
        None,
        1,
        f"g-{at('01:00'):x}",
        "failed",
        None,
        message,
        at("01:02"),
        at("01:03"),
        False,
        "out",
    )
    assert (run.claim, run.claimed_at, run.began_at) == (None, None, at("01:01"))


def test_a_job_that_skips_itself_is_not_counted():
    job = begun(every=HOUR)
    ended = finished(job, started(job, at("01:00")), "skipped", at("01:01"), WHY)
    assert (told(ended), said(ended), job.run_count) == (["04 01:00 skip_by_job"], [WHY], 0)


def test_three_crashes_are_rerun_and_spend_no_attempt():
    job = begun(every=HOUR)
    for crashes in (1, 2, 3):
        run = started(job, at("01:00"))
        finished(job, run, "interrupted", at("01:00"))
        assert (run.crashes, run.attempt, run.failures) == (crashes, 1, 0)
    last = finished(job, started(job, at("01:00")), "interrupted", at("01:00"))
    assert said(last) == [Message("run.no_rerun_left", reruns=3)]


def test_each_failure_spends_an_attempt_and_lengthens_the_wait():
    job = begun(every=HOUR, attempts=3, backoff=MINUTE, backoff_factor=2)
    run = started(job, at("01:00"))
    finished(job, run, "failed", at("01:00"))
    assert (run.attempt, run.failures, run.ready_at) == (2, 1, at("01:01"))
    finished(job, started(job, at("01:01")), "failed", at("01:01"))
    assert (run.attempt, run.failures, run.ready_at) == (3, 2, at("01:03"))
    assert finished(job, started(job, at("01:03")), "failed", at("01:03")).records[0].final


@pytest.mark.parametrize(("backoff", "wait"), [(SECOND, END_OF_TIME), (0, 0)])
def test_a_wait_too_long_to_compute_is_endless(backoff, wait):
    assert Policy(backoff=backoff, backoff_factor=10).retry_delay(1000) == wait


@pytest.mark.parametrize("name", ["grace", "checkout_grace", "keep_history"])
def test_unlimited_is_the_end_of_time(name):
    policy = Policy.from_values({name: "unlimited", "queue": "unlimited"})
    assert policy == Policy(**{name: END_OF_TIME}, queue="unlimited")


@pytest.mark.parametrize(
    ("outcome", "ended_at", "overlapped"),
    [
        ("succeeded", at("02:00") + 1, 1),
        ("succeeded", at("02:00"), 0),
        ("interrupted", at("02:30"), 0),
    ],
)
def test_a_slot_overlaps_only_a_run_known_to_have_been_going(outcome, ended_at, overlapped):
    job = begun(every=HOUR)
    story = told(finished(job, started(job, at("01:00")), outcome, ended_at))
    assert story == ["04 02:00 skip_overlap"] * overlapped + [f"04 01:00 {outcome}"]


@pytest.mark.parametrize(
    ("failures", "crashes", "began_at"), [(0, 0, None), (1, 0, 5), (0, 1, 5), (1, 1, 5)]
)
def test_a_released_claim_leaves_the_run_as_it_was(failures, crashes, began_at):
    job = begun(every=HOUR)
    job.runs = [run := LiveRun("k", 0, 0, 0, failures=failures, crashes=crashes)]
    claim(run, "token", 5)
    assert (run.claim, run.claimed_at) == ("token", 5)
    release(job, run, turn(6))
    assert (run.claim, run.claimed_at, run.began_at, job.runs) == (None, None, began_at, [run])


def test_a_released_claim_of_a_cancelled_job_is_skipped():
    job, now = begun(every=HOUR), turn(at("01:01"))
    run = started(job, at("01:00"))
    run.last_try = True
    release(job, run, now)
    assert (told(now), said(now)) == (["04 01:00 skip_cancelled"], [Message("skip.cancelled")])
    assert job.runs == []


def test_only_the_holder_of_a_claim_finds_its_run():
    job = begun(every=HOUR)
    run = started(job, at("01:00"))
    assert claimed_run(job, run.key, "token") is run
    assert claimed_run(job, run.key, "stale") is claimed_run(job, "other", "token") is None


def test_a_run_is_startable_from_its_moment_and_can_be_asked_for_by_key():
    job = begun(every=HOUR, overlap="allow")
    job.runs = first, second = [LiveRun("a", 5, 0, 5), LiveRun("b", 5, 0, 5)]
    assert [startable(job, now, 1) for now in (4, 5)] == [None, first]
    assert [startable(job, 5, 1, key) for key in "abc"] == [first, second, None]
    claim(first, "token", 5)
    assert [startable(job, 5, most) for most in (1, 2)] == [None, second]


def test_a_job_wakes_for_its_slot_its_retry_and_the_close_of_a_blocked_window():
    job = begun(every=HOUR, overlap="wait", grace=10 * MINUTE, attempts=2)
    assert wake_at(job, 1) == at("01:00")
    finished(job, started(job, at("01:00")), "failed", at("01:00"))
    assert wake_at(job, 1) == at("01:00:30")
    started(job, at("01:01"))
    assert wake_at(job, 1) == at("02:00")
    advanced(job, at("02:00"))
    assert (waiting(job), wake_at(job, 1)) == (["04 01:00", "04 02:00"], at("02:10") + 1)


@pytest.mark.parametrize("options", [{"max_runs": 1}, {"not_after": "2027-01-04T01:30"}])
def test_a_job_with_no_slot_left_sleeps_through_its_last_run(options):
    job = begun(every=HOUR, **options)
    started(job, at("01:00"))
    assert wake_at(job, 1) is None


def test_a_check_out_does_not_wake_its_job_while_the_check_in_runs():
    job = begun(**PAIR, max_runs=1)
    started(job, at("08:02"))
    assert wake_at(job, 1) is None
