import html
import re

import pytest

from whenabouts.jobfile.load import load_job_file
from whenabouts.options.definitions import SCHEDULE_OPTIONS
from whenabouts.testing import FakeScheduler
from whenabouts.web.pages.playground import EXAMPLES

CHAIN_OPTIONS = {"follows", "follows_outcome", "delay", "manual"}
DEFAULTS = """
timezone = "Asia/Dubai"
calendar = "weekdays"
[defaults]
on_days = "Tuesday"
times = 2
min_gap = "2m"
spread = "blocks"
chance = 0.5
jitter = "1m"
max_runs = 3
"""


def work():
    pass


@pytest.fixture
def scheduler():
    return FakeScheduler(now="2027-03-22T00:00:00+01:00", seed="s", timezone="Europe/Berlin")


@pytest.fixture
def get(scheduler, serve, connect):
    client = connect(*serve(scheduler))
    return lambda path, /, **query: client.get(path, params=query)


def snippet_of(page):
    return html.unescape(re.search(r'(?s)<pre id="snippet"[^>]*>(.*?)</pre>', page.text)[1])


def filled(page):
    return dict(re.findall(r'id="option-(\w+)" name="\w+" value="([^"]+)"', page.text))


def test_the_playground_offers_every_option_but_the_seed_and_those_of_chains(get):
    offered = set(re.findall(r'id="option-(\w+)"', get("/playground").text))
    assert offered - {"name"} == {*SCHEDULE_OPTIONS} - {"seed"} - CHAIN_OPTIONS
    page = get("/playground", daily="09:00", seed="x")
    assert page.status_code == 400
    assert "takes no seed" in page.text


@pytest.mark.parametrize(
    "typed",
    [
        *EXAMPLES.values(),
        {"name": 'it\'s "odd" \\ [x]. </pre> ${HOME} отчёт 🙂', "daily": " 9am – 5pm "},
        {"once": "2030-03-01 09:00", "timezone": "asia/tokyo"},
        {"cron": "0 9 * * mon#2", "not_before": "2030-01-01", "not_after": "2031-01-01 10:00"},
        {"every": "90 min", "max_runs": "unlimited", "calendar": "nyse"},
        {"session": "9h", "calendar": "every day"},
        {"daily": "Mon, Wed=09:00, 14:30; Sat=about 11"},
        {"daily": "09:00"},
        {"checkin": "about 8"},
        {"when": "every day at 9"},
        {"when": "every 15 minutes"},
        {"when": "every working day at about 9"},
        {"when": "3 times a day between 9 and 17", "chance": "0.9"},
        {"when": "3 times a week between 10 and 16"},
        {"on_days": "FREQ=MONTHLY;BYDAY=-1FR", "checkin": "about 8"},
        {"daily": "22:00-2:00", "times": "3", "spread": "Blocks", "chance": "0.001%"},
    ],
)
def test_the_snippet_is_the_schedule_that_was_described_in_any_file(get, tmp_path, typed):
    page, file, schedules = get("/playground", **typed), tmp_path / "whenabouts.toml", []
    for defaults in (DEFAULTS, ""):
        file.write_text(defaults + snippet_of(page), encoding="utf-8")
        schedules.append(load_job_file(file).declarations[0].schedule)
    for schedule in schedules:
        if "times" not in schedule:
            schedule.pop("min_gap", None)  # These have no effect on a single time.
            schedule.pop("spread", None)
    assert schedules[0] == schedules[1]
    with FakeScheduler(now="2027-03-22T00:00:00Z") as loaded:
        loaded.apply(file)
        (job,) = loaded.jobs()
    assert job.name == typed.get("name", "my-job")
    assert job.schedule == html.unescape(re.search(r'"pg-words">(.*?)</p>', page.text)[1])


def test_the_playground_says_from_where_a_day_moved(get):
    rule = {"on_days": "the 26th of the month", "roll": "previous", "calendar": "DE"}
    assert "moved from 2027-03-26: Good Friday" in get("/playground", daily="08:00", **rule).text


def test_the_playground_reads_no_file_or_variable_and_stores_nothing(scheduler, get, monkeypatch):
    scheduler.add("only", call=work, daily="09:00")
    monkeypatch.setenv("HOURS", "09:00..10:00")
    assert get("/playground", daily="${HOURS}").status_code == 400
    assert get("/playground", daily="09:00", calendar="closures.ics").status_code == 400
    assert (
        "reboot" not in get("/playground", daily="09:00", command="reboot").text.split("<main")[1]
    )
    assert [job.name for job in scheduler.jobs()] == ["only"]


def test_it_opens_empty_and_its_first_box_takes_a_phrase_or_a_cron(get):
    page = get("/playground")
    assert (filled(page), "<details open" in page.text) == ({}, False)
    phrase = snippet_of(get("/playground", when=" every weekday at  about 9"))
    assert 'when = "every weekday at about 9"' in phrase
    assert "daily" not in phrase
    assert 'cron = "0 9 * * ' in snippet_of(get("/playground", when="0 9 * * MON"))


def test_another_cadence_clears_the_fields_of_the_one_before(get):
    typed = {**EXAMPLES["survey"], "cron": "0 9 * * *", "max_runs": "3"}
    page = get("/playground", cadence="daily", **typed)
    assert (page.status_code, filled(page)) == (200, {"cron": "0 9 * * *", "max_runs": "3"})
    assert get("/playground", **typed).status_code == 400


def test_a_cap_ends_what_is_drawn(get):
    page = get("/playground", cron="*/5 * * * *", calendar="weekdays", max_runs="20")
    assert page.text.count("· planned</title>") == 20


def test_the_job_file_s_calendars_are_known_as_they_are_now(scheduler, get, tmp_path):
    file = tmp_path / "whenabouts.toml"
    file.write_text('[jobs.a]\nevery = "1h"\ncommand = "true"\n')
    scheduler.apply(file)
    assert get("/playground", daily="09:00", calendar="shop").status_code == 400
    file.write_text('[calendars.shop]\nweekdays = "Sat"\n')
    page = get("/playground", daily="09:00", calendar="Shop")
    assert re.findall(r"<li><span>(\w+)", page.text) == ["Sat"] * 8
    assert 'calendar = "shop"' in snippet_of(page)
    assert '<option value="shop">' in page.text
    file.write_text("[calendars")
    page = get("/playground", daily="09:00")
    assert (page.status_code, "The job file cannot be read" in page.text) == (200, True)
