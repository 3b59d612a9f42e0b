from datetime import timedelta

import pytest

from tests.engine.support import PAIR, at, broken, idle, records, scripted, standing, story
from whenabouts import JobNotFound, ScheduleError


@pytest.mark.parametrize("catch_up", ["latest", "all"])
@pytest.mark.parametrize("wait", ["advance", "downtime"])
def test_resuming_does_not_catch_up(s, wait, catch_up):
    s.add("job", every="1h", catch_up=catch_up, call=idle)
    s.pause("job")
    getattr(s, wait)("210m")
    assert s.resume("job").next_run == at("04:00")
    s.advance("1h")
    assert story(s) == ["01:00-03:00 skip_paused", "04:00 succeeded"]


@pytest.mark.parametrize("control", ["cancel", "remove"])
def test_ending_a_job_drops_its_retry_and_keeps_its_history(s, control):
    s.add("job", every="1h", attempts=3, backoff="10m", call=broken)
    s.advance("61m")
    getattr(s, control)("job")
    s.advance("1d")
    assert story(s) == ["01:00 failed", "01:00 skip_cancelled"]


@pytest.mark.parametrize("control", ["cancel", "remove"])
def test_ending_a_job_lets_the_attempt_finish_and_drops_the_waiting_slot(s, control):
    step = ("70m", lambda: getattr(s, control)("job"), "5m", OSError())
    s.add("job", every="1h", overlap="wait", attempts=3, call=scripted(s, step))
    s.advance("1d")
    assert story(s) == ["01:00 failed", "02:00 skip_cancelled"]


@pytest.mark.parametrize(
    "method", ["get", "pause", "resume", "cancel", "remove", "trigger", "replay"]
)
def test_a_removed_job_is_not_found(s, method):
    s.add("job", every="1h", call=idle)
    s.remove("job")
    with pytest.raises(JobNotFound):
        getattr(s, method)("job")


@pytest.mark.parametrize("cadence", [{"every": "1h"}, {"random": "1h..2h"}, PAIR])
def test_a_manual_run_neither_moves_the_next_run_nor_counts(s, cadence):
    before = s.add("job", call=idle, **cadence).next_run
    s.trigger("job")
    (record,) = s.advance("1m")
    assert (record.outcome, record.manual) == ("succeeded", True)
    assert (s.get("job").next_run, s.get("job").run_count) == (before, 0)


@pytest.mark.parametrize("control", ["pause", "cancel"])
def test_a_manual_run_ignores_the_status_and_the_calendar(s, control):
    s.advance("5d")
    s.add("job", daily="09:00", calendar="weekdays", call=idle)
    status = getattr(s, control)("job").status
    s.trigger("job")
    s.advance("1m")
    assert (story(s), s.get("job").status) == (["00:00 succeeded"], status)


def test_a_replay_keeps_the_key_and_continues_the_attempt_numbers(s):
    s.add("job", once=at("01:00"), attempts=2, call=scripted(s, OSError(), OSError()))
    s.advance("1d")
    s.replay("job")
    with pytest.raises(ScheduleError):
        s.replay("job", at("01:00"))
    s.advance("1m")
    assert [(r.attempt, r.outcome) for r in records(s)] == [
        (1, "failed"),
        (2, "failed"),
        (3, "succeeded"),
    ]
    assert len({record.key for record in records(s)}) == 1
    assert standing(s) == ("completed", "exhausted", 1)


@pytest.mark.parametrize("slot", [None, at("01:00"), at("01:30"), at("09:00")])
def test_only_a_failed_or_skipped_slot_can_be_replayed(s, slot):
    s.add("job", every="1h", call=idle)
    s.advance("2h")
    with pytest.raises(ScheduleError):
        s.replay("job", slot)


def test_a_slot_inside_a_merged_skip_can_be_replayed_once(s):
    s.add("job", every="1h", grace="1m", call=idle)
    s.downtime("210m")
    s.advance("1m")
    s.replay("job", at("02:00"))
    s.advance("1m")
    assert story(s) == ["01:00-03:00 skip_late", "02:00 succeeded"]
    with pytest.raises(ScheduleError):
        s.replay("job", at("02:00"))


@pytest.mark.parametrize("jitter", [{}, {"jitter": "30s"}])
def test_replays_with_no_slot_work_back_through_a_merged_skip(s, jitter):
    s.add("job", every="1h", grace="1m", call=idle, **jitter)
    s.downtime("210m")
    s.advance("1m")
    for hour in (3, 2, 1):
        s.replay("job")
        assert s.advance("1m")[0].slot.hour == hour
    with pytest.raises(ScheduleError):
        s.replay("job")


@pytest.mark.parametrize("since", ["90m", "90m ago", timedelta(minutes=90)])
def test_history_since_a_length_of_time_ago(s, since):
    s.add("job", every="1h", call=idle)
    s.advance("5h")
    assert [record.slot.hour for record in s.history(since=since)] == [5, 4]


@pytest.mark.parametrize(("force", "result"), [(False, "skip_absent"), (True, "succeeded")])
def test_an_absence_stops_a_waiting_manual_run_unless_it_was_forced(s, force, result):
    s.add("job", daily="09:00", call=idle)
    s.trigger("job", force=force)
    s.add_absence("2027-01-04", jobs=["job"], kind="freeze")
    s.advance("1m")
    assert story(s) == [f"00:00 {result}"]
