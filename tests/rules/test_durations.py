from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whenabouts.errors import ScheduleError
from whenabouts.rules.durations import (
    format_duration,
    parse_duration,
    parse_duration_range,
    read_duration_range,
)
from whenabouts.rules.instants import DAY, HOUR, MINUTE, SECOND, micros

seeded = settings(derandomize=True, deadline=None)


def refusal(parse, text):
    with pytest.raises(ScheduleError) as caught:
        parse(text)
    return caught.value.reason.key.removeprefix("duration.")


@pytest.mark.parametrize(
    ("seconds", "texts"),
    [
        (0, ["0s", "0 days"]),
        (0.25, ["0.25s", ".25s", "250ms"]),
        (45, ["45s", " 45 S ", "45\u00a0seconds"]),
        (5400, ["1h30m", "1H 30m", "90 min", "90 MIN", "1.5h", "30m1h", "1 час 30 минут"]),
        (5400, ["1 hour and 30 minutes", "1 hour, 30 minutes"]),
        (3960, ["1.1h"]),
        (2 * 86400, ["2d", "2 Days"]),
        (7 * 86400, ["1w", "1 week"]),
        (30 * 86400, ["1mo", "1 Month", "1MO"]),
    ],
)
def test_durations_are_read_as_people_type_them(seconds, texts):
    assert [parse_duration(text) for text in texts] == [timedelta(seconds=seconds)] * len(texts)


@pytest.mark.parametrize(
    ("key", "texts"),
    [
        ("bare_number", ["90", "0", "1.5", "1h30", "1 000s", 90, 1.5]),
        ("negative", ["-5m", "− 5m", "–.5h"]),
        ("capital_m", ["5M", "1H30M", "5 M"]),
        ("overflow", ["365001d", "9" * 150 + "w"]),
        ("too_long", ["9" * 10**6 + "s"]),
        ("empty", ["", " \n"]),
        ("unknown_unit", ["5x", "1y", "2 fortnights", "1e3s"]),
        ("repeated_unit", ["1h 2 hours"]),
        ("unreadable", ["h", "1,5h", "٥m", "1h-5m", "1h and", "1.2.3s", "1h.5m", "nan", "1:30"]),
        ("not_text", [None, True, b"5m", ["5m"], float("nan"), 10**5000]),
    ],
)
def test_a_bad_duration_is_refused_for_its_cause(key, texts):
    assert [refusal(parse_duration, text) for text in texts] == [key] * len(texts)


@pytest.mark.parametrize("text", ["2h..3d", "2h-3d", " 2h – 3d ", "2 hours to 3 days", "2h...3d"])
def test_a_range_takes_any_common_separator(text):
    assert parse_duration_range(text) == (timedelta(hours=2), timedelta(days=3))


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("3d..2h", "range_order"),
        ("30s..10s", "range_order"),
        ("500d..400d", "range_order"),
        ("2h", "not_a_range"),
        ("2h..", "not_a_range"),
        ("2-3h", "bare_number"),
        ("-2h..3h", "negative"),
        ("2h..-3h", "negative"),
        ("1h..2h..3h", "unreadable"),
        (None, "not_text"),
    ],
)
def test_a_bad_range_is_refused_before_it_is_clamped(text, key):
    assert refusal(parse_duration_range, text) == key


def test_each_end_of_a_range_is_clamped():
    minute, year = timedelta(minutes=1), timedelta(days=366)
    assert parse_duration_range("5s..400d") == (minute, year)
    assert parse_duration_range("0s..10s") == (minute, minute)
    assert parse_duration_range("400d..500d") == (year, year)
    assert read_duration_range("5s..400d") == (timedelta(seconds=5), timedelta(days=400))


def test_a_formatted_duration_leaves_out_what_is_zero():
    lengths = [0, 10 * SECOND, SECOND // 2, 90 * MINUTE, 30 * DAY + SECOND, -HOUR]
    assert list(map(format_duration, lengths)) == ["0s", "10s", "0.5s", "1h30m", "30d1s", "-1h"]


@seeded
@given(st.integers(0, 365_000 * DAY))
def test_a_formatted_duration_reads_back_exactly(length):
    assert micros(parse_duration(format_duration(length))) == length


@seeded
@given(st.text("0159.,- –smhdwoM²٣", max_size=9))
def test_any_text_gives_an_ordered_range_or_a_clear_refusal(text):
    try:
        shortest, longest = parse_duration_range(f"1m..{text}")
    except ScheduleError as error:
        assert not str(error).startswith("duration.")
    else:
        assert timedelta(minutes=1) == shortest <= longest <= timedelta(days=366)
