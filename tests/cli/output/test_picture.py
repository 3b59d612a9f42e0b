import re
from datetime import UTC, date, datetime

import pytest
from rich.cells import cell_len

from tests.cli.conftest import spawn
from whenabouts import Scheduler
from whenabouts.queries.days import LEFT_OUT, days_of
from whenabouts.queries.preview import stored_preview_jobs
from whenabouts.testing import FakeScheduler

MONDAY = ["--after", "2047-01-07", "--seed", "demo"]
OFFICE = ["--daily", "09:00..17:00", *MONDAY]


def rows(text):
    """Each day's row by its label, as in `Mon 7 Jan`."""
    found = re.findall(r"^(\w{3} [ \d]\d \w{3}).*$", text, re.MULTILINE)
    lines = {line[:10]: line for line in text.splitlines()}
    return {" ".join(label.split()): lines[label] for label in found}


def ruler(text):
    return next(line for line in text.splitlines() if re.match(r"\d{4}  ", line))


def test_each_row_has_the_time_that_json_gives_and_a_mark_under_that_hour(cli):
    picture = cli("preview", *OFFICE).out
    slots = cli("preview", *OFFICE, "--days", 14, "--json").json
    opens, closes = ruler(picture).index(" 09") + 1, ruler(picture).index(" 17") + 1
    assert len(slots) == 14
    for row, slot in zip(rows(picture).values(), slots, strict=True):
        local = datetime.fromisoformat(slot["local"])
        assert row.endswith(f"  {local:%H:%M}")
        share = (local.hour - 9 + local.minute / 60) / 8
        assert abs(row.index("●") - (opens + share * (closes - opens))) <= 0.5
        assert set(row[opens : closes + 1]) == {"░", "●"}


@pytest.mark.parametrize(
    ("words", "drawn"),
    [
        (["survey"], True),
        (["--checkin", "07:30..08:10"], True),
        (["--random", "1h..2h", "--between", "09:00..17:00"], True),
        (["backup", "--picture"], True),
        (["--picture"], True),
        (["survey", "--table"], False),
        (["--random", "1h..2h"], False),
        (["backup"], False),
        ([], False),
    ],
)
def test_the_picture_is_the_default_for_one_job_that_draws_by_day(cli, job_file, words, drawn):
    reply = cli("preview", *words)
    assert (reply.status, bool(rows(reply.out))) == (0, drawn)


def test_a_holiday_and_a_weekend_are_named(cli):
    words = ["--daily", "09:00..17:00", "--calendar", "US", "--after", "2030-12-24"]
    days = rows(cli("preview", *words).out)
    assert days["Wed 25 Dec"].endswith("  Christmas Day")
    assert days["Sat 28 Dec"].endswith("  weekend")


def test_an_absence_is_named_and_its_note_stays_text(cli, applied):
    with Scheduler("whenabouts.db") as scheduler:
        note = "箱根\u202e " * 30
        scheduler.add_absence("2047-01-08", "2047-01-09", kind="vacation", note=note)
    picture = cli("preview", "survey", "--after", "2047-01-07", "--days", 4).out
    assert ["vacation: 箱根" in row for row in rows(picture).values()] == [False, True, True, False]
    assert "\u202e" not in picture
    assert max(map(cell_len, picture.splitlines())) <= 80


def test_the_days_that_chance_left_out_are_those_with_no_slot(cli):
    words = [*OFFICE, "--chance", "0.5", "--days", 20]
    drawn = {int(slot["local"][8:10]) for slot in cli("preview", *words, "--json").json}
    days = rows(cli("preview", *words).out)
    left_out = {int(day.split()[1]) for day, row in days.items() if "left out by chance" in row}
    assert left_out == set(range(7, 27)) - drawn
    assert left_out and drawn


def test_a_pair_has_two_bands_and_the_session_between_them(cli):
    row = rows(cli("preview", "--checkin", "07:30..08:10", *MONDAY).out)["Mon 7 Jan"]
    assert re.search(r"░*●░*─+░*●░*.* 0[78]:\d\d → 1[67]:\d\d$", row)


def test_a_night_stays_on_the_row_of_its_evening(cli):
    words = ["--daily", "22:00..02:00", "--times", 2, "--spread", "blocks", "--seed", "demo"]
    picture = cli("preview", *words, "--after", "2047-01-07 12:00").out
    assert ruler(picture).split()[1:] == ["22", "23", "00", "01", "02"]
    assert all(re.search(r"2[23]:\d\d 0[012]:\d\d\+1$", row) for row in rows(picture).values())
    still_open = cli("preview", *words, "--after", "2047-01-08 00:00").out
    assert next(iter(rows(still_open))) == "Mon 7 Jan"


def test_an_hour_that_comes_twice_is_told_apart(cli):
    words = ["--daily", "02:00..02:59", "--timezone", "Europe/Berlin", "--after", "2047-10-26"]
    days = rows(cli("preview", *words).out)
    assert "(CEST)" in days["Sun 27 Oct"]
    assert "CEST" not in days["Sat 26 Oct"]


def test_a_dense_schedule_is_counted(cli):
    picture = cli("preview", "--cron", "* * * * *", *MONDAY, "--picture", "--days", 2).out
    assert rows(picture)["Tue 8 Jan"].endswith("█  1440 times, 00:00 to 23:59")


def test_a_picture_that_stops_early_says_why(cli, monkeypatch):
    capped = cli("preview", *OFFICE, "--max-runs", 3).out
    assert (len(rows(capped)), capped.splitlines()[-1]) == (3, "Nothing comes after this.")
    monkeypatch.setattr("whenabouts.cli.output.picture.MAX_MOMENTS", 5)
    assert "already holds 5 moments" in cli("preview", *OFFICE).out


def test_empty_days_point_to_the_next_moment(cli):
    picture = cli("preview", "--cron", "0 9 1 6 *", *MONDAY, "--picture").out
    assert picture.endswith("The next moment is 2047-06-01 09:00:00 UTC.\n")


def test_count_ends_the_picture_and_skipped_draws_the_days_off(cli):
    assert len(rows(cli("preview", *OFFICE, "--count", 30).out)) == 30
    days = rows(cli("preview", *OFFICE, "--calendar", "weekdays", "--skipped").out)
    assert re.search(r"×.* \d\d:\d\d  weekend$", days["Sat 12 Jan"])


@pytest.mark.parametrize("language", ["en", "ru"])
@pytest.mark.parametrize(
    "words",
    [
        ["--daily", "00:00..23:59", "--times", 40],
        ["--daily", "12:30..12:29", "--times", 6, "--calendar", "weekdays", "--skipped"],
        ["--daily", "09:00"],
        ["--checkin", "07:30..08:10"],
        ["--random", "10m..3h", "--between", "20:00..08:00"],
        ["--every", "7m", "--jitter", "5m"],
        ["--once", "2047-10-27 02:30"],
    ],
)
def test_it_fits_eighty_columns(cli, words, language):
    place = ["--timezone", "Europe/Berlin", "--after", "2047-10-25", "--lang", language]
    reply = cli("preview", *words, *place, "--picture")
    assert reply.status == 0, reply.err
    assert re.search("[●○█]", reply.out)
    assert max(map(cell_len, reply.out.splitlines())) <= 80


def test_a_terminal_without_unicode_gets_ascii():
    picture = spawn("preview", "--checkin", "07:30..08:10", *MONDAY, PYTHONIOENCODING="ascii").out
    assert picture.isascii() and "\\" not in picture
    assert re.search(r"\*-*_+-*\*.* -> ", rows(picture)["Mon 7 Jan"])


@pytest.mark.parametrize(
    ("words", "complaint"),
    [(["--picture", "--json"], "--picture and --json"), (["--days", "0"], "--days")],
)
def test_a_bad_request_is_refused(cli, words, complaint):
    reply = cli("preview", *OFFICE, *words)
    assert (reply.status, reply.out) == (2, "")
    assert complaint in reply.err


def test_days_give_their_bands_as_instants_across_a_clock_change():
    with FakeScheduler(now="2047-03-01", timezone="Europe/Berlin", seed="demo") as scheduler:
        scheduler.add("night", daily="22:00..06:00", chance=0.5, command="true")
        (subject,), turn = stored_preview_jobs(scheduler._context, "night")
    days = list(days_of(subject, turn, date(2047, 3, 30), date(2047, 4, 20)))
    assert days[0].bands == (
        (datetime(2047, 3, 30, 21, tzinfo=UTC), datetime(2047, 3, 31, 4, tzinfo=UTC), None),
    )
    assert {(day.closed, len(day.slots)) for day in days} == {(None, 1), (LEFT_OUT, 0)}
    assert all(d.bands[0].opens <= s.at <= d.bands[0].closes for d in days for s in d.slots)


def test_days_that_are_all_off_still_have_their_rows(cli, folder):
    (folder / "whenabouts.toml").write_text(
        '[jobs.j]\ndaily = "09:00"\ncommand = "true"\n'
        'calendar = { ics = "gone.ics", on_unknown = "skip" }\n'
    )
    picture = cli("preview", "j", "--days", 3, "--after", "2047-01-07").out
    assert [row.endswith("not a working day") for row in rows(picture).values()] == [True] * 3
    assert "paused or completed" not in picture


@pytest.mark.parametrize(("time", "past"), [("17:00", False), ("19:00", True)])
def test_a_random_jobs_day_is_past_only_once_its_hours_have_closed(cli, time, past):
    words = ["--random", "2h..3d", "--between", "09:00..18:00", "--after", f"2047-01-07 {time}"]
    assert ("already" in rows(cli("preview", *words).out)["Mon 7 Jan"]) == past


def test_an_unknown_calendar_is_named_with_its_option(cli, job_file):
    reply = cli("preview", "--daily", "09:00", "--calendar", "ofice")
    assert reply.status == 2
    assert 'calendar = "ofice":' in reply.err


def test_a_moved_day_says_from_where_and_why(cli):
    rule = ["--on-days", "the 1st of the month", "--roll", "next", "--calendar", "DE"]
    picture = cli("preview", *rule, "--daily", "08:00", "--after", "2046-12-30").out
    assert "08:00 moved from 2047-01-01: New Year's Day (DE)" in " ".join(picture.split())
