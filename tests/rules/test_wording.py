import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whenabouts.errors import ScheduleError
from whenabouts.rules.instants import DAY, HOUR, MINUTE, SECOND
from whenabouts.rules.wording.schedule import describe_values
from whenabouts.rules.wording.until import humanize_until

NOW = datetime(2027, 1, 4, 6, 0, tzinfo=UTC)
PAIR = {"checkin": [450, 490], "checkout": [990, 1030], "session": 9 * HOUR, "extra": 10 * MINUTE}


@pytest.mark.parametrize(
    ("cron", "words"),
    [
        ("0 9 * * MON", "at 09:00 on Mondays"),
        ("0-10 11 * * *", "every minute from 11:00 to 11:10"),
        ("0 */4,6 * * *", "at 00:00, 04:00, 06:00, 08:00, 12:00, 16:00 and 20:00 every day"),
        ("0,30 */3 * * *", "every 3 hours at :00 and :30"),
        ("15,45 9-17 * * *", "every 30 minutes from 09:15 to 17:45"),
        ("0 0-6,12,18-23 * * *", "every hour from 18:00 to 06:00 and at 12:00"),
        (
            "*/20 8-20/4 * * *",
            "every 20 minutes in the hours that start at 08:00, 12:00, 16:00 and 20:00",
        ),
        ("H */4 * * *", "every 4 hours at a seeded offset"),
        ("0 3 1-7 * *", "at 03:00 on days 1–7 of the month"),
        ("* * * * *", "every minute"),
        ("*/5 * * * *", "every 5 minutes"),
        ("*/15 * * * * *", "every 15 seconds"),
        ("10 * * * * *", "every minute at second 10"),
        ("15 30 2 * * *", "at 02:30:15 every day"),
        ("@HOURLY", "every hour"),
        ("@YEARLY", "at 00:00 on 1 January"),
        ("0 */6 * * *", "every 6 hours"),
        ("30 */2 * * *", "every 2 hours at :30"),
        ("15,45 * * * *", "every hour at :15 and :45"),
        ("*/7 * * * *", "every 7 minutes from :00 to :56 of every hour"),
        ("*/90 * * * *", "every hour"),
        ("0 */5 * * *", "every 5 hours from 00:00 to 20:00"),
        ("0 9,17 * * 1-5", "at 09:00 and 17:00 Monday to Friday"),
        ("*/15 9-17 * * *", "every 15 minutes from 09:00 to 17:45"),
        ("*/30 22-2 * * *", "every 30 minutes from 22:00 to 02:30"),
        ("1-5,30 9-12 * * *", "every hour at :01–:05 and :30 from 09:01 to 12:30"),
        ("0 8 * * FRI-MON", "at 08:00 Friday to Monday"),
        ("0 8 * * 0,6", "at 08:00 on Saturdays and Sundays"),
        ("0 0 * NOV-FEB *", "at 00:00 every day from November to February"),
        ("0 0 L * *", "at 00:00 on the last day of the month"),
        ("0 0 L-1 * *", "at 00:00 1 day before the last day of the month"),
        ("0 0 LW * *", "at 00:00 on the last weekday of the month"),
        ("0 0 15W 3,6 *", "at 00:00 on the weekday nearest day 15 in March and June"),
        ("0 0 * * 0L", "at 00:00 on the last Sunday of the month"),
        ("0 0 ? * 1#2", "at 00:00 on the second Monday of the month"),
        ("0 0 1 * 1", "at 00:00 on day 1 of the month and also on Mondays"),
        ("0 0 */2 * 1", "at 00:00 on days 1, 3, …, 31 of the month, but only on Mondays"),
        ("0 9 1-31 * 1", "at 09:00 every day"),
        ("H/15 * * * *", "every 15 minutes at a seeded offset"),
        ("H H * * H", "at a seeded time on a seeded day of the week"),
        ("H H(0-7) * * *", "at a seeded time between 00:00 and 07:59 every day"),
        ("0~30 2 * * *", "at a seeded time between 02:00 and 02:30 every day"),
        ("5 H * * *", "at :05 of a seeded hour (0–23) every day"),
        ("H(0-29)/10 * * * *", "minute 0–29 in steps of 10 from a seeded start, every hour"),
        ("0 0 H(5-9) * *", "at 00:00 on a seeded day of the month (5–9)"),
        ("0 0 1,H * *", "at 00:00 on days 1 and a seeded one of 1–28 of the month"),
        ("0 0 1 H *", "at 00:00 on day 1 of the month in a seeded month"),
        ("0 0 1 H(3-5) *", "at 00:00 on day 1 of the month in a seeded one of Mar–May"),
        ("0 0 * * H(0-3)", "at 00:00 on a seeded one of Sun–Wed"),
        ("0 0 * * H/2", "at 00:00 on Sun–Sat in steps of 2 from a seeded start"),
        ("0 0 * * 0#1", "at 00:00 on the first Sunday of the month"),
        ("0 0 * 1-10,12 *", "at 00:00 every day from December to October"),
        ("0 0 * * 1,3,5", "at 00:00 on Mondays, Wednesdays and Fridays"),
        ("0,30 8,17 * * *", "at 08:00, 08:30, 17:00 and 17:30 every day"),
        ("0 */8 * * *", "every 8 hours"),
        ("0 */12 * * *", "at 00:00 and 12:00 every day"),
        ("*/10 * 9-17 * * *", "every 10 seconds from 09:00 to 17:59:50"),
        ("10 * 9-17 * * *", "every minute at second 10 from 09:00:10 to 17:59:10"),
        ("10 5 9-17 * * *", "every hour from 09:05 to 17:05 at second 10"),
        ("*/15 9,17 * * *", "every 15 minutes from 09:00 to 09:45 and from 17:00 to 17:45"),
        ("H * * * *", "every hour at a seeded offset"),
        ("H H * * *", "at a seeded time every day"),
        ("H(10-20) 2 * * *", "at a seeded time between 02:10 and 02:20 every day"),
        ("H(50-10) 2 * * *", "minute a seeded one of 50–10, hour 2"),
        ("H 2-4 * * *", "every hour from 02:00 to 04:59 at a seeded offset"),
        ("H(0-5) H(2-4) * * *", "minute a seeded one of 0–5, hour a seeded one of 2–4"),
        ("H H/2 * * *", "every 2 hours at a seeded offset"),
        ("H/10 2 * * *", "every 10 minutes from 02:00 to 02:59 at a seeded offset"),
        ("H,5 2 * * *", "minute 5 and a seeded one of 0–59, hour 2"),
        (
            "H 2,4 * * *",
            "every hour from 02:00 to 02:59 and from 04:00 to 04:59 at a seeded offset",
        ),
        ("5,10 H * * *", "minute 5 and 10, hour a seeded one of 0–23"),
        ("5 H/2 * * *", "minute 5, hour 0–23 in steps of 2 from a seeded start"),
        ("H 0 2 * * *", "second a seeded one of 0–59, minute 0, hour 2"),
        ("5 H 2 * * *", "second 5, minute a seeded one of 0–59, hour 2"),
        ("0 0 1,3,5,7 * *", "at 00:00 on days 1, 3, 5 and 7 of the month"),
        ("0 0 1,5,10-12 * *", "at 00:00 on days 1, 5 and 10–12 of the month"),
    ],
)
def test_cron_reads_as_english(cron, words):
    assert describe_values({"cron": cron}, "en") == words


@pytest.mark.parametrize(
    ("schedule", "words"),
    [
        ({"cron": "0 9 * * MON"}, "в 09:00 по понедельникам"),
        ({"cron": "0 9 * 5 TUE-FRI"}, "в 09:00 со вторника по пятницу в мае"),
        ({"cron": "17 * * * *"}, "каждый час в 17 минут"),
        ({"cron": "2 * * * *"}, "каждый час в 02 минуты"),
        ({"cron": "0 9 1,8 * *"}, "в 09:00 1-го и 8-го числа"),
        ({"cron": "0 9 1-7 * *"}, "в 09:00 с 1-го по 7-е число"),
        ({"cron": "H * * * *"}, "каждый час с постоянным случайным сдвигом"),
        ({"cron": "0 9 8 3 *"}, "в 09:00 8 марта"),
        ({"cron": "0 9 * * WED#2"}, "в 09:00 во 2-ю среду месяца"),
        ({"cron": "0 9 * * SUNL"}, "в 09:00 в последнее воскресенье месяца"),
        ({"every": 21 * MINUTE}, "каждую 21 минуту"),
        ({"every": 2 * HOUR, "max_runs": 1}, "каждые 2 часа, не более 1 запуска"),
        ({"every": 11 * DAY, "max_runs": 5}, "каждые 11 дней, не более 5 запусков"),
        ({"daily": [540, 540], "calendar": "weekdays"}, "в 09:00 по будням"),
    ],
)
def test_russian_has_the_right_case_and_number(schedule, words):
    assert describe_values(schedule, "ru") == words


@pytest.mark.parametrize(
    ("schedule", "words"),
    [
        ({"every": DAY}, "every 24 hours"),
        ({"every": 3 * SECOND // 2}, "every 1.5s"),
        ({"every": 90 * MINUTE, "jitter": MINUTE}, "every 1h 30m, delayed by up to 1m"),
        ({"every": HOUR, "calendar": "US"}, "every hour, only on US working days"),
        ({"cron": "0 2 * * *", "calendar": {"name": "office"}}, "at 02:00 on office working days"),
        ({"cron": "0 2 * * 1", "calendar": "US"}, "at 02:00 on Mondays, only on US working days"),
        ({"daily": [0, 0], "calendar": {"ics": "a"}}, "at 00:00 on its calendar's working days"),
        ({"daily": [1320, 120]}, "at a random time between 22:00 and 02:00 every day"),
        (
            {"daily": [540, 1260], "times": 5, "min_gap": HOUR, "spread": "blocks", "chance": 0.07},
            "5 random times between 09:00 and 21:00 every day, one in each equal block, "
            "at least 1h apart, on 7% of days",
        ),
        (
            {"random": [2 * HOUR, 3 * DAY], "between": [540, 1080], "max_runs": 10},
            "at random, 2h to 3d apart, between 09:00 and 18:00, at most 10 runs",
        ),
        ({"random": [HOUR, HOUR]}, "1h after each run ends"),
        (
            {**PAIR, "calendar": "weekdays", "max_runs": 3},
            "check-in 07:30–08:10 and check-out 16:30–17:10 on weekdays, session 9h to 9h 10m, "
            "on at most 3 days",
        ),
        ({"once": "2027-01-04T06:41:30+00:00"}, "once, at 2027-01-04 06:41:30 UTC"),
        (
            {"once": "2027-01-04T06:41:00+00:00", "timezone": "Europe/Berlin"},
            "once, at 2027-01-04 07:41 (Europe/Berlin)",
        ),
        (
            {"every": HOUR, "not_before": "2027-02-01", "not_after": "2027-02-14T12:00:00"},
            "every hour, from 2027-02-01 to 2027-02-14 12:00",
        ),
        ({"every": HOUR, "not_before": "2027-02-01"}, "every hour, from 2027-02-01"),
        (
            {"every": HOUR, "not_after": "9999-12-31T23:59:00+00:00", "timezone": "Asia/Tokyo"},
            "every hour, until 9999-12-31 23:59 UTC (Asia/Tokyo)",
        ),
    ],
)
def test_each_cadence_and_limit_is_described_in_both_languages(schedule, words):
    assert describe_values(schedule, "en") == words
    assert "words." not in describe_values(schedule, "ru")


def field(*specials):
    value = st.integers(1, 7)
    forms = st.sampled_from(["{}", "{}-{}", "*/{}", "{}/{}", "{}-{}/2", "H({}-{})", "H/{}"])
    term = st.builds(str.format, forms, value, value) | st.sampled_from(["H", "~", *specials])
    return st.just("*") | st.just("1") | st.lists(term, min_size=1, max_size=2).map(",".join)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    st.just("0") | field(),
    field("0"),
    field("0"),
    field("L", "L-2", "LW", "9W"),
    field("8-12"),
    field("0", "7L", "3L", "0#5", "6#1"),
)
def test_any_expression_has_words_in_both_languages(second, minute, hour, day, month, weekday):
    schedule = {"cron": " ".join([second, minute, hour, day, month, weekday])}
    assert not re.search(r"words\.|None|[а-я]", describe_values(schedule, "en"))
    assert not re.search("[A-Za-z]", describe_values(schedule, "ru"))


@pytest.mark.parametrize(
    ("seconds", "english", "russian"),
    [
        (-0.000001, "overdue", "просрочено"),
        (0, "now", "сейчас"),
        (0.999999, "now", "сейчас"),
        (1, "in 1s", "через 1 с"),
        (59.9, "in 59s", "через 59 с"),
        (60, "in 1m", "через 1 мин"),
        (3599, "in 59m", "через 59 мин"),
        (3600, "in 1h 0m", "через 1 ч 0 мин"),
        (86399, "in 23h 59m", "через 23 ч 59 мин"),
        (54 * 3600 - 1, "in 2d 5h", "через 2 д 5 ч"),
    ],
)
def test_a_wait_is_truncated(seconds, english, russian):
    at = NOW + timedelta(seconds=seconds)
    assert (humanize_until(at, NOW), humanize_until(at, NOW, "ru")) == (english, russian)


@pytest.mark.parametrize(
    "text", ["2027-01-04T06:12:00Z", "2027-01-04t06:12:00.123456789z", "2027-01-04T07:12:00+01:00"]
)
def test_a_wait_reads_rfc_3339(text):
    assert humanize_until(text, NOW) == "in 12m"


@pytest.mark.parametrize("text", ["soon", "", "2027-01-04", "2027-01-04T06:12:00"])
def test_a_wait_refuses_text_that_is_not_an_instant(text):
    with pytest.raises(ScheduleError, match="offset"):
        humanize_until(text, NOW)


def test_a_wait_is_real_time_across_a_clock_change():
    now = datetime(2027, 3, 28, 1, 0, tzinfo=ZoneInfo("Europe/Berlin"))
    assert humanize_until(now.replace(hour=3, minute=30), now) == "in 1h 30m"
