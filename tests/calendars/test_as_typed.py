from datetime import date

import pytest

from tests.calendars.support import ics
from whenabouts import Calendar
from whenabouts.calendars.ics_file import current_ics


def year_of(folder, text):
    path = folder / "days.ics"
    path.write_bytes(text.encode())
    return current_ics(str(path)).year(2027)


def test_spaces_at_the_ends_of_ics_lines_change_nothing(tmp_path):
    text = ics("DTSTART:20270105 SUMMARY:Shut", "DTSTART:20270106 STATUS:CANCELLED")
    assert year_of(tmp_path, text.replace("\r\n", " \r\n")) == ({date(2027, 1, 5): "Shut"}, None)


@pytest.mark.parametrize(
    ("event", "key"),
    [
        ("DTSTART:20270101 BEGIN:VEVENT DTSTART:20270102", "ics_unbalanced"),
        ("SUMMARY:Shut \tDTSTART:20270101", "ics_no_start"),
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
