"""A refusal carries what its text needs to name the value and the fix."""

from datetime import time, timedelta

import pytest

from tests.rules.support import refused
from whenabouts.messages import Message
from whenabouts.rules.attempt import RetryPolicy, Window, window_from
from whenabouts.rules.cron import parse_cron
from whenabouts.rules.draws import TimeRange, check_pair
from whenabouts.rules.durations import parse_duration, parse_duration_range

MINUTE, DAY, MONTH, WEEKDAY = (
    Message(f"cron.field_{name}") for name in ("minute", "day", "month", "weekday")
)
NICKNAMES = ["@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually"]


def unreadable(field, value, allowed, forms="*, 1-5, */2, H"):
    return "unreadable", {"field": field, "value": value, "allowed": allowed, "forms": forms}


def bad_number(field, value, low, high):
    return "bad_number", {"field": field, "value": value, "low": low, "high": high}


@pytest.mark.parametrize(
    ("text", "refusal"),
    [
        (5, ("not_text", {"type": "int"})),
        pytest.param("* * * * *".ljust(1001), ("too_long", {"limit": 1000}), id="too long"),
        (" * * ", ("field_count", {"value": "* *", "found": 2})),
        ("* * * * * * * ", ("seven_fields", {"value": "* * * * * * *"})),
        ("@Daily Now", ("nickname", {"value": "@daily now", "known": NICKNAMES})),
        ("1, * * * *", ("empty_term", {"field": MINUTE, "value": "1,"})),
        ("H,H,H,H,H,H,H * * * *", ("many_hashed", {"field": MINUTE, "limit": 6})),
        ("60 * * * *", ("out_of_range", {"field": MINUTE, "value": "60", "allowed": "0-59"})),
        ("*/0 * * * *", bad_number(MINUTE, "*/0", 1, 9999)),
        ("* * L-31 * *", bad_number(DAY, "L-31", 0, 30)),
        ("* * * * 1#6", bad_number(WEEKDAY, "1#6", 1, 5)),
        ("*/X * * * *", unreadable(MINUTE, "*/X", "0-59")),
        ("? * * * *", unreadable(MINUTE, "?", "0-59")),
        ("* * X * *", unreadable(DAY, "X", "1-31", "*, ?, 1-5, */2, H, L, L-3, LW, 15W")),
        ("* * * ABC *", unreadable(MONTH, "ABC", Message("cron.or", one="1-12", other="JAN-DEC"))),
        (
            "* * * * X",
            unreadable(
                WEEKDAY,
                "X",
                Message("cron.or", one="0-7", other="SUN-SAT"),
                "*, ?, MON-FRI, H, FRIL, MON#2",
            ),
        ),
    ],
)
def test_a_refused_cron(text, refusal):
    assert refused(parse_cron, text) == Message(f"cron.{refusal[0]}", **refusal[1])


@pytest.mark.parametrize(
    ("text", "key", "fields"),
    [
        ("2h", "not_a_range", {"value": "2h"}),
        ("3d .. 2h", "range_order", {"first": "3d", "last": "2h"}),
    ],
)
def test_a_refused_range_of_durations(text, key, fields):
    assert refused(parse_duration_range, text) == Message(f"duration.{key}", **fields)


@pytest.mark.parametrize(
    ("text", "key", "fields"),
    [
        (0, "bare_number", {"number": "0"}),
        ("1h 30", "bare_number", {"number": "30"}),
        (True, "not_text", {"type": "bool"}),
        (1e15, "not_text", {"type": "float"}),
        ("-1h", "negative", {"value": "-1h"}),
        ("1h2hr", "repeated_unit", {"value": "1h2hr", "unit": "hr"}),
        ("365001d", "overflow", {"value": "365001d", "days": 365_000}),
        ("5M", "capital_m", {"value": "5M", "number": "5"}),
        ("5x", "unknown_unit", {"value": "5x", "unit": "x"}),
        ("soon", "unreadable", {"value": "soon"}),
        pytest.param("1s".zfill(201), "too_long", {"limit": 200}, id="too long"),
    ],
)
def test_a_refused_duration(text, key, fields):
    assert refused(parse_duration, text) == Message(f"duration.{key}", **fields)


def test_the_limits_themselves_are_allowed():
    assert parse_duration("365000d".zfill(200)) == timedelta(days=365_000)
    assert parse_cron("H,H,H,H,H,H * * * *".ljust(1000)).hashed


def test_a_refused_range_or_window_names_its_times():
    assert refused(TimeRange, time(9), time(8)) == Message(
        "schedule.range_order", start="09:00", end="08:00"
    )
    ranges = TimeRange(time(7), time(9)), TimeRange(time(8), time(10))
    assert refused(check_pair, ranges[0], timedelta(hours=1), ranges[1]) == Message(
        "schedule.checkout_after_checkin", checkin_end="09:00", checkout_start="08:00"
    )
    assert refused(window_from, time(23), timedelta(hours=1)) == Message(
        "schedule.window_crosses_midnight", moment="23:00"
    )


@pytest.mark.parametrize(
    ("kind", "arguments", "cause"),
    [
        (Window, (time(9), time(9)), "must start before it ends"),
        (RetryPolicy, (0, timedelta(0)), "max_attempts must be 1 or more"),
        (RetryPolicy, (1, timedelta(-1)), "backoff must not be negative"),
        (TimeRange, (time(9, 0, 1), time(10)), "whole minutes"),
    ],
)
def test_misuse_names_its_cause(kind, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        kind(*arguments)
