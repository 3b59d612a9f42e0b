import html
import re
from datetime import date, timedelta
from zoneinfo import ZoneInfo

import pytest
from msgspec import structs

from whenabouts import Run, Skip
from whenabouts.queries.timeline.lanes import job_lanes
from whenabouts.queries.timeline.parts import Period
from whenabouts.rules.cadences.periodic import Every
from whenabouts.rules.instants import to_instant
from whenabouts.store.rows import HistoryRow
from whenabouts.testing import FakeScheduler

SECOND = 1_000_000
WEEK = Period(date(2027, 3, 22), 7, ZoneInfo("Europe/Berlin"))  # Its Sunday has 23 hours.


def work():
    pass


def fail():
    raise RuntimeError("<b>no</b> luck")


def fail_at_first(run: Run):
    if run.attempt == 1:
        fail()


def skip():
    raise Skip("no need")


@pytest.fixture
def scheduler(store_url):
    start = "2027-03-22T00:00:00+01:00"
    with FakeScheduler(store_url, now=start, seed="s", timezone="Europe/Berlin") as fake:
        yield fake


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


def test_a_failure_is_kept_beside_the_retry_that_mended_it(scheduler, get):
    scheduler.add("flaky", call=fail_at_first, daily="09:00", attempts=2)
    scheduler.advance("1d")
    page = get("/timeline")
    assert (len(tips(page, "failed")), len(tips(page, "succeeded"))) == (1, 1)
    assert page.text.index('tl-failed" href="#tl-failed" x="5.') > page.text.index("· succeeded")


def test_a_failure_and_a_miss_are_seen_while_thousands_of_other_jobs_fail(scheduler):
    scheduler.add("busy", call=work, daily="23:00")
    scheduler.downtime("1d")

    def row(job, at, outcome):
        return HistoryRow(job, at, at, None, "UTC", None, 1, str(at), outcome, *[None] * 4, 0, "")

    rows = [row("busy", WEEK.start + n * 10 * SECOND, "succeeded") for n in range(700)]
    rows[600].outcome = "failed"
    rows[300].outcome, rows[300].reason = "skipped", "skip_late"
    rows += [row(f"other-{n}", WEEK.start, "failed") for n in range(2_001)]
    with scheduler._context.writing() as unit:
        unit.transaction.history.add(rows)
    states = {cell.state for cell in lane(scheduler).cells if cell.start == WEEK.start}
    assert states == {"succeeded", "failed", "missed"}


def test_closed_days_have_their_own_dates_beyond_the_week(scheduler, get):
    scheduler.add("a", call=work, daily="09:00")
    scheduler.add("b", call=work, daily="09:00", calendar={"days_off": "2027-03-29..2027-04-02"})
    scheduler.add_absence("2027-03-23", "2027-03-30", jobs=["a"])
    scheduler.add_absence("2027-03-31", "2027-05-20", jobs=["a"])
    assert tips(get("/timeline", week="2027-03-29"), "skip_absent") == [
        "Tue 23 Mar 2027 – Tue 30 Mar 2027 · vacation",
        "Wed 31 Mar 2027 – Thu 20 May 2027 · vacation",
    ]
    (tip,) = tips(get("/timeline", day="2027-03-31"), "skip_non_working_day")
    assert tip.startswith("Mon 29 Mar 2027 – Fri 2 Apr 2027")


def test_slots_go_on_after_a_pause_that_ends(scheduler, get):
    scheduler.add("backup", call=work, daily="01:00")
    scheduler.add("upload", call=work, follows="backup")
    scheduler.add("restore", call=work, manual=True)
    scheduler.pause("backup", until="2027-03-26 12:00")
    scheduler.pause("upload", until="2027-03-27 12:00")
    page = get("/timeline")
    assert [tip[:6] for tip in tips(page, "drawn")] == ["Sat 27", "Sun 28"]
    assert [tip[:6] for tip in tips(page, "example")] == ["Sun 28"]
    assert re.findall("<title>(paused.*?)<", get("/timeline", day="2027-03-23").text) == [
        "paused until Fri 26 Mar 12:00",
        "paused until Sat 27 Mar 12:00",
    ]


def test_a_job_that_has_reached_its_cap_has_no_later_ranges(scheduler):
    scheduler.add("twice", call=work, daily="09:00..10:00", max_runs=2)
    scheduler.advance("5d")
    assert len(lane(scheduler).bands) == 2


def test_a_bad_zone_is_explained_beside_its_box_on_a_working_page(scheduler, get):
    scheduler.add("noon", call=work, daily="12:00")
    page = get("/timeline", zone="Tokyo", week="2027-04-07")
    assert "Asia/Tokyo" in re.search(r'id="zone-problem".*?</p>', page.text)[0]
    assert '<option value="Asia/Tokyo">' in page.text
    assert tips(page, "drawn")[0] == "Mon 5 Apr 12:00 · planned"
    assert "zone=Tokyo" not in page.text.split("<main")[1]


def lanes(scheduler, period=WEEK, chain=None, limit=20, offset=0):
    found, _ = job_lanes(scheduler._context, period, "", limit, offset, chain)
    return {lane.name: lane for lane in found}


@pytest.mark.parametrize("cap", [None, 9])
@pytest.mark.parametrize("weeks", [0, 1, 2])
def test_a_child_has_the_slots_of_its_preview(scheduler, weeks, cap):
    scheduler.add("dump", call=work, daily="22:00..23:00")
    scheduler.add("upload", call=work, follows="dump", delay="2h..5h", calendar="weekdays")
    scheduler.add("verify", call=work, follows="upload", delay="10m", max_runs=cap)
    scheduler.add("tidy", call=work, follows="dump", follows_outcome="failed")
    scheduler.advance("23h 30m")
    period = Period(WEEK.first + timedelta(weeks=weeks), 7, WEEK.zone)
    drawn = lanes(scheduler, period)
    assert drawn["upload"].marks
    for name in ("upload", "verify", "tidy"):
        coming = [to_instant(slot.at) for slot in scheduler.preview(name, count=40)]
        expected = [at for at in coming if period.start <= at < period.end]
        assert [mark.at for mark in drawn[name].marks] == expected


def test_the_children_of_a_busy_job_are_sampled_and_keep_to_caps(scheduler, monkeypatch):
    scheduler.add("pulse", call=work, every="1s")
    scheduler.add("office", call=work, follows="pulse", calendar="weekdays")
    scheduler.add("capped", call=work, follows="pulse", max_runs=700)
    scheduler.add("below", call=work, follows="capped")
    asked, real = [], Every.nominal_after
    monkeypatch.setattr(Every, "nominal_after", lambda *a: asked.append(1) or real(*a))
    drawn = lanes(scheduler)
    assert [cell.start for cell in drawn["office"].cells] == [s for s, _ in WEEK.cells[: 5 * 12]]
    assert sum(cell.number for cell in drawn["capped"].cells) == 700
    assert [cell.start for cell in drawn["below"].cells] == [WEEK.start]
    assert len(asked) < 6_000


def test_a_chain_is_drawn_from_its_head_and_can_be_shown_alone(scheduler, get):
    scheduler.add("m-dump", call=work, daily="02:00")
    scheduler.add("z-upload", call=work, follows="m-dump")
    scheduler.add("a-verify", call=work, follows="z-upload")
    scheduler.add("other", call=work, daily="03:00")
    assert [(lane.name, lane.depth, lane.in_chain) for lane in lanes(scheduler).values()] == [
        ("m-dump", 0, True),
        ("z-upload", 1, True),
        ("a-verify", 2, True),
        ("other", 0, False),
    ]
    assert [*lanes(scheduler, chain="a-verify")] == ["m-dump", "z-upload", "a-verify"]
    assert [*lanes(scheduler, chain="m-dump", limit=2, offset=2)] == ["a-verify"]
    assert get("/timeline", chain="gone").status_code == 404


def test_a_wait_for_a_group_is_drawn_while_it_lasts_and_afterwards(scheduler, get):
    for name, cron in (("first", "0 2 * * *"), ("second", "10 2 * * *")):
        scheduler.add(name, call=work, cron=cron, group="api", group_rate="1/h")
    scheduler.advance("2h 30m")
    assert tips(get("/timeline"), "wait") == [
        "Mon 22 Mar 02:10 – 02:30 · waiting for the group api"
    ]
    scheduler.advance("1h")
    assert tips(get("/timeline"), "wait") == ["Mon 22 Mar 02:10 – 03:00 · waited 50m for its group"]
