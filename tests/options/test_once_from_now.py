from datetime import UTC, datetime, time, timedelta

import pytest

from whenabouts import Schedule, ScheduleError, Scheduler
from whenabouts.testing import FakeScheduler


def nothing():
    pass


@pytest.fixture
def fake():
    """Friday noon in Berlin, two days before the clocks go forward."""
    return FakeScheduler(now="2027-03-26T11:00Z", timezone="Europe/Berlin")


@pytest.mark.parametrize(
    ("once", "utc"),
    [
        ("now", "03-26T11:00"),
        ("in 20m", "03-26T11:20"),
        ("In 2 Hours", "03-26T13:00"),
        (timedelta(days=3), "03-29T11:00"),
        ("17:00", "03-26T16:00"),
        (time(17), "03-26T16:00"),
        ("12:00", "03-27T11:00"),
        ("today at 5pm", "03-26T16:00"),
        ("tomorrow 9am", "03-27T08:00"),
        ("friday 14:00", "03-26T13:00"),
        ("Fri 9:00", "04-02T07:00"),
        ("sunday 02:30", "03-28T01:00"),
    ],
)
def test_it_runs_once_at_the_instant_that_its_options_show(fake, once, utc):
    job = fake.add("a", once=once, call=nothing)
    assert job.options["once"] == f"2027-{utc}:00+00:00"
    assert job.next_run == datetime.fromisoformat(f"2027-{utc}Z")
    assert len(fake.advance("30d")) == 1


@pytest.mark.parametrize(
    ("once", "key"),
    [
        ("next friday 14:00", "when.next_weekday"),
        ("tomorrow", "when.needs_time"),
        ("20m", "option.not_once"),
        ("in -5m", "option.negative"),
        ("in 3M", "duration.capital_m"),
        ("25:00", "option.no_such_time"),
    ],
)
def test_unclear_text_is_refused(once, key):
    with pytest.raises(ScheduleError) as caught:
        Schedule(once=once, timezone="UTC")
    assert caught.value.reason.key == key


def test_add_reads_the_clock_at_each_call(fake):
    for _ in range(2):
        fake.add("a", once="in 20m", call=nothing)
        assert fake.advance("15m") == []
    assert len(fake.advance("5m")) == 1
    fake.add("a", once="in 20m", call=nothing)
    assert len(fake.advance("20m")) == 2


def test_a_file_keeps_the_instant_until_its_text_changes(fake, tmp_path):
    file = tmp_path / "jobs.toml"

    def apply(lines):
        file.write_text(f'[jobs.a]\ncommand = "true"\n{lines}\n')
        return fake.apply(file)

    apply('once = "in 20m"')
    fake.advance("15m")
    assert apply('when = "in 20 minutes"').unchanged == ("a",)
    assert apply('once = "in 20m"\nattempts = 2').changed == ("a",)
    assert len(fake.advance("5m")) == 1
    apply('once = "in 20m"')
    assert len(fake.advance("1h")) == 1
    apply('once = "in 30m"')
    assert fake.get("a").next_run == fake.now + timedelta(minutes=30)


def test_a_decorator_keeps_the_instant_through_a_restart(tmp_path):
    def start():
        scheduler = Scheduler(tmp_path / "jobs.db", timezone="UTC")
        scheduler.job(once="in 20m")(nothing)
        try:
            return scheduler.get("nothing").next_run
        finally:
            scheduler.close()

    assert start() == start()


def test_a_schedule_keeps_the_text_and_the_schedulers_zone(fake):
    schedule = fake.schedule(once="tomorrow 9am")
    assert schedule.options == {"once": "tomorrow 09:00", "timezone": "Europe/Berlin"}
    assert "once, tomorrow at 09:00" in schedule.describe("en")
    assert "один раз, завтра в 09:00" in schedule.describe("ru")
    (slot,) = schedule.upcoming(datetime(2027, 1, 1, tzinfo=UTC))
    assert (slot.at, slot.exact) == (datetime(2027, 1, 2, 8, tzinfo=UTC), False)
    job = fake.add("a", schedule=schedule, call=nothing)
    assert job.next_run == datetime(2027, 3, 27, 8, tzinfo=UTC)
    assert fake.schedule(once="now", timezone="UTC").timezone == "UTC"


def test_a_schedules_options_are_a_copy_without_the_seed():
    given = {"daily": "09:00", "calendar": {"days_off": ["2027-01-04"]}}
    schedule = Schedule(**given, seed="secret")
    schedule.options["calendar"].clear()
    assert Schedule(**schedule.options) == Schedule(**given)
    assert "seed" not in schedule.options
