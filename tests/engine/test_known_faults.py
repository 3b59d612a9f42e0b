import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from tests.engine.support import (
    at,
    fake,
    idle,
    scripted,
    starts,
    story,
)
from whenabouts import ScheduleError


def test_jitter_only_delays_an_hourly_job(s):
    s.add("job", cron="0 * * * *", jitter="2m", not_before=at("00:30"), call=idle)
    s.advance("1410m")
    assert [start.hour for start in starts(s)] == list(range(1, 24))
    assert max(start - start.replace(minute=0, second=0) for start in starts(s)) <= timedelta(
        minutes=2
    )


def test_jitter_longer_than_the_interval_loses_no_slot(s):
    s.add("job", every="2m", jitter="5m", call=idle)
    s.advance("3599s")
    assert [start.minute // 2 for start in starts(s)] == list(range(1, 30))


def test_jitter_carries_no_run_past_the_deadline(s):
    for number in range(40):
        s.add(
            f"job{number}", cron="0 12 * * *", jitter="60s", not_after=at("12:00:10", 5), call=idle
        )
    last_day = [r.started_at for r in s.advance("3d") if r.slot.day > 4]
    assert 0 < len(last_day) < 40
    assert max(last_day) <= at("12:00:10", 5)


def test_restarting_and_declaring_again_keeps_the_draw(tmp_path):
    with fake(tmp_path / "db") as s:
        drawn = s.add("job", daily="19:10..20:00", call=idle).next_run
    for clock in ("03:00", "19:00"):
        with fake(tmp_path / "db", at(clock)) as s:
            s.add("job", daily="19:10..20:00", call=idle)
            s.advance("2h")
            started = starts(s)
    assert started == [drawn]


def test_an_interval_does_not_drift_by_the_length_of_its_runs(s):
    s.add("job", every="60s", not_before=at("02:02"), call=lambda: s.sleep("5s"))
    s.advance("4h")
    assert starts(s)[59] == at("03:01")


def test_a_run_that_passes_midnight_does_not_lose_the_next_day(s):
    s.add("job", daily="22:30", call=scripted(s, "5h"))
    s.advance("28h")
    assert s.get("job").next_run == at("22:30", 5)


def test_a_corrupt_job_and_one_without_its_function_are_kept_while_others_run(tmp_path):
    with fake(tmp_path / "db") as s:
        s.add("corrupt", every="1h", call=idle)
        s.add("gone", every="1h", call=scripted(s))
        s.add("job", every="1h", call=idle)
    with closing(sqlite3.connect(tmp_path / "db")) as database, database:
        database.execute("UPDATE whenabouts_jobs SET state = '{' WHERE name = 'corrupt'")
    with fake(tmp_path / "db") as s:
        s.advance("1h")
        corrupt, gone, _ = s.jobs()
        assert (corrupt.status, corrupt.reason) == ("paused", "corrupt")
        assert (gone.status, gone.runnable) == ("active", False)
        assert story(s) == ["01:00 succeeded"]


@pytest.mark.parametrize(("control", "status"), [("pause", "paused"), ("cancel", "completed")])
def test_the_end_of_a_run_does_not_undo_a_pause_or_a_cancel(s, control, status):
    s.add("job", every="1h", call=scripted(s, (lambda: getattr(s, control)("job"), "1m")))
    s.advance("5h")
    assert (s.get("job").status, starts(s)) == (status, [at("01:00")])


def test_resume_does_not_lift_the_cap(s):
    s.add("job", every="1h", max_runs=1, call=idle)
    s.advance("2h")
    with pytest.raises(ScheduleError):
        s.resume("job")
    assert len(s.advance("1d")) == 1


def test_a_first_slot_past_the_deadline_never_runs(s):
    with pytest.raises(ScheduleError):
        s.add("job", cron="0 9 * * *", not_after=at("08:00"), call=idle)
    assert s.advance("2d") == []


def test_a_slow_job_delays_no_other(s):
    s.add("slow", once=at("00:00:30"), call=scripted(s, "10m"))
    s.add("job", every="1m", call=idle)
    s.advance("12m")
    assert starts(s) == [at(f"00:{minute}") for minute in range(1, 13)]


def test_weekday_one_is_monday(s):
    s.add("job", cron="0 9 * * 1", call=idle)
    s.advance("14d")
    assert starts(s) == [at("09:00", 4), at("09:00", 11)]
