import json
import random
from datetime import UTC, datetime, timedelta, timezone
from itertools import islice
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim, CronSimError
from hypothesis import given, settings
from hypothesis import strategies as st

from whenabouts.errors import ScheduleError
from whenabouts.rules.cron import parse_cron
from whenabouts.rules.instants import DAY, END_OF_TIME, HOUR, to_datetime, to_instant, utc_text

CASES = json.loads((Path(__file__).parents[1] / "cases" / "cron.json").read_text())
NEW_YEAR = datetime(2027, 1, 1, tzinfo=UTC)


def firings(text, count, after=NEW_YEAR, zone=UTC, seed=None):
    cron, instant, found = parse_cron(text, seed), to_instant(after), []
    for _ in range(count):
        instant = cron.next_after(instant, zone)
        found.append(to_datetime(instant))
    return found


def refusal(text):
    with pytest.raises(ScheduleError) as caught:
        parse_cron(text)
    return caught.value


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_each_recorded_case_has_its_answer(case):
    if case.get("error"):
        never = case["id"].startswith("never")
        assert (refusal(case["cron"]).reason.key == "cron.never_fires") == never
        return
    after, zone = datetime.fromisoformat(case["after"]), ZoneInfo(case["timezone"])
    assert [utc_text(at) for at in firings(case["cron"], 4, after, zone)] == case["next"]


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("@yearly", "0 0 1 1 *"),
        ("@Annually", "0 0 1 1 *"),
        ("@MONTHLY", "0 0 1 * *"),
        (" @weekly ", "0 0 * * 0"),
        ("@daily", "0 0 * * *"),
        ("@midnight", "0 0 * * *"),
        ("\t0  9 * jan,July mon–Friday\r\n", "0 9 * 1,7 1-5"),
        ("0 0 * * 7", "0 0 * * 0"),
        ("0 0 * * MON-SUN", "0 0 * * *"),
        ("0 0 * * 0-7", "0 0 * * *"),
        ("0 0 * * 7-2", "0 0 * * 0,1,2"),
        ("0 0 * * 7L", "0 0 * * sunl"),
        ("0 0 1 NOV-FEB *", "0 0 1 1,2,11,12 *"),
        ("0 0 30-2 * ?", "0 0 1,2,30,31 * *"),
        ("50-10/10 * * * *", "0,10,50 * * * *"),
        ("00 09 * * *", "0 0 9 * * *"),
    ],
)
def test_two_spellings_fire_together(text, plain):
    assert firings(text, 30) == firings(plain, 30)


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("0 0 L-3 * *", "01-28 02-25 03-28 04-27"),
        ("0 0 L-30 * *", "03-01 05-01 07-01 08-01"),
        ("0 0 31W * *", "01-29 03-31 05-31 07-30"),
        ("0 0 1W 5,8 *", "05-03 08-02 05-01 08-01"),
        ("0 0 15,L * *", "01-15 01-31 02-15 02-28"),
        ("0 0 * * MON#2,FRIL", "01-11 01-29 02-08 02-26"),
    ],
)
def test_special_days_fall_where_the_calendar_has_them(text, days):
    assert [f"{at:%m-%d}" for at in firings(text, 4)] == days.split()


@pytest.mark.slow
def test_cronsim_agrees_in_utc():
    rng = random.Random(5)

    def field(low, high, *extras):
        a, b = sorted(rng.sample(range(low, high + 1), 2))
        step = rng.randint(2, 9)
        forms = ["*", "*", f"{a}", f"{a},{b}", f"{a}-{b}", f"*/{step}", f"{a}-{b}/{step}"]
        return rng.choice([*forms, *extras])

    compared = 0
    for _ in range(600):
        fields = [field(0, 59), field(0, 59), field(0, 23), field(1, 31, "L", "LW"), field(1, 12)]
        text = " ".join([*fields[rng.randint(0, 1) :], field(0, 7, "5L", "2#3")])
        after = NEW_YEAR + timedelta(seconds=rng.randrange(10**8))
        try:
            expected = list(islice(CronSim(text, after), 5))
        except CronSimError:
            continue
        if expected:
            assert firings(text, len(expected), after) == expected, text
            compared += 1
    assert compared > 550


def test_a_fixed_offset_is_a_zone_too():
    zone = timezone(timedelta(hours=-3, minutes=-30))
    assert firings("0 9 * * *", 1, zone=zone) == [NEW_YEAR.replace(hour=12, minute=30)]


@pytest.mark.parametrize("zone", [UTC, ZoneInfo("Europe/Berlin"), ZoneInfo("Pacific/Kiritimati")])
def test_nothing_fires_past_the_end_of_time(zone):
    assert parse_cron("0 * * * *").next_after(END_OF_TIME - HOUR, zone) == END_OF_TIME
    assert parse_cron("* * * * *").next_after(END_OF_TIME, zone) is None
    assert parse_cron("* * * * *").next_after(10**30, zone) is None
    assert parse_cron("0 0 * 2 MON#5").next_after(END_OF_TIME - DAY, zone) is None


@pytest.mark.parametrize(
    ("text", "key", "parts"),
    [
        ("60 * * * *", "out_of_range", ["minute", "60", "0-59"]),
        ("0 0 0 * *", "out_of_range", ["day of month 0", "1-31"]),
        ("0 0 * * 8", "out_of_range", ["weekday 8", "0-7 or SUN-SAT"]),
        ("0 0 32W * *", "out_of_range", ["32", "1-31"]),
        ("H(0-60) * * * *", "out_of_range", ["minute 60"]),
        ("9" * 900 + " * * * *", "out_of_range", ["minute"]),
        ("*/0 * * * *", "bad_number", ["*/0", "minute", "1-9999"]),
        ("*/99999999999999999999 * * * *", "bad_number", ["minute"]),
        ("0 0 L-31 * *", "bad_number", ["L-31", "0-30"]),
        ("0 0 * * 1#0", "bad_number", ["1#0", "1-5"]),
        ("0 0 * MON *", "unreadable", ["MON", "month", "JAN-DEC"]),
        ("? * * * *", "unreadable", ["?", "minute"]),
        ("0 0 * * L", "unreadable", ["FRIL"]),
        ("-5 * * * *", "unreadable", ["-5"]),
        ("٥ * * * *", "unreadable", ["minute"]),
        ("*/² * * * *", "unreadable", ["minute"]),
        ("*/ * * * *", "unreadable", ["minute"]),
        ("1,,2 * * * *", "empty_term", ["1,,2"]),
        ("H,H,H,H,H,H,H * * * *", "many_hashed", ["minute"]),
        ("0 12 * * ? *", "in_six_fields", ["month", "first is seconds"]),
        ("0 0 12 * * ? 2027", "seven_fields", ["year", "not_after"]),
        ("", "field_count", ["has 0"]),
        ("* * * *", "field_count", ["has 4"]),
        ("@reboot", "reboot", ["systemd"]),
        ("@every 5m", "at_every", ["every ="]),
        ("@dayly", "nickname", ["@dayly", "@daily"]),
        ("@daily now", "nickname", ["@daily now"]),
        ("0 0 L-29 2 *", "never_fires", ["L-29"]),
        ("0 0 31W 4,6 *", "never_fires", ["31W", "4,6"]),
        pytest.param("1," * 10**6, "too_long", ["1000"], id="megabytes"),
        (5, "not_text", ["int"]),
        (["0"], "not_text", ["list"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_names_the_cause_and_the_fix(text, key, parts):
    error = refusal(text)
    assert error.reason.key == f"cron.{key}"
    assert [part for part in parts if part not in str(error)] == []
    assert not error.reason.render("ru").startswith("cron.")


TERMS = st.lists(st.sampled_from([*"*?/-,#~HLW()0157٣", "31", "MON", "FEB"]), max_size=3)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.integers(0, 5), TERMS.map("".join) | st.text(max_size=5))
def test_any_field_is_refused_clearly_or_fires_later(position, text):
    fields = ["*"] * 6
    fields[position] = text
    try:
        assert firings(" ".join(fields), 1, zone=ZoneInfo("Europe/Berlin"))[0] > NEW_YEAR
    except ScheduleError as error:
        assert not str(error).startswith("cron.")


@pytest.mark.parametrize(
    ("weekday", "names"), [("2", "Tuesday"), ("6L", "Saturday"), ("1#2", "Monday")]
)
def test_a_numbered_weekday_beside_a_question_mark_is_named_in_a_warning(weekday, names):
    (warning,) = parse_cron(f"0 0 12 ? * {weekday}").warnings
    assert f"means {names} here" in str(warning)


@pytest.mark.parametrize(
    "text", ["0 0 12 ? * MON#2", "0 0 12 ? * */2", "0 12 * * 2", "0 12 1 * ?", "*/60 * * * *"]
)
def test_a_plain_expression_has_no_warning(text):
    assert parse_cron(text).warnings == ()


def test_a_step_larger_than_its_field_is_warned_of():
    assert [warning.key for warning in parse_cron("*/90 * * * *").warnings] == ["cron.large_step"]
