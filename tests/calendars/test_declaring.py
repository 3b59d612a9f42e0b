import os
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from tests.calendars.support import ics
from whenabouts import Calendar, Schedule, ScheduleError
from whenabouts.jobfile.load import load_job_file
from whenabouts.testing import FakeScheduler


def schedule(**options):
    return Schedule(**{"timezone": "Europe/Berlin", **options})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cron": "0 9 * * SAT", "calendar": "weekdays"}, "days off"),
        ({"cron": "H 9 * * SUN", "calendar": "US"}, "days off"),
        ({"cron": "0 9 25 12 *", "calendar": "DE"}, "days off"),
        ({"cron": "0 9 * * THU", "calendar": Calendar("RU", weekdays="Mon")}, "days off"),
        ({"every": "14d", "not_before": "2027-01-02T09:00", "calendar": "weekdays"}, "days off"),
        ({"cron": "*/10 2 * 3 0L"}, "clocks skip"),
        ({"every": "1h", "calendar": {"days_off": "1970-01-01..9000-01-01"}}, "no working day"),
    ],
)
def test_what_can_never_fire_is_refused(options, cause):
    with pytest.raises(ScheduleError, match=cause):
        schedule(**options)


@pytest.mark.parametrize(
    "options",
    [
        {"cron": "0 9 * * SAT", "calendar": "RU"},
        {"cron": "0 9 * * SUN", "calendar": "IL"},
        {"cron": "0 9 * * H", "calendar": Calendar(weekdays="Wed")},
        {"cron": "0 9 29 2 *", "calendar": "weekdays"},
        {"cron": "0 9 * * SAT", "calendar": Calendar(working="2020-12-19")},
        {"cron": "30 2 * 3 0L"},
        {"cron": "*/10 2 * 3 0L", "timezone": "UTC"},
    ],
)
def test_what_may_fire_is_accepted(options):
    assert next(
        schedule(**options, seed="s").upcoming(datetime(2020, 1, 1, tzinfo=UTC), skipped=True)
    )


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ({"once": "2027-01-06 09:00"}, "Epiphany"),
        ({"once": "2027-01-08T23:30Z"}, "2027-01-09 is a day off"),
        ({"daily": "09:00", "not_before": "2027-01-01", "not_after": "2027-01-03"}, "nothing will"),
        ({"cron": "0 9 * * WED", "not_before": "2027-01-04", "not_after": "2027-01-08"}, "nothing"),
        ({"daily": "09:00", "not_after": "2102-01-01"}, "no holiday data"),
    ],
)
def test_doubtful_dates_get_a_warning(options, warning):
    (found,) = schedule(**options, calendar="DE-BY").warnings
    assert warning in found


def test_a_schedule_steps_over_a_holiday():
    slots = schedule(daily="09:00", calendar="de-by").upcoming(datetime(2027, 1, 6, tzinfo=UTC))
    assert next(slots).local.day == 7


def test_a_relative_ics_stays_beside_the_job_file(tmp_path):
    path = tmp_path / "jobs.toml"
    path.write_text('calendar = { ICS = "b.ics" }\n[calendars.office]\nics = "a.ics"')
    defaults = replace(load_job_file(path).defaults, folder=os.sep)
    assert defaults.calendar("office")["ics"] == str(tmp_path / "a.ics")
    assert defaults.calendar(defaults.options["calendar"])["ics"] == str(tmp_path / "b.ics")


@pytest.mark.parametrize("line", ['categories = ["bank"]', 'days-off = ["soon"]', 'ics = "a.ics"'])
def test_a_fault_in_a_table_is_reported_once_at_its_line(tmp_path, line):
    (tmp_path / "a.ics").write_text(ics("DTSTART:20270101T000000Z RRULE:FREQ=SECONDLY"))
    path = tmp_path / "jobs.toml"
    job = '[jobs.a]\nevery = "1h"\ncommand = "true"\ncalendar = "office"'
    path.write_text(f'[calendars.office]\nholidays = "DE"\n{line}\n{job}')
    with pytest.raises(ScheduleError, match=r"jobs.toml\D+3\b") as raised:
        load_job_file(path)
    assert "\n" not in str(raised.value)


def test_a_job_whose_own_days_are_all_off_is_warned_of():
    fake = FakeScheduler(now="2027-01-02T09:00", seed="s", timezone="UTC")
    action = {"calendar": "weekdays", "command": "true"}
    assert "days off" in fake.add("weekly", every="7d", **action).warnings[0]
    assert fake.add("weekly", every="1d", **action).warnings == ()
    jobs = [fake.add(f"job-{number}", cron="0 9 * * H", **action) for number in range(20)]
    assert {(job.next_run.weekday() > 4, bool(job.warnings)) for job in jobs} == {
        (True, True),
        (False, False),
    }


def test_a_weekly_interval_that_a_clock_change_moves_to_a_working_day_is_accepted():
    weekly = schedule(every="7d", not_before="2027-07-03", calendar="weekdays")
    assert next(weekly.upcoming(datetime(2027, 7, 1, tzinfo=UTC))).local.weekday() == 4
