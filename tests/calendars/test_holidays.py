import json
from datetime import date
from pathlib import Path

import pytest
from holidays.registry import COUNTRIES, FINANCIAL

from tests.calendars.support import normalised, verdict
from whenabouts import Calendar, ScheduleError
from whenabouts.calendars.definition import normalise_calendar
from whenabouts.calendars.holidays import holiday_year
from whenabouts.calendars.verdicts import Verdicts, _logged_by_code

CASES = json.loads((Path(__file__).parents[1] / "cases/calendars.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['calendar']} {case['why']}")
def test_known_days_get_their_verdict(case):
    found = verdict(case["calendar"], case["date"])
    assert (found.is_working, found.problem) == (case["working"], None)


@pytest.mark.parametrize(
    ("text", "code"),
    [("de-by", "DE-BY"), ("DE_BY", "DE-BY"), ("uk", "GB"), ("usa", "US"), ("nyse", "NYSE")],
)
def test_a_code_may_be_spelt_in_any_way(text, code):
    assert normalised(text) == code


def test_every_country_and_market_answers():
    for _, code, *_ in [*COUNTRIES.values(), *FINANCIAL.values()]:
        problem = verdict(code, "2025-06-04").problem
        assert problem is None or problem.key != "calendar.data_failed", problem


def test_plain_gb_has_the_days_that_all_its_parts_have():
    parts = [holiday_year(f"GB-{part}", (), 2027) for part in ("ENG", "NIR", "SCT", "WLS")]
    common = set.intersection(*(set(part.names) for part in parts))
    assert set(holiday_year("GB", (), 2027).names) == common
    assert verdict("UK", "2027-08-30").is_working


def test_names_are_english_whatever_the_locale(monkeypatch):
    monkeypatch.setenv("LANGUAGE", "uk")
    monkeypatch.setattr("whenabouts.calendars.holidays._years", {})
    found = verdict("DE-BY", "2027-01-06")
    assert (found.name, found.source) == ("Epiphany", "DE-BY")


@pytest.mark.parametrize(
    ("day", "working", "source"),
    [
        ("2027-12-18", True, "working"),
        ("2027-08-10", False, "days_off"),
        ("2027-01-06", False, "DE-BY"),
        ("2027-01-08", False, "weekdays"),
        ("2027-01-07", True, "weekdays"),
    ],
)
def test_the_parts_of_a_table_answer_in_order(day, working, source):
    days_off = ["2027-08-02..2027-08-13", date(2027, 8, 3), "2027-12-18"]
    office = Calendar("DE-BY", weekdays="Mon-Thu", days_off=days_off, working="2027-12-18")
    found = verdict(office, day)
    assert (found.is_working, found.source) == (working, source)


def test_a_year_past_the_data_falls_back_and_is_logged_once(caplog):
    _logged_by_code.clear()
    found = [verdict("IL", day) for day in ("2101-01-07", "2101-01-09")]
    assert [(v.is_working, v.source) for v in found] == [(True, "fallback"), (False, "fallback")]
    assert [record.msg.fields["problem"] for record in caplog.records] == [found[0].problem]
    assert not verdict(Calendar("IL", on_unknown="skip"), "2101-01-07").is_working


@pytest.mark.parametrize(
    ("code", "day", "key"),
    [
        ("RU", "2060-06-02", "calendar.no_moved_days"),
        ("IN", "2060-06-02", "calendar.no_lunar_dates"),
        ("NP", "2060-06-02", "calendar.no_lunar_dates"),
        ("US", "2060-06-02", None),
        ("UA", "2060-06-02", None),
    ],
)
def test_a_year_past_one_table_is_a_problem_only_where_it_is_used(code, day, key):
    problem = verdict(code, day).problem
    assert (problem and problem.key) == key


def test_the_normalised_form_reads_back_as_itself():
    table = {"holidays": "de_by", "weekdays": "Sat - Mon, wed", "ics": "a.ics"}
    stored = normalise_calendar("Office", {"office": table}, "/srv")
    week = ["Mon", "Wed", "Sat", "Sun"]
    assert stored == {"name": "office", "holidays": "DE-BY", "weekdays": week, "ics": "/srv/a.ics"}
    assert normalised(stored) == stored


@pytest.mark.parametrize(
    ("table", "hint"),
    [
        ({"holidays": "Germany"}, "nearest: DE"),
        ({"holidays": "DE-Bayrn"}, "DE-BY"),
        ({"holidays": "DE-Bavaria"}, "it has BB, BE, BW, BY"),
        ({"holidays": "NYSX"}, "NYSE"),
        ({"holidays": "DE", "categories": "catolic"}, "nearest: catholic"),
        ({"categories": ["bank"]}, "add holidays"),
        ({"holiday": "US"}, "did you mean holidays"),
        ({"weekdays": [1]}, "not a day of the week"),
        ({"weekdays": []}, "no working day"),
        ({"days_off": ["2027-02-30"]}, "not a date"),
        ({"working": "2027-02-03..2027-02-01"}, "write 2027-02-01..2027-02-03"),
        ({"on_unknown": True}, "skip"),
        ({"ics": "webcal://example.invalid/a.ics"}, "download"),
    ],
)
def test_a_bad_table_gives_one_reason_by_name_or_as_a_mapping(table, hint):
    with pytest.raises(ScheduleError, match=hint) as as_mapping:
        normalised(table)
    with pytest.raises(ScheduleError) as by_name:
        normalise_calendar("office", {"office": table}, None)
    assert as_mapping.value.reason == by_name.value.reason


def test_a_calendar_is_a_value_checked_when_built():
    assert len({Calendar("us", days_off=["2027-01-04"]), Calendar("US", days_off="2027-1-4")}) == 1
    with pytest.raises(ScheduleError, match="nearest"):
        Calendar("Frnace")


def test_missing_data_is_logged_once_for_all_the_years_of_a_search(caplog):
    _logged_by_code.clear()
    calendar = Verdicts("IL")
    assert all(calendar(date(year, 1, 7)).problem for year in range(2101, 2110))
    assert len(caplog.records) == 1
