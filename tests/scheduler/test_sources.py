"""Declaring again from decorators and job files."""

import pytest

from tests.scheduler.support import at, fake, other_work, ran, work
from whenabouts import ScheduleError


def write(file, top="", **jobs):
    call = 'call = "tests.scheduler.support:work"'
    file.write_text(top + "".join(f"\n[jobs.{n}]\n{call}\n{text}" for n, text in jobs.items()))
    return file


@pytest.fixture
def file(tmp_path):
    return tmp_path / "jobs.toml"


def test_a_decorator_names_the_job_and_opens_nothing(tmp_path):
    scheduler = fake(tmp_path / "db")
    assert scheduler.job(every="1h")(work) is work
    scheduler.job(name="named", every="1h")(work)
    assert list(tmp_path.iterdir()) == []
    assert [job.name for job in scheduler.jobs()] == ["named", "work"]
    with pytest.raises(ScheduleError, match="work"):
        scheduler.job(name="work", every="2h")(other_work)


def test_the_last_declaration_wins_and_a_process_declares_once(tmp_path):
    first, second = fake(tmp_path / "db"), fake(tmp_path / "db")
    first.job(daily="09:00")(work)
    first.advance("1h")
    second.job(daily="10:00")(work)
    second.jobs()
    first.downtime("1h")
    assert ran(first.advance("12h")) == [at("2027-01-04T10:00")]


def test_a_decorator_only_warns_of_a_completed_job(caplog):
    scheduler = fake()
    scheduler.job(once="2020-01-01T00:00")(work)
    (record,) = scheduler.advance("1h")
    assert (record.reason, scheduler.get("work").reason) == ("skip_late", "exhausted")
    assert "will not run" in caplog.text


def test_a_job_dropped_from_code_stays(tmp_path):
    first = fake(tmp_path / "db")
    first.job(every="1h")(work)
    assert first.jobs() == fake(tmp_path / "db").jobs() != []


def test_applying_compares_what_options_mean(file):
    scheduler = fake()
    first = scheduler.apply(write(file, a='every = "90m"', b='every = "1h"'))
    again = scheduler.apply(write(file, a='every = "1.5h"\nattempts = 1', b='every = "2h"'))
    assert (first.added, again.unchanged, again.changed) == (("a", "b"), ("a",), ("b",))


@pytest.mark.parametrize("cadence", ['every = "5h"', 'random = "5h..6h"', 'daily = "09:00..10:00"'])
def test_a_dropped_job_completes_and_returns_with_its_count_and_no_catching_up(file, cadence):
    scheduler = fake()
    scheduler.apply(write(file, a=cadence, b='cron = "@yearly"'))
    history = scheduler.advance("1d")
    assert scheduler.apply(write(file, b='cron = "@yearly"')).removed == ("a",)
    assert (scheduler.get("a").status, scheduler.get("a").reason) == ("completed", "removed")
    assert scheduler.advance("2d") == history
    scheduler.apply(write(file, a=cadence, b='cron = "@yearly"'))
    job = scheduler.get("a")
    assert (job.status, job.run_count) == ("active", len(history))
    assert job.next_run > scheduler.now


def test_a_file_drops_only_the_jobs_of_its_source(file):
    scheduler, hourly = fake(), 'every = "1h"'
    scheduler.add("code", call=work, every="1h")
    scheduler.apply(write(file, a=hourly))
    assert scheduler.apply(write(file.with_name("other.toml"), b=hourly)).removed == ()
    renamed = write(file.with_name("new.toml"), f'source = "{scheduler.get("a").source}"', c=hourly)
    assert scheduler.apply(renamed).removed == ("a",)


def test_a_job_that_moved_to_another_file_belongs_to_it(file):
    scheduler, hourly = fake(), 'every = "1h"'
    scheduler.apply(write(file, a=hourly, b=hourly))
    scheduler.apply(write(file.with_name("other.toml"), a=hourly))
    assert scheduler.apply(write(file, b=hourly)).removed == ()


def test_a_file_cannot_revive_a_cancelled_job(file):
    scheduler = fake()
    scheduler.apply(write(file, a='every = "1h"'))
    scheduler.cancel("a")
    scheduler.apply(write(file, b='every = "1h"'))
    (warning,) = scheduler.apply(write(file, a='every = "2h"')).warnings
    assert "cancelled" in warning
    assert scheduler.get("a").reason == "cancelled"


def test_a_missed_once_is_recorded_once_however_often_it_is_declared(file):
    scheduler = fake()
    for extra in ("", "", "attempts = 2"):
        assert scheduler.apply(write(file, a=f'once = "2020-01-01T00:00"\n{extra}')).warnings
    assert [record.reason for record in scheduler.advance("1h")] == ["skip_late"]


def test_a_bad_file_changes_nothing(file):
    scheduler = fake()
    scheduler.apply(write(file, a='every = "1h"', b='every = "1h"'))
    before = scheduler.jobs()
    with pytest.raises(ScheduleError):
        scheduler.apply(write(file, a='every = "2h"', c='every = "90"'))
    assert scheduler.jobs() == before
