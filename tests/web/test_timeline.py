import html
import re
from datetime import date
from zoneinfo import ZoneInfo

import pytest
from msgspec import structs

from whenabouts import Scheduler, Skip
from whenabouts.options.definitions import SCHEDULE_OPTIONS
from whenabouts.queries.timeline.lanes import job_lanes
from whenabouts.queries.timeline.parts import Period
from whenabouts.rules.cadences.periodic import Every
from whenabouts.store.rows import HistoryRow
from whenabouts.testing import FakeScheduler
from whenabouts.web.pages.playground import EXAMPLES, GROUPS

SECOND = 1_000_000
WEEK = Period(date(2027, 3, 22), 7, ZoneInfo("Europe/Berlin"))  # Its Sunday has 23 hours.


def work():
    pass


def fail():
    raise RuntimeError("<b>no</b> luck")


def skip():
    raise Skip("no need")


@pytest.fixture
def scheduler(tmp_path):
    return FakeScheduler(
        tmp_path / "jobs.db", now="2027-03-22T00:00:00+01:00", seed="s", timezone="Europe/Berlin"
    )


@pytest.fixture
def get(scheduler, serve, connect):
    client = connect(*serve(scheduler))
    return lambda path, /, **query: client.get(path, params=query)


def tips(response, shape):
    found = re.findall(rf'class="[^"]*tl-{shape}"[^>]*><title>(.*?)</title>', response.text)
    return [html.unescape(tip) for tip in found]


def lane(scheduler):
    (only,), _ = job_lanes(scheduler._context, WEEK, "", 1, 0)
    return only


def test_each_part_of_a_day_and_each_weekday_has_its_own_range(scheduler, get):
    scheduler.add("parts", call=work, daily={"Tue": "about 9, about 17", "Fri": "about 14"})
    page = get("/timeline", start="2027-03-22", days=7)
    ranges = [re.findall(r"\d\d:\d\d", tip)[-2:] for tip in tips(page, "band")]
    assert ranges == [["08:45", "09:15"], ["16:45", "17:15"], ["13:45", "14:15"]]


def test_the_marks_are_the_history_and_the_preview(scheduler, get):
    scheduler.add("survey", call=work, daily="09:00..17:00", times=2)
    ran = sorted(record.slot.astimezone(WEEK.zone) for record in scheduler.advance("2d"))
    coming = [slot.local for slot in scheduler.preview("survey", count=10)]
    page = get("/timeline")
    assert tips(page, "succeeded") == [f"{at:%a %d %b %H:%M} · succeeded" for at in ran]
    assert tips(page, "drawn") == [f"{at:%a %d %b %H:%M} · planned" for at in coming]
    assert tips(page, "band")[6] == "Sun 28 Mar 09:00 – 17:00 · range"


def test_only_the_next_moment_of_a_random_job_is_drawn(scheduler, get):
    scheduler.add("nudge", call=work, random="20h..30h")
    page = get("/timeline")
    assert len(tips(page, "drawn")) == 1
    assert len(tips(page, "example")) >= 4


def test_a_retried_slot_is_one_mark_and_its_error_stays_text(scheduler, get):
    scheduler.add("<i>job</i>", call=fail, daily="09:00", attempts=3)
    scheduler.advance("1d")
    page = get("/timeline")
    (tip,) = tips(page, "failed")
    assert "attempt 3" in tip
    assert "<b>no</b> luck" in tip
    assert "<b>no" not in page.text
    assert "<i>job" not in page.text


def test_holidays_and_absences_are_named_and_pairs_are_joined(scheduler):
    scheduler.add("office", call=work, checkin="07:30..08:10", calendar="DE-BY")
    scheduler.add_absence("2027-03-23", "2027-03-24", jobs=["office"], note="Alps")
    scheduler.advance("2d")
    office = lane(scheduler)
    names = [closure.name for closure in office.closures]
    assert names[:2] == ["vacation: Alps", "Good Friday"]
    assert [s.start for s in office.sessions] == [mark.at for mark in office.marks[::2]]
    assert len(office.sessions) == 2


def test_a_pause_shades_the_future_and_keeps_the_past(scheduler):
    scheduler.add("backup", call=work, daily="01:00..02:00")
    scheduler.advance("2d")
    scheduler.pause("backup")
    backup = lane(scheduler)
    assert [(c.start, c.name) for c in backup.closures] == [(WEEK.at(2 * 1440), "paused")]
    assert [mark.state for mark in backup.marks] == ["succeeded"] * 2
    assert len(backup.bands) == 2


def test_a_day_that_loses_an_hour_is_narrower(scheduler, get):
    scheduler.add("noon", call=work, daily="12:00")
    page = get("/timeline").text
    assert re.findall(r'%" width="([\d.]+)%" height="66"', page) == [
        f"{100 * hours / 167:.3f}" for hours in [24] * 6 + [23]
    ]
    assert f'href="#tl-drawn" x="{100 * (6 * 24 + 11) / 167:.3f}%"' in page


def test_an_hour_that_occurs_twice_is_told_apart(scheduler, get):
    scheduler.add("hourly", call=work, cron="30 * * * *")
    times = tips(get("/timeline", day="2027-10-31"), "drawn")
    assert len(times) == 25
    assert times[2:4] == ["Sun 31 Oct 02:30 CEST · planned", "Sun 31 Oct 02:30 CET · planned"]


def test_a_job_in_another_zone_is_placed_in_the_stated_one(scheduler, get):
    scheduler.add("tokyo", call=work, daily="05:00", timezone="Asia/Tokyo")
    page = get("/timeline")
    assert "Times are in Europe/Berlin" in page.text
    assert tips(page, "drawn")[0] == "Mon 22 Mar 21:00 (05:00 Asia/Tokyo) · planned"


@pytest.mark.parametrize("cap", [None, 10_000_000])
def test_a_job_of_every_second_is_sampled_not_walked(scheduler, monkeypatch, cap):
    scheduler.add("pulse", call=work, every="1s", max_runs=cap)
    asked, real = [], Every.nominal_after
    monkeypatch.setattr(Every, "nominal_after", lambda *a: asked.append(1) or real(*a))
    pulse = lane(scheduler)
    assert (len(pulse.cells), pulse.marks) == (len(WEEK.cells), [])
    assert len(asked) < 2_000


def test_one_failure_in_a_long_history_is_seen(scheduler):
    scheduler.add("pulse", call=work, daily="23:00")
    scheduler.downtime("1d")
    rows = [
        HistoryRow("pulse", at, at, None, "UTC", None, 1, str(at), "succeeded", *[None] * 4, 0, "")
        for at in range(WEEK.start, WEEK.at(600), 5 * SECOND)
    ]
    rows[2_000] = broken = structs.replace(rows[2_000], outcome="timed_out")
    with scheduler._context.writing() as unit:
        unit.transaction.history.add(rows)
    (cell,) = [cell for cell in lane(scheduler).cells if cell.state == "failed"]
    assert cell.start <= broken.at < cell.end


@pytest.mark.parametrize(
    "query",
    [{"week": "03/04/2027"}, {"day": "0001-01-01"}, {"zone": "IST"}, {"page": "-1"}],
)
def test_a_bad_address_is_refused_with_its_value(get, query):
    page = get("/timeline", **query)
    assert page.status_code == 400
    assert next(iter(query.values())) in page.text


@pytest.mark.parametrize("week", ["1970-01-01", "9000-12-31"])
def test_the_furthest_weeks_can_be_shown(scheduler, get, week):
    scheduler.add("office", call=work, session="9h", calendar="US", max_runs=100_000)
    scheduler.add("nudge", call=work, random="1m..2m")
    assert get("/timeline", week=week).status_code == 200


def test_the_playground_offers_every_option_but_the_seed(get):
    assert {name for group in GROUPS.values() for name in group} == {*SCHEDULE_OPTIONS} - {"seed"}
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
        {"when": "3 times a week between 10 and 16"},
        {"on_days": "FREQ=MONTHLY;BYDAY=-1FR", "checkin": "about 8"},
        {"daily": "22:00-2:00", "times": "3", "spread": "Blocks", "chance": "0.001%"},
    ],
)
def test_the_snippet_loads_as_the_schedule_that_was_described(get, tmp_path, typed):
    page = get("/playground", **typed).text
    snippet = re.search(r'(?s)<pre id="snippet"[^>]*>(.*?)</pre>', page)[1]
    file = tmp_path / "whenabouts.toml"
    file.write_text(html.unescape(snippet), encoding="utf-8")
    loaded = Scheduler(tmp_path / "loaded.db")
    loaded.apply(file)
    (job,) = loaded.jobs()
    assert job.name == typed.get("name", "my-job")
    assert job.schedule == html.unescape(re.search(r'"pg-words">(.*?)</p>', page)[1])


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


@pytest.mark.parametrize(
    ("cadence", "text"),
    [
        ({"daily": "09:00"}, "09:00 · missed · too late"),
        ({"every": "5h"}, "05:00 – 10:00 · missed: too late"),
        ({"daily": "00:30..23:30", "times": 20}, "· missed: 2"),
    ],
    ids=["one mark", "a run of slots", "density bars"],
)
def test_a_missed_slot_is_told_from_a_harmless_skip(scheduler, get, cadence, text):
    scheduler.add("idle", call=skip, grace="1m", **cadence)
    scheduler.downtime("12h")
    scheduler.advance("1d")
    page = get("/timeline")
    in_words = re.findall(r"<li>([^<]*)</li>", page.text)
    assert any(text in line for line in in_words)
    assert re.search(r'href="#tl-missed" x="[\d.]+%"', page.text)
    assert tips(page, "skipped")
    assert not any("too late" in tip for tip in tips(page, "skipped"))
