"""The public API, end to end on both stores."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.store.support import open_store
from whenabouts import JobNotFound, ScheduleError, Scheduler
from whenabouts.queries.doctor.probe import doctor
from whenabouts.testing import FakeScheduler

CALL = "os:getpid"


@pytest.fixture
def scheduler(store_url):
    with closing(FakeScheduler(store_url, now="2027-03-01T00:00Z", timezone="UTC")) as fake:
        yield fake


def test_a_job_is_run_paused_edited_and_removed(scheduler):
    scheduler.add("Отчёт", cron="0 9 * * *", call=CALL)
    assert [record.outcome for record in scheduler.advance("2d")] == ["succeeded"] * 2
    assert scheduler.pause("Отчёт").status == "paused"
    assert scheduler.resume("Отчёт").status == "active"
    assert scheduler.add("Отчёт", cron="0 7 * * *", call=CALL).next_run.hour == 7
    scheduler.trigger("Отчёт")
    assert scheduler.advance("1m")[0].manual
    assert [job.name for job in scheduler.jobs(search="Отч")] == ["Отчёт"]
    assert scheduler.cancel("Отчёт").status == "completed"
    scheduler.remove("Отчёт")
    with pytest.raises(JobNotFound):
        scheduler.get("Отчёт")
    assert len(scheduler.history("Отчёт")) == 3


def test_a_failure_with_odd_text_is_recorded_explained_and_replayed(scheduler):
    def fail():
        raise ValueError("a\0b \udcff Ёж")

    scheduler.add("a", cron="0 9 * * *", call=fail)
    (record,) = scheduler.advance("1d")
    assert record.outcome == "failed"
    assert "Ёж" in record.message
    assert scheduler.explain("a", "2027-03-01T09:00Z").records == (record,)
    scheduler.replay("a")
    assert [record.manual for record in scheduler.advance("1m")] == [True, False]


def test_an_absence_skips_its_days(scheduler):
    scheduler.add("a", cron="0 9 * * *", call=CALL)
    absence = scheduler.add_absence("2027-03-02", jobs="a", note="Ёж")
    outcomes = [record.outcome for record in scheduler.advance("3d")]
    assert outcomes == ["succeeded", "skipped", "succeeded"]
    assert scheduler.remove_absence(absence.id) == absence
    assert scheduler.absences() == []


def test_old_history_is_pruned(scheduler, monkeypatch):
    monkeypatch.setattr("whenabouts.engine.pruner.HISTORY_ALWAYS_KEPT", 5)
    scheduler.add("a", every="1h", call=CALL, keep_history="1h")
    assert len(scheduler.advance("12h")) == 5


def test_a_job_dropped_from_its_file_is_completed(scheduler, tmp_path):
    file, job = tmp_path / "jobs.toml", '[jobs.{}]\nevery = "1h"\ncommand = "true"\n'
    file.write_text(job.format("a") + job.format("b"))
    assert scheduler.apply(file).added == ("a", "b")
    file.write_text(job.format("a"))
    assert scheduler.apply(file).removed == ("b",)


def test_doctor_finds_a_sound_store_sound(scheduler):
    scheduler.add("a", daily="09:00..17:00", call=CALL)
    scheduler.advance("1d")
    statuses = {check.check: check.status for check in doctor(scheduler._context)}
    assert [statuses[name] for name in ("store", "jobs", "processes")] == ["ok"] * 3


def test_a_refused_add_makes_no_store(scheduler, store_url):
    with pytest.raises(ScheduleError):
        scheduler.add("a", once="2020-01-01T00:00Z", until="2020-01-02T00:00Z", call=CALL)
    assert not open_store(store_url).exists()


def test_one_of_many_threads_adds_a_name_that_must_be_new(scheduler):
    def add(_):
        try:
            return bool(scheduler.add("a", every="1h", call=CALL, if_exists="error"))
        except ScheduleError:
            return False

    with ThreadPoolExecutor(6) as threads:
        assert sum(threads.map(add, range(6))) == 1


def test_two_schedulers_run_each_job_once(store_url):
    with closing(Scheduler(store_url)) as one, closing(Scheduler(store_url)) as other:
        now = FakeScheduler().now
        one.add_many({"name": f"j{n}", "once": now, "call": CALL} for n in range(300))
        with other:
            one.run(until_idle=True)
        records = one.history(limit=0)
    assert len(records) == len({r.job for r in records if r.outcome == "succeeded"}) == 300
