"""`on_days` and `roll` in stored jobs. 4 January 2027 is a Monday."""

import pytest

from tests.scheduler.support import fake, ran, work
from whenabouts import Schedule, ScheduleError
from whenabouts.rules.days import parse_day_rule

RENT = {"on_days": "the 1st of the month", "roll": "next", "daily": "08:00", "calendar": "DE-BY"}


def days(moments):
    return [f"{moment:%m-%d}" for moment in moments]


def test_a_day_that_is_left_out_has_no_record():
    with fake(now="2027-01-04T00:00") as scheduler:
        scheduler.add("job", call=work, on_days="Wed, Sat", daily="09:00")
        assert days(record.slot for record in scheduler.advance("7d")) == ["01-09", "01-06"]


def test_a_pair_with_on_days_has_no_calendar_unless_it_names_one():
    schedule = Schedule(checkin="07:50..08:10", on_days="Sat", timezone="UTC")
    assert Schedule(**schedule.options) == schedule
    with fake(now="2027-01-04T00:00") as scheduler:
        scheduler.add("job", call=work, **schedule.options)
        assert days(ran(scheduler.advance("7d"))) == ["01-09", "01-09"]


@pytest.mark.parametrize("edit", [{"daily": "10:00"}, {"timezone": "Asia/Tokyo"}, {"attempts": 2}])
def test_no_edit_flips_the_weeks(edit):
    options = {"call": work, "on_days": "every other Tuesday", "daily": "12:00", "timezone": "UTC"}
    # In Tokyo it is Wednesday already.
    with fake(now="2027-01-05T20:00") as scheduler:
        scheduler.add("job", **options)
        scheduler.advance("5d")
        scheduler.add("job", **options | edit)
        assert days(ran(scheduler.advance("30d"))) == ["01-19", "02-02"]


def test_an_edit_drops_a_slot_whose_day_it_leaves_out():
    with fake(now="2027-01-04T00:00") as scheduler:
        scheduler.add("job", call=work, on_days="Tue", daily="09:00..10:00")
        scheduler.add("job", call=work, on_days="Thu", daily="09:00..10:00")
        assert days(ran(scheduler.advance("7d"))) == ["01-07"]


def test_preview_and_explain_say_from_where_a_day_moved_and_why():
    with fake(now="2026-12-30T00:00") as scheduler:
        scheduler.add("rent", call=work, **RENT)
        january, february = scheduler.preview("rent", count=2)
        assert january.message == "moved from 2027-01-01: New Year's Day (DE-BY)"
        assert february.message is None
        assert ("Note", january.message) in scheduler.explain("rent", "2027-01-04").details
        assert "moves to 2027-01-04" in scheduler.explain("rent", "2027-01-01").message
        assert "not among the job's days" in scheduler.explain("rent", "2027-01-05").message


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"on_days": "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30"}, "no date matches"),
        ({"on_days": "FREQ=DAILY;BYSETPOS=2"}, "no date matches"),
        ({"on_days": "FREQ=DAILY;INTERVAL=7;BYDAY=TU"}, "when it counts from 2027-01-04"),
        ({"on_days": "FREQ=DAILY;INTERVAL=7;BYDAY=TU", "not_before": "2027-01-04"}, "no date"),
        ({"on_days": "weekends", "calendar": "US"}, "no working day"),
        ({"on_days": "25th working day of the month", "calendar": "US"}, "no working day"),
        ({"on_days": "2 random days a week", "daily": {"Mon": "09:00"}}, "1 or fewer"),
        ({"on_days": "6 random days a week", "calendar": "weekdays"}, "5 or fewer"),
        ({"on_days": "8 random days a week"}, "7 or fewer"),
        ({"on_days": "FREQ=DAILY;BYHOUR=7"}, 'daily = "07:00"'),
        ({"on_days": "every second Tuesday"}, "two readings"),
        ({"on_days": "Mon or Tue"}, "at “or”"),
        ({"on_days": "Mon, " * 200}, "longer than 500"),
        ({"on_days": "Mon", "daily": None, "every": "1h"}, "daily"),
        ({"roll": "next"}, "add on_days"),
    ],
)
def test_refusals(options, words):
    with fake(now="2027-01-04T00:00") as scheduler, pytest.raises(ScheduleError, match=words):
        scheduler.add("job", call=work, **{"daily": "09:00", **options})


@pytest.mark.parametrize(
    "text",
    [
        "Fri-Mon",
        "working days",
        "every other Friday",
        "every 3 months on the 15th",
        "first and third Monday of the month",
        "the 15th and the last Friday of the month",
        "2nd to last business day of the quarter",
        "every year on 29 Feb",
        "one random day a month",
        "rrule:byday=-1fr;freq=monthly",
    ],
)
def test_the_stored_text_reads_back_as_the_same_rule(text):
    rule = parse_day_rule(text)
    assert parse_day_rule(rule.text) == rule


def test_a_changed_ics_file_moves_the_working_day(tmp_path):
    def closed_on(day):
        event = f"BEGIN:VEVENT\nUID:1\nSUMMARY:Closed\nDTSTART;VALUE=DATE:{day}\nEND:VEVENT"
        path.write_text(f"BEGIN:VCALENDAR\nVERSION:2.0\n{event}\nEND:VCALENDAR\n")

    path = tmp_path / "closures.ics"
    closed_on("20270615")
    with fake(now="2027-01-04T00:00") as scheduler:
        rule = {"on_days": "last working day of the month", "calendar": {"ics": str(path)}}
        scheduler.add("job", call=work, daily="09:00", **rule)
        assert days(slot.at for slot in scheduler.preview("job", count=2)) == ["01-29", "02-26"]
        closed_on("20270226\nLOCATION:Office")
        assert days(slot.at for slot in scheduler.preview("job", count=2)) == ["01-29", "02-25"]
