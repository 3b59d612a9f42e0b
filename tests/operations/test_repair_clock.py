import json
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from tests.waiting import eventually
from whenabouts import Scheduler
from whenabouts.rules.instants import DAY
from whenabouts.scheduler.facade import Facade
from whenabouts.testing import FakeScheduler

YEAR = 364 * DAY


@pytest.fixture
def scheduler(store_url):
    with closing(FakeScheduler(store_url, now="2027-03-01 08:00", timezone="UTC")) as scheduler:
        yield scheduler


def a_year_ahead(scheduler, length="4s"):
    scheduler._clock.jump(YEAR)
    scheduler.advance(length)
    scheduler._clock.jump(-YEAR)
    scheduler.advance("1s")


def clock_status(scheduler):
    return [check.status for check in scheduler.doctor() if check.check == "clock"]


def repair(scheduler):
    assert clock_status(scheduler) == ["failed"]
    assert Facade(scheduler).repair_clock().jobs == 1
    assert clock_status(scheduler) == ["ok"]
    assert set(vars(Facade(scheduler).repair_clock()).values()) == {0}


def runs(scheduler):
    return [record for record in scheduler.history(limit=0) if record.started_at]


@pytest.mark.parametrize(
    "schedule",
    [
        {"every": "1h"},
        {"every": "1h", "catch_up": "all", "grace": "3h"},
        {"every": "1h", "not_after": "2027-06-01"},
        {"cron": "0 * * * *", "jitter": "5m"},
        {"daily": "09:00..17:00", "times": 2},
        {"random": "1h..2h"},
        {"random": "1h..2h", "not_after": "2027-06-01"},
        {"checkin": "09:00..10:00", "checkout": "17:00..19:00", "session": "8h"},
        {"once": "2027-03-01 20:00", "grace": "1h"},
    ],
    ids=str,
)
def test_every_cadence_goes_on_from_now_with_its_count(scheduler, schedule):
    scheduler.add("job", command="true", **schedule)
    a_year_ahead(scheduler)
    count, made = scheduler.get("job").run_count, len(runs(scheduler))
    repair(scheduler)
    job = scheduler.get("job")
    assert (job.status, job.run_count, len(runs(scheduler))) == ("active", count, made)
    assert scheduler.now < job.next_run < scheduler.now + timedelta(days=1)
    assert all(record.slot <= scheduler.now for record in scheduler.history(limit=0))
    scheduler.advance("1d")
    assert len(runs(scheduler)) > made


def test_a_slot_that_ran_early_runs_at_its_time_with_a_new_key(scheduler):
    scheduler.add("job", command="true", cron="0 0 1 1 *")
    a_year_ahead(scheduler)
    repair(scheduler)
    scheduler.advance("365d")
    on_time, early = runs(scheduler)
    assert on_time.started_at == datetime(2028, 1, 1, tzinfo=UTC)
    assert on_time.key != early.key


def test_a_one_off_that_ran_early_is_not_repeated_and_a_cancelled_job_stays_so(scheduler):
    scheduler.add("once", command="true", once="2027-03-02 09:00")
    scheduler.add("cancelled", command="true", every="1h")
    a_year_ahead(scheduler)
    scheduler.cancel("cancelled")
    Facade(scheduler).repair_clock()
    assert Facade(scheduler).repair_clock().jobs == 0
    scheduler.advance("3d")
    assert sorted(record.job for record in runs(scheduler)) == ["cancelled", "once"]


def test_a_retry_is_due_from_now_and_keeps_its_key(scheduler):
    scheduler.add("job", command="false", once="2027-03-02 09:00", attempts=2)
    a_year_ahead(scheduler, "1s")
    repair(scheduler)
    scheduler.advance("1h")
    second, first = runs(scheduler)
    assert (second.attempt, second.key) == (2, first.key)


def test_a_check_in_that_ran_early_gets_its_check_out(scheduler):
    scheduler.add("job", command="true", checkin="09:00..10:00", checkout="17:00..19:00")
    a_year_ahead(scheduler, "3h")
    repair(scheduler)
    assert runs(scheduler)[0].kind == "checkin"
    made = len(runs(scheduler))
    scheduler.advance("20h")
    assert [record.kind for record in runs(scheduler)[:-made]] == ["checkout"]


def test_a_job_declared_by_the_wrong_clock_starts_from_now(scheduler):
    scheduler._clock.jump(YEAR)
    scheduler.add("job", command="true", every="1h")
    scheduler._clock.jump(-YEAR)
    repair(scheduler)
    assert len(scheduler.advance("2h")) == 2


def test_a_sound_store_is_left_alone(scheduler):
    scheduler.add("pair", command="true", checkin="09:00..10:00", checkout="17:00..19:00")
    scheduler.add("retrying", command="false", every="1h", attempts=2)
    scheduler.advance("3h")
    for _ in range(40):
        scheduler.trigger("retrying")
    assert set(vars(Facade(scheduler).repair_clock()).values()) == {0}
    scheduler.pause("pair")
    assert clock_status(scheduler) == ["ok"]
    assert len({record.key for record in scheduler.advance("1d") if record.manual}) == 40


def test_the_log_and_doctor_name_the_command_that_mends_it(cli, folder, caplog):
    store = folder / "jobs.db"
    with closing(FakeScheduler(store, timezone="UTC")) as wrong:
        wrong._clock.jump(-DAY)
        wrong.add("job", command="true", every="1s")
        wrong._clock.jump(YEAR)
        wrong.advance("4s")
    with closing(Scheduler(store)) as scheduler:
        scheduler.start()
        eventually(lambda: "repair-clock" in caplog.text)
        assert "repair-clock" in cli("doctor", "--store", "jobs.db").out
        count = scheduler.get("job").run_count
        assert json.loads(cli("repair-clock", "--store", "jobs.db", "--json").out)[0]["jobs"] == 1
        eventually(lambda: scheduler.get("job").run_count > count)
        assert clock_status(scheduler) == ["ok"]
        assert "nothing was changed" in cli("repair-clock", "--store", "jobs.db").out
