import os
import subprocess
import sys
from datetime import date, timedelta

import pytest

from tests.calendars.support import ics, normalised, verdict
from whenabouts import Calendar, Schedule, ScheduleError
from whenabouts.calendars.ics import expansion
from whenabouts.calendars.ics.text import without_meetings
from whenabouts.calendars.verdicts import Verdicts

EVE = "DTSTART;VALUE=DATE:20271224"
WEEKLY = "UID:a DTSTART;VALUE=DATE:20271203 RRULE:FREQ=WEEKLY"
MEETING = "DTSTART:20271210T090000Z DTEND:20271210T100000Z"
DECEMBER = [date(2027, 12, 1) + timedelta(days) for days in range(31)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "closures.ics"


def closed(calendar):
    verdicts = {day.day: calendar(day) for day in DECEMBER}
    assert {found.problem for found in verdicts.values()} == {None}
    return [day for day, found in verdicts.items() if found.source == "ics"]


@pytest.mark.parametrize(
    ("events", "days"),
    [
        ([EVE], [24]),
        ([f"{EVE} DTEND;VALUE=DATE:20271227"], [24, 25, 26]),
        ([f"{EVE} DURATION:P2D"], [24, 25]),
        ([f"{EVE} STATUS:CANCELLED"], []),
        ([EVE, "DTSTART;VALUE=DATE:20271206"], [6, 24]),
        (["DTSTART:20271224T000000Z DTEND:20271225T000000Z"], [24]),
        (["DTSTART:20271224T000000 DTEND:20271224T235959"], [24]),
        (["DTSTART:20271223T230000Z DTEND:20271224T230000Z"], [24]),
        (
            ["DTSTART:20271224T050000Z DTEND:20271225T050000Z X-MICROSOFT-CDO-ALLDAYEVENT:TRUE"],
            [24],
        ),
        (["DTSTART;TZID=Nowhere:20271224T000000 DTEND;TZID=Nowhere:20271225T000000"], [24]),
        (["DTSTART:20271224T090000Z DTEND:20271224T170000Z"], []),
        ([MEETING, EVE, MEETING], [24]),
        ([f"{MEETING} X-MICROSOFT-CDO-ALLDAYEVENT:True"], [10]),
        ([WEEKLY, f"UID:a RECURRENCE-ID;VALUE=DATE:20271210 {MEETING}"], [3, 17, 24, 31]),
        ([f"{WEEKLY} EXDATE;VALUE=DATE:20271210"], [3, 17, 24, 31]),
        ([f"{EVE} RRULE:FREQ=DAILY;INTERVAL=7;BYDAY=FR"], [24, 31]),
        ([f"{WEEKLY};COUNT=2"], [3, 10]),
        ([f"{WEEKLY};UNTIL=20271217"], [3, 10, 17]),
        (
            [WEEKLY, f"UID:a RECURRENCE-ID;VALUE=DATE:20271224 {EVE} STATUS:CANCELLED"],
            [3, 10, 17, 31],
        ),
        (["DTSTART;VALUE=DATE:19991224 RRULE:FREQ=YEARLY"], [24]),
        ([f"{EVE} RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30"], [24]),
    ],
)
def test_all_day_events_are_days_off(path, events, days):
    path.write_text(ics(*events, head="X-WR-TIMEZONE:Europe/Berlin"))
    assert closed(Verdicts(normalised({"ics": path}))) == days


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_the_event_is_named_in_any_unicode_encoding(path, encoding):
    path.write_bytes(ics(f"{EVE} SUMMARY:Учёт\x1b").encode(encoding))
    assert verdict({"ics": path}, "2027-12-24").name == "Учёт"


def test_a_title_in_an_old_code_page_keeps_its_day_off(path):
    path.write_bytes(ics(f"{EVE} SUMMARY:Büro").encode("cp1252"))
    found = verdict({"ics": path}, "2027-12-24")
    assert (found.is_working, found.name, found.problem) == (False, "B\ufffdro", None)


def test_a_change_is_seen_at_the_next_verdict_and_a_loss_is_logged_once(path, caplog):
    calendar = Verdicts(normalised({"ics": path}))
    path.write_text(ics(EVE))
    assert closed(calendar) == [24]
    path.unlink()
    assert {calendar(day).source for day in DECEMBER} == {"fallback"}
    assert len(caplog.records) == 1
    assert "is missing" in caplog.text
    path.write_text(ics("DTSTART;VALUE=DATE:20271223"))
    assert closed(calendar) == [23]


@pytest.mark.parametrize(
    "spoil",
    [
        os.mkdir,
        os.mkfifo,
        lambda path: path.symlink_to("nowhere"),
        lambda path: path.write_text(""),
        lambda path: path.write_bytes(b"\xff\x01"),
        lambda path: path.write_text(ics(EVE)[:-20]),
        lambda path: path.write_text(ics("DTSTART:soon")),
        lambda path: path.write_text(ics(f"{WEEKLY};INTERVAL=0")),
        lambda path: path.write_text(ics(f"{EVE} RRULE:FREQ=OFTEN")),
    ],
)
def test_an_unreadable_file_leaves_the_answer_to_the_rest(path, spoil):
    spoil(path)
    found = verdict({"ics": path, "holidays": "DE"}, "2027-12-23")
    assert (found.is_working, found.source) == (True, "DE")
    assert path.name in str(found.problem)
    assert not verdict({"ics": path, "on_unknown": "skip"}, "2027-12-23").is_working
    assert path.name in Schedule(daily="09:00", calendar=Calendar(ics=path)).warnings[0]


def test_the_missing_extra_says_how_to_install_it(path, monkeypatch):
    path.write_text(ics(EVE))
    monkeypatch.delitem(sys.modules, "whenabouts.calendars.ics.events", raising=False)
    monkeypatch.setitem(sys.modules, "icalendar", None)
    assert "pip install '.[ics]'" in str(verdict({"ics": path}, "2027-12-24").problem)


@pytest.mark.parametrize(
    "events",
    [
        [f"{EVE} RRULE:FREQ=SECONDLY"],
        [f"{EVE} RRULE:FREQ=HOURLY"],
        [f"{EVE} RRULE:FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30"] * 100,
        [f"{EVE} RRULE:FREQ=DAILY;BYSECOND=1,2,3"],
        ["DTSTART;VALUE=DATE:00010101 RRULE:FREQ=DAILY"],
        ["DTSTART;VALUE=DATE:20200101 RRULE:FREQ=DAILY"] * 100,
    ],
)
def test_a_rule_that_repeats_too_often_is_refused(path, events):
    path.write_text(ics(*events))
    with pytest.raises(ScheduleError, match="repeat too often"):
        Schedule(daily="09:00", calendar=Calendar(ics=path))
    assert verdict({"ics": path}, "2027-12-24").source == "fallback"


def test_text_is_never_taken_for_a_file(path):
    path.write_text(ics(EVE))
    with pytest.raises(ScheduleError, match="under the key ics"):
        Schedule(daily="09:00", calendar=str(path))


def test_nothing_is_imported_before_the_first_verdict():
    code = (
        "import sys; from whenabouts.calendars.verdicts import Verdicts;"
        "Verdicts({'holidays': 'US', 'ics': '/a.ics'});"
        "assert not {'holidays', 'icalendar'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_meetings_are_left_out_before_the_file_is_parsed():
    text = ics(MEETING, EVE, MEETING).replace("\r", "")
    assert without_meetings(text).count("BEGIN:VEVENT") == 1
    assert "20271210" not in without_meetings(text)


def test_a_file_is_read_inside_a_host_that_embeds_python(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/usr/bin/uwsgi")
    asked = [expansion._python(), "-c", "import sys; print(sys.version)"]
    assert subprocess.check_output(asked, text=True).strip() == sys.version
