import os
import subprocess
import sys
from datetime import date, timedelta

import pytest

from tests.calendars.support import ics, verdict
from whenabouts import Calendar, ScheduleError
from whenabouts.calendars.ics.file import current_ics
from whenabouts.rules.job.judging import day_off_message

GOOD = "SUMMARY:Shut DTSTART:20270607"


def read(tmp_path, text, *ignore):
    (tmp_path / "feed.ics").write_bytes(text.encode("latin-1"))
    year = current_ics(str(tmp_path / "feed.ics"), ignore).expanded(2027)
    assert year.problem is None
    return sorted(day.day for day in year.days), [str(warning) for warning in year.warnings]


@pytest.mark.parametrize(
    ("event", "days"),
    [
        ("DTSTART:20270609 RRULE: EXDATE:", [9]),
        ("DTSTART:20270609 DTEND:20270609T040000Z RRULE:FREQ=YEARLY", [9]),
        ("DTSTART:20270609 SUMMARY:Fête stray-line", [9]),
        ("DTSTART:20270609T000100 DTEND:20270610T235900", [9, 10]),
        ("DTSTART:20270609 RRULE:FREQ=WEEKLY;UNTIL=20270615T183000Z", [9, 16]),
        ("DTSTART:20270609 RRULE:FREQ=WEEKLY;UNTIL=20270615T235959Z", [9]),
    ],
)
def test_a_quirk_is_read_as_it_was_meant(tmp_path, event, days):
    assert read(tmp_path, ics(GOOD, event) + "<!-- 3 ms -->") == ([7, *days], [])


@pytest.mark.parametrize(
    "lines", ["DTSTART:soon", "DTSTART:20270609 RRULE:FREQ=OFTEN", "DTSTART:20270609 BEGIN:VALARM"]
)
def test_an_odd_event_is_left_out_and_named(tmp_path, lines):
    days, [warning] = read(tmp_path, ics(f"SUMMARY:Picnic {lines}", GOOD))
    assert days == [7]
    assert "Picnic" in warning


def test_a_file_of_meetings_draws_a_warning(tmp_path):
    days, [warning] = read(tmp_path, ics("DTSTART:20270609T090000 DTEND:20270609T100000"))
    assert days == []
    assert "gives no day off" in warning


def test_phrases_are_found_in_titles_and_descriptions(tmp_path):
    text = ics(GOOD, "DTSTART:20270608 SUMMARY:OPEN", "DTSTART:20270609 DESCRIPTION:Reopened")
    assert read(tmp_path, text, "open") == ([7], [])
    path = tmp_path / "feed.ics"
    assert verdict(Calendar(ics=path, ics_ignore="open"), "2027-06-08").is_working
    assert not verdict(Calendar(ics=path), "2027-06-08").is_working


@pytest.mark.parametrize("keys", [{"ics_ignore": "a"}, {"ics": "a.ics", "ics_ignore": [" "]}])
def test_phrases_need_a_file_and_some_text(keys):
    with pytest.raises(ScheduleError):
        Calendar(**keys)


@pytest.mark.parametrize(("more", "is_fine"), [([], True), (["SUMMARY:Undated"], False)])
def test_check_lists_titles_and_is_fine_only_without_warnings(tmp_path, more, is_fine):
    soon = f"DTSTART:{date.today() + timedelta(days=30):%Y%m%d}"
    events = [f"SUMMARY:Fair {soon}", f"SUMMARY:Audit {soon}", "SUMMARY:Past DTSTART:20010101"]
    (tmp_path / "a.ics").write_text(ics(*events, *more))
    (tmp_path / "a.toml").write_text(
        '[jobs.a]\ndaily = "09:00"\ncommand = "true"\ncalendar = { ics = "a.ics" }\n'
    )
    shown = subprocess.check_output(
        [sys.executable, "-m", "whenabouts", "check", "-f", tmp_path / "a.toml"],
        env={**os.environ, "WHENABOUTS_LANG": "en"},
        text=True,
    )
    assert [title in shown for title in ("Fair", "Audit", "Past")] == [True, True, False]
    assert ("is fine" in shown) == is_fine


def test_a_country_gains_only_what_all_its_regions_share():
    assert not verdict("AU", "2026-12-28").is_working
    assert not verdict("AU", "2027-01-26").is_working
    assert verdict("AU", "2026-11-03").is_working


def test_a_holiday_is_named_in_the_language_of_the_reader():
    message = day_off_message(date(2025, 5, 9).toordinal(), verdict("RU", "2025-05-09"))
    assert ": День Победы (" in message.render("ru")
    assert ": Victory Day (" in message.render("en")
