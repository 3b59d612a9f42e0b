import re
from datetime import date

import pytest

from tests.calendars.support import ics
from whenabouts import Calendar, Schedule, ScheduleError
from whenabouts.calendars.ics.file import current_ics


def year_of(folder, text):
    path = folder / "days.ics"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return current_ics(str(path)).year(2027)


def test_spaces_at_the_ends_of_ics_lines_change_nothing(tmp_path):
    text = ics("DTSTART:20270105 SUMMARY:Shut", "DTSTART:20270106 STATUS:CANCELLED")
    assert year_of(tmp_path, text.replace("\r\n", " \r\n")) == ({date(2027, 1, 5): "Shut"}, None)


@pytest.mark.parametrize("start", ["", "BEGIN:VEVENT|END:VEVENT", "DTEND", "DT|SUMMARY"])
def test_indented_ics_lines_change_nothing(tmp_path, start):
    text = ics("DTSTART:20270105 SUMMARY:Shut DTEND:20270107")
    indented = re.sub(rf"(?m)^(?={start})", "  ", text)
    assert year_of(tmp_path, indented) == ({date(2027, 1, day): "Shut" for day in (5, 6)}, None)


def test_a_fold_within_a_character_is_mended(tmp_path):
    data = ics("DTSTART:20270105 SUMMARY:Büro").encode().replace(b"\xc3", b"\xc3\r\n ")
    assert year_of(tmp_path, data) == ({date(2027, 1, 5): "Büro"}, None)


def test_spaces_in_a_rule_change_nothing(tmp_path):
    text = ics("DTSTART:20270105 RRULE:FREQ=DAILY;COUNT=2").replace(";", "; ")
    assert [day.day for day in year_of(tmp_path, text)[0]] == [5, 6]


@pytest.mark.parametrize(("version", "days"), [("SEQUENCE:0", [5, 7]), ("SEQUENCE:1", [7])])
def test_a_copied_event_counts_too_unless_it_is_a_newer_version(tmp_path, version, days):
    text = ics("UID:1 SEQUENCE:0 DTSTART:20270105", f"UID:1 {version} DTSTART:20270107")
    assert sorted(day.day for day in year_of(tmp_path, text)[0]) == days


def test_an_ics_file_past_the_size_limit_is_refused(tmp_path):
    with (tmp_path / "days.ics").open("wb") as file:
        file.truncate(32 * 1024 * 1024 + 1)
    with pytest.raises(ScheduleError, match="32 MiB"):
        Schedule(daily="09:00", calendar=Calendar(ics=tmp_path / "days.ics"))


@pytest.mark.parametrize(
    ("event", "key"),
    [
        ("DTSTART:20270101 BEGIN:VEVENT", "ics_unclosed"),
        ("SUMMARY:Shut", "ics_no_start"),
        ("DTSTART:20270105 DTEND:20270101", "ics_backwards"),
    ],
)
def test_a_damaged_event_is_reported_and_not_guessed_at(tmp_path, event, key):
    days, problem = year_of(tmp_path, ics(event))
    assert (days, problem.key) == ({}, f"calendar.{key}")


@pytest.mark.parametrize("dash", [" .. ", "–", " - ", " to "])
def test_ranges_take_any_dash(dash):
    typed = Calendar(weekdays=f"mon{dash}thu", days_off=f"2027-08-02{dash}2027-08-13", ics=" a ")
    assert typed == Calendar(weekdays="Mon-Thu", days_off="2027-08-02..2027-08-13", ics="a")


def test_an_event_pasted_twice_still_follows_its_cancellation(tmp_path):
    event = "UID:1 SEQUENCE:0 DTSTART:20270105"
    text = ics(event, event, "UID:1 SEQUENCE:1 DTSTART:20270105 STATUS:CANCELLED")
    assert year_of(tmp_path, text) == ({}, None)


@pytest.mark.parametrize(
    ("line", "days"), [("\tDuration:Probably", [5]), ("\tRRULE:COUNT=2;FREQ=WEEKLY", [5, 12])]
)
def test_an_indented_line_is_told_from_a_folded_one_by_its_value(tmp_path, line, days):
    found, _ = year_of(tmp_path, ics(f"DTSTART:20270105 DESCRIPTION:Closed {line}"))
    assert [day.day for day in found] == days
