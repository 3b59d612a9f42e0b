import json
from datetime import date, datetime, time, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.options.jobs import completed, job, refused, send
from whenabouts.errors import ScheduleError
from whenabouts.options.declaration import declare, validate_job
from whenabouts.options.definitions import OPTIONS, Defaults
from whenabouts.options.parse.zones import default_zone

URL = "https://example.org/"


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ({"checkin": "08:10..07:30"}, "range_order"),
        ({"checkout": "22:00..02:00"}, "range_order"),
        ({"daily": "09:00..09:00"}, "range_order"),
        ({"checkout": "08:00..09:00"}, "checkout_after_checkin"),
        ({"session": "0h"}, "session_length_not_positive"),
        ({"session": timedelta(hours=-1)}, "session_length_not_positive"),
        ({"grace": "0s"}, "grace_not_positive"),
        ({"grace": "-5m"}, "grace_not_positive"),
        ({"session": "9h", "grace": "6h50m"}, "window_crosses_midnight"),
        ({"session": "9h", "checkout_grace": "1h", "grace": "16h"}, "window_crosses_midnight"),
    ],
)
def test_the_rules_refusals_keep_their_keys(options, key):
    error = refused(**options)
    assert error.reason.key == f"schedule.{key}"
    assert f"{list(options)[-1]} = " in str(error)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"every": 90}, "every = 90: a number alone"),
        ({"every": "0.5s"}, "1s or more"),
        ({"every": timedelta.max}, "100 years"),
        ({"jitter": "1.5s"}, "whole seconds"),
        ({"extra": "30s"}, "whole minutes"),
        ({"extra": "-1m"}, "negative"),
        ({"random": ("3d", "2h")}, "shorter duration first"),
        ({"daily": "9..5"}, "ambiguous"),
        ({"daily": "1-5pm"}, "ambiguous"),
        ({"daily": "9am..5:00"}, "ambiguous"),
        ({"daily": "9"}, "ambiguous"),
        ({"daily": "25:00"}, "no such time"),
        ({"daily": time(9, 0, 30)}, "whole minutes"),
        ({"daily": "09:00..10:00", "times": 5, "min_gap": "30m"}, "times = 5"),
        ({"daily": "09:00..10:00", "spread": "blocks"}, "add times"),
        ({"daily": "09:00", "chance": float("nan")}, "probability"),
        ({"once": date(2027, 2, 1)}, "2027-02-01T09:00"),
        ({"once": "2027-02-01+02:00"}, "write a date"),
        ({"once": "2027-02-30T09:00"}, "no such date"),
        ({"once": datetime.max}, "1970 to 9000"),
        ({"not_after": "03/04/2027"}, "ambiguous"),
        ({"not_before": "2027-02-02", "not_after": "2027-02-01"}, "later than not_after"),
        ({"attempts": True}, "attempts = true"),
        ({"attempts": 10**5000}, "whole number"),
        ({"max_runs": 0}, "whole number"),
        ({"backoff_factor": float("inf")}, "from 1 to 1000"),
        ({"overlap": "alow"}, "did you mean allow"),
        ({"timezone": "IST"}, "Asia/Kolkata"),
        ({"timezone": "EST"}, "America/New_York"),
        ({"timezone": "UTC+3"}, "Etc/GMT-3"),
        ({"timezone": "Europe/Berln"}, "Europe/Berlin"),
        ({"timezone": "new york"}, "America/New_York"),
        ({"timezone": "../../etc/passwd"}, "not a known time zone"),
        ({"atempts": 3}, "did you mean attempts"),
        ({"tz": "UTC"}, "did you mean timezone"),
        ({"cron": "@daily", "every": "1h"}, "either cron or every"),
        ({"command": "true", "http": URL}, "either command or http"),
        ({"times": 2}, "only with: daily"),
        ({"checkout_grace": "1h"}, "only with: checkin/checkout"),
        ({"on_checkout": send}, "only with: checkin/checkout"),
        ({"kwargs": {"a": 1}}, "only with: call"),
        ({"session": "9h", "on_checkout": {"comand": "x"}}, "on_checkout.comand"),
        ({"session": "9h", "on_checkout": {}}, "on_checkout: nothing says what to run"),
        ({"command": ["ls"], "shell": "/bin/bash"}, "without a shell"),
        ({"command": "a\0b"}, "NUL"),
        ({"stdin": "\udc80"}, "not valid Unicode"),
        ({"env": {"VERSION": 1.10}}, "put it in quotes"),
        ({"call": "app.tasks.send"}, "module:function"),
        ({"call": lambda needed: None}, "needed"),
        ({"call": send, "kwargs": {"a": date(2027, 1, 1)}}, "type date"),
        ({"call": send, "kwargs": {"a": {1: 2}}}, "key must be text"),
        ({"call": send, "kwargs": '{"a": NaN}'}, "NaN"),
        ({"http": "example.org"}, "full URL"),
        ({"http": URL, "headers": {"A": "b\r\nC: d"}}, "line break"),
    ],
)
def test_a_refusal_names_the_cause_or_the_fix(options, words):
    assert words in str(refused(**options))


@pytest.mark.parametrize(
    "options",
    [
        {"seed": "hunter2\0"},
        {"sead": "hunter2"},
        {"env": {"A": "hunter2\0"}},
        {"env": ["hunter2"]},
        {"notify": "hunter2"},
        {"headers": {"A": "hunter2"}},
        {"http": "ftp://me:hunter2@example.org"},
        {"http": "me:hunter2@example.org"},
        {"http": "https://me:a/b hunter2@example.org"},
        {"http": "ftp://example.org/?password=hunter2"},
        {"session": "9h", "on_checkout": "hunter2"},
    ],
)
def test_a_refusal_shows_no_secret(options):
    error = refused(**options)
    assert "hunter2" not in str(error) + repr(error) + repr(error.reason)


@pytest.mark.parametrize("name", ["", "  ", "x" * 201, "a\nb", "\x1b[31m", "\ud800", None, 7])
def test_a_bad_name_is_refused_in_printable_text(name):
    with pytest.raises(ScheduleError, match="job name") as caught:
        declare(name, completed({}), Defaults())
    assert str(caught.value).isprintable()


@pytest.mark.parametrize("name", ["x" * 200, "отчёт за день", "remind:ann@example.org"])
def test_an_unusual_name_is_kept(name):
    assert declare(name, completed({}), Defaults()).name == name


def test_kwargs_may_reach_their_limits_but_not_pass_them():
    def nested(levels):
        return {"a": nested(levels - 1) if levels > 1 else 1}

    fits = {"a": "x" * (65536 - len('{"a":""}'))}
    assert job(call=send, kwargs=fits).action["kwargs"] == fits
    assert job(call=send, kwargs=nested(32)).action["kwargs"] == nested(32)
    assert "64 KiB" in str(refused(call=send, kwargs={"a": fits["a"] + "x"}))
    assert "64 KiB" in str(refused(call=send, kwargs={"a": "я" * 40_000}))
    assert "32 levels" in str(refused(call=send, kwargs=nested(33)))


def test_kwargs_that_would_expand_without_end_are_refused():
    doubling = [1]
    for _ in range(30):
        doubling = [doubling, doubling]
    assert "64 KiB" in str(refused(call=send, kwargs={"a": doubling}))


def test_all_problems_are_found_at_once_and_none_twice():
    options = {"corn": "@daily", "attempts": 0, "timezone": "IST", "comand": "true"}
    assert [p.option for p in validate_job("a", options, Defaults())[1].problems] == list(options)


def test_the_default_zone_comes_from_the_environment(monkeypatch):
    monkeypatch.delenv("WHENABOUTS_TIMEZONE", raising=False)
    monkeypatch.setenv("TZ", ":Asia/Tokyo")
    assert default_zone() == "Asia/Tokyo"
    monkeypatch.setenv("WHENABOUTS_TIMEZONE", "europe/berlin")
    assert default_zone() == "Europe/Berlin"
    monkeypatch.setenv("WHENABOUTS_TIMEZONE", "IST")
    with pytest.raises(ScheduleError, match="WHENABOUTS_TIMEZONE"):
        default_zone()


_PIECES = [*"09:.-hdTZ+/$@ \0\ud800²٣", "24", "60", "2027", "-01", "..", "am", "pm", "{A}", "://"]
_TEXTS = st.text(max_size=12) | st.lists(st.sampled_from(_PIECES), max_size=8).map("".join)
_VALUES = st.recursive(
    st.one_of(
        *(_TEXTS, st.booleans(), st.integers(), st.floats(), st.binary(max_size=4)),
        *(st.dates(), st.datetimes(), st.times(), st.timedeltas(), st.none()),
    ),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_TEXTS, inner, max_size=2),
    max_leaves=3,
)


@pytest.mark.parametrize("option", OPTIONS)
@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(value=_VALUES)
def test_any_value_is_either_storable_or_refused_in_words(option, value):
    owners = {"daily": {"daily": "9-17"}, "pair": {"session": "9h"}, "random": {"random": "1h..2h"}}
    owners |= {"call": {"call": send}, "http": {"http": URL}}
    owner = owners.get(next(iter(OPTIONS[option].only_with), None), {})
    declared, validator = validate_job("a", completed(owner | {option: value}), Defaults())
    texts = [problem.message.render("ru") for problem in validator.problems]
    stored = [declared.schedule, declared.policy, declared.action]
    assert json.dumps(texts or stored, allow_nan=False, ensure_ascii=False).encode()
