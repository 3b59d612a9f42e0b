import json

import pytest

from whenabouts import Schedule, ScheduleError


def options_of(**options):
    return Schedule(timezone="UTC", **options).options


@pytest.mark.parametrize(
    ("name", "given", "shown"),
    [
        ("daily", "about 9", "08:45..09:15"),
        ("daily", "~09:00", "08:45..09:15"),
        ("daily", "About 6pm", "17:45..18:15"),
        ("daily", "about 00:05", "00:00..00:20"),
        ("daily", "about 23:50", "23:35..23:59"),
        ("daily", "14:30,9am", "09:00, 14:30"),
        ("checkin", "~8", "07:45..08:15"),
        ("daily", {"weekends": "10:00", "mon": "9am"}, {"Mon": "09:00", "Sat, Sun": "10:00"}),
        ("daily", '{"Fri": "09:00"}', {"Fri": "09:00"}),
        (
            "daily",
            "Mon,Wed=09:00, 14:30, Fri=about 9",
            {"Mon, Wed": "09:00, 14:30", "Fri": "08:45..09:15"},
        ),
        ("session", "ANY", "any"),
    ],
)
def test_a_spelling_is_read_and_survives_json(name, given, shown):
    options = options_of(**{name: given})
    assert options[name] == shown
    assert Schedule(**json.loads(json.dumps(options))).options == options


def test_about_works_in_between():
    assert options_of(random="1h..2h", between="about 9")["between"] == "08:45..09:15"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"daily": "08:00..09:00, 09:00"}, "overlap"),
        ({"daily": "01:00, 22:00..02:00"}, "overlap"),
        ({"daily": {"Sun": "22:00..02:00", "Mon": "01:00"}}, "overlap"),
        ({"daily": "08:00..09:00, about 17", "times": 2}, "remove times"),
        ({"daily": ["09:00", "12:00", "15:00"]}, "as one string"),
        ({"daily": {}}, "write a table by weekday"),
        ({"daily": "Mon=" * 1000}, "write a table by weekday"),
        ({"daily": {"Fry": "09:00"}}, "is not a day"),
        ({"daily": {"Mon-Fri": "09:00", "Fri": "10:00"}}, "Fri is in the table twice"),
        ({"daily": {"eve": "09:00"}}, "eve never applies"),
        ({"daily": {"Sun": "09:00"}, "calendar": "weekdays"}, "is a day off"),
        ({"checkout": {"Mon-Fri": "about 17"}}, "add Sat, Sun, or name a calendar"),
        ({"session": {"Mon-Thu": "9h"}, "calendar": "DE-BY"}, "add Fri"),
        ({"daily": {"Mon": "09:00"}, "on_days": "Tue"}, "change on_days"),
        ({"checkout": {"Mon": "about 17"}, "on_days": "Mon, Wed"}, "add Wed,"),
        ({"checkout": {"Fri": "about 17"}, "on_days": "Fri", "roll": "next"}, "add Mon-Thu"),
        ({"session": "any", "extra": "5m"}, "remove extra"),
    ],
)
def test_a_refusal_names_the_cause(options, words):
    with pytest.raises(ScheduleError, match=words):
        options_of(**options)


@pytest.mark.parametrize(
    ("on_days", "days"),
    [
        ("Mon, Wed", "Mon, Wed"),
        ("every other Friday", "Fri"),
        ("last Friday of the month", "Fri"),
        ("FREQ=MONTHLY;BYDAY=-1FR", "Fri"),
        ("working days", "Mon-Fri"),
        ("last working day of the month", "Mon-Fri"),
    ],
)
def test_a_check_out_table_needs_only_the_days_of_on_days(on_days, days):
    options = options_of(on_days=on_days, checkout={days: "about 17"})
    assert options["checkout"] == {days: "16:45..17:15"}


def test_a_list_of_two_strings_stays_a_range_and_warns_with_both_spellings():
    schedule = Schedule(daily=["09:00", "14:30"], timezone="UTC")
    (warning,) = schedule.warnings
    assert schedule.options["daily"] == "09:00..14:30"
    assert '"09:00..14:30"' in warning
    assert '"09:00, 14:30"' in warning


def test_an_eve_without_holidays_warns():
    (warning,) = Schedule(daily={"Mon": "09:00", "eve": "08:00"}, timezone="UTC").warnings
    assert "eve never applies" in warning
