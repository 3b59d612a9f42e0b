from datetime import UTC, date, datetime, time, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from tests.options.jobs import job, send
from whenabouts.options.parse.moments import parse_date, parse_length, parse_moment
from whenabouts.rules.draws import TimeRange
from whenabouts.rules.instants import HOUR, MINUTE, to_instant

PLUS_TWO = timezone(timedelta(hours=2))


@pytest.mark.parametrize(
    ("option", "normal", "spellings"),
    [
        ("daily", [450, 490], ["07:30..08:10", "7:30-8:10", " 07:30 – 08:10 ", "7.30..8.10"]),
        ("daily", [450, 490], [TimeRange(time(7, 30), time(8, 10)), (time(7, 30), "8:10")]),
        ("daily", [540, 1020], ["9am..5pm", "9 AM to 5 P.M.", "9-17", "9-5pm", "09:00:00—17:00"]),
        ("daily", [540, 540], ["09:00", "9am", time(9)]),
        ("daily", [0, 720], ["12am..12pm", "midnight to noon"]),
        ("daily", [1320, 120], ["22:00..02:00", "10pm-2am", "22:00-2:00"]),
        ("daily", [1320, 1439], ["22:00..24:00"]),
        ("every", 90 * MINUTE, ["1h30m", " 90 min ", "1.5h", timedelta(minutes=90)]),
        ("random", [2 * HOUR, 72 * HOUR], ["2h..3d", "2h-3d", (timedelta(hours=2), "3d")]),
        ("cron", "0 9 * * MON", ["0 9 * * mon", " 0\t9  * * Mon "]),
        ("max_runs", 10, [10, "10", " 10 ", 10.0]),
        ("timezone", "Europe/Berlin", [" europe/berlin ", ZoneInfo("Europe/Berlin")]),
        ("timezone", "America/New_York", ["america / new york"]),
        ("timezone", "UTC", ["utc", "Etc/UTC", UTC]),
        ("not_after", "2027-02-01", ["2027-02-01", "2027/2/1", date(2027, 2, 1)]),
        ("once", "2027-02-01T09:00:00", ["2027-02-01 9:00", "2027-02-01 9am", "20270201T0900"]),
        ("once", "2027-02-01T09:00:00", [datetime(2027, 2, 1, 9)]),
        ("once", "2027-02-01T07:00:00+00:00", ["2027-02-01t07:00z", "2027-02-01 09:00 +02:00"]),
        ("once", "2027-02-01T07:00:00+00:00", [datetime(2027, 2, 1, 9, tzinfo=PLUS_TWO)]),
        ("overlap", "wait", [" Wait "]),
        ("grace", "unlimited", ["Unlimited"]),
        ("notify", ["json://a"], ["json://a", ("json://a", " json://a")]),
        ("notify_on", ["failure", "output"], ["output, Failure", ("failure", "output")]),
        ("env", {"A": "1"}, [{"A": 1}, ("A=1",), "A=1"]),
        ("cwd", "/srv/data", ["data", Path("./data/"), "/srv/x/../data"]),
        ("command", ["ls", "/tmp", "5"], [("ls", Path("/tmp"), 5)]),
    ],
)
def test_every_spelling_of_a_meaning_gives_one_value(option, normal, spellings):
    for spelling in spellings:
        declared = job(**{option: spelling})
        assert (declared.schedule | declared.policy | declared.action)[option] == normal


def test_giving_a_default_is_the_same_as_leaving_it_out():
    defaults = {
        "times": 1,
        "min_gap": "60s",
        "spread": "uniform",
        "chance": "100%",
        "calendar": "every day",
        "max_runs": None,
        "catch_up": "latest",
        "attempts": "1",
        "backoff": timedelta(seconds=30),
        "backoff_factor": 1,
        "queue": "default",
        "notify_on": ["missed", "failure"],
        "keep_history": "3mo",
        "timeout": "unlimited",
        "shell": "/bin/sh",
        "env": {},
    }
    assert job(daily="9-17", **defaults) == job(daily="9-17")


def test_a_flag_gives_kwargs_as_json_text():
    assert job(call=send, kwargs='{"user": [1]}') == job(call=send, kwargs={"user": (1,)})


def test_a_header_flag_may_use_a_colon():
    headers = job(http="https://example.org", headers=("A: b=c", "D=e:f")).action["headers"]
    assert headers == {"A": "b=c", "D": "e:f"}


def test_a_seed_is_used_as_it_is():
    assert [job(seed=seed).seed for seed in (" é", b"\0", 42)] == [b" \xc3\xa9", b"\0", b"42"]
    assert "seed" not in job(seed="x").schedule


def test_moments_dates_and_lengths_are_read_for_other_commands():
    berlin = ZoneInfo("Europe/Berlin")
    assert parse_moment("2027-01-04", berlin) == to_instant(datetime(2027, 1, 3, 23, tzinfo=UTC))
    assert parse_date(" 2027-1-4 ") == date(2027, 1, 4)
    assert parse_length("2 Hours") == 2 * HOUR
    with pytest.raises(ValueError, match=r'"03/04/2027".*ambiguous'):
        parse_date("03/04/2027")
