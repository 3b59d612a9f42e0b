"""The overview, job and absence pages over plain HTTP, as a browser without scripts uses them."""

import asyncio
import re
from contextlib import closing
from datetime import date
from html import unescape
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest
from starlette.applications import Starlette
from starlette.routing import Mount

import whenabouts.web
from tests.web import demo
from whenabouts.messages import Message, entries
from whenabouts.rules.instants import SECOND, to_instant
from whenabouts.store.rows import HistoryRow
from whenabouts.store.tables.history_stats import HistoryStats
from whenabouts.testing import FakeScheduler


def words(response):
    return " ".join(unescape(re.sub(r"<[^>]*>", "", response.text)).split())


def names(response):
    return re.findall(r'<tr id="job-([^"]+)"', response.text)


def concerns(response):
    return re.findall(r'class="sign (\w+)"></i>\s*<div>\s*<a [^>]*>([^<]+)', response.text)


def change_rows(scheduler, sql):
    with scheduler._context.handle.store.write() as transaction:
        transaction.sql.run(sql)


def add_history(scheduler, job, *records):
    """Each is a key, an outcome and an output. They lie a second apart, and end just now."""
    start = to_instant(scheduler.now) - len(records) * SECOND
    rows = [
        HistoryRow(job, at, at, None, "UTC", None, 1, key, outcome, None, None, at, at, 0, output)
        for number, (key, outcome, output) in enumerate(records)
        for at in [start + number * SECOND]
    ]
    with scheduler._context.writing() as work:
        work.transaction.history.add(rows)


@pytest.fixture
def visit(serve, connect):
    def start(scheduler):
        client = connect(*serve(scheduler))
        client.follow_redirects = True
        return client

    return start


@pytest.fixture
def company():
    with closing(demo.build()) as scheduler:
        yield scheduler


@pytest.fixture
def blank(store_url):
    with closing(FakeScheduler(store_url, now=demo.NOW, timezone="UTC")) as scheduler:
        yield scheduler


def test_failures_and_misses_come_before_the_jobs(company, visit):
    before, _, jobs = words(visit(company).get("/")).partition("Recent results")
    assert "2 jobs need a look" in before
    assert re.search(r"invoice-export: its last (run|\d+ runs) failed the command exited", before)
    assert "survey: missed its time in the last 24 hours too late: no scheduler" in before
    assert "DE-BY working days (Europe/Berlin) in 1d 21hFri 7 May, 11:25 CEST" in jobs


def test_the_overview_follows_a_store_from_empty_to_well_to_abandoned(blank, visit):
    client = visit(blank)
    assert "Nothing is scheduled yet" in words(client.get("/"))
    blank.add("tick", every="1h", command="true")
    blank.advance("2h")
    assert "All is well" in words(client.get("/"))
    blank.downtime("2h")
    assert "Jobs are not running No scheduler process is running" in words(client.get("/"))


def test_each_kind_of_stuck_job_is_named_once(blank, visit):
    for name in ("broken", "late", "fine"):
        blank.add(name, every="1h", command="true")
    for name in ("gpu-1", "gpu-2"):
        blank.add(name, every="1h", command="true", queue=name)
    change_rows(blank, "UPDATE whenabouts_jobs SET state = '{' WHERE name = 'broken'")
    blank.advance("90m")
    change_rows(blank, "UPDATE whenabouts_jobs SET wake_at = 1 WHERE name = 'late'")
    client = visit(blank)
    text = words(client.get("/"))
    assert "4 jobs need a look" in text
    assert "broken: the scheduler paused it" in text
    assert "late: due for over a minute" in text
    assert f"gpu-1 and 1 more: {Message('job.queue_not_served', queue='gpu-1')}" in text
    add_history(blank, "gpu-2", ("slot", "failed", None))
    assert "At least 4 jobs need a look" in words(client.get("/"))
    assert "corrupt" in words(client.get("/jobs/broken"))
    assert client.post("/jobs/broken", data={"action": "cancel", "confirmed": 1}).is_success


def test_a_broken_job_comes_before_a_miss_and_one_that_works_again_comes_last(company, visit):
    response = visit(company).get("/")
    assert concerns(response) == [
        ("failed", "invoice-export"),
        ("missed", "survey"),
        ("succeeded", "crm-sync"),
    ]
    assert "No slot is left to replay. ConnectionError: the CRM" in words(response)
    assert "tried again" not in words(response)


@pytest.mark.parametrize(
    ("records", "sign", "said"),
    [
        ("a:failed a:timed_out a:succeeded", "succeeded", "No slot is left"),
        ("a:interrupted b:succeeded a:succeeded", "succeeded", "No slot is left"),
        ("a:failed a:failed b:succeeded", "succeeded", "1 slot is left"),
        ("a:failed b:failed c:failed b:succeeded", "succeeded", "2 slots are left"),
        ("a:failed a:skipped", "failed", "1 failed attempt"),
    ],
)
def test_a_success_settles_a_job_and_its_other_slots_are_left(blank, visit, records, sign, said):
    blank.add("job", every="1d", command="true")
    blank.advance("1h")
    add_history(blank, "job", *[(*record.split(":"), "") for record in records.split()])
    response = visit(blank).get("/")
    assert concerns(response) == [(sign, "job")]
    assert said in words(response)
    assert ("1 job needs a look" if sign == "failed" else "All is well") in words(response)
    assert ('<dd class="bad">' in response.text) == (sign == "failed")


def test_every_failing_and_late_job_can_be_reached_and_counts_once(blank, visit):
    blank.add_many(
        {"name": f"j{n}", "every": "1h", "grace": "1m", "command": "false"} for n in range(7)
    )
    blank.advance("61m")
    blank.downtime("90m")
    blank.advance("1m")
    client = visit(blank)
    pages = [client.get("/?q=j1&status=active")]
    while link := re.search(r'rel="next" href="([^"]+)"', pages[-1].text):
        pages.append(client.get(unescape(link[1])))
    found = [concern for page in pages for concern in concerns(page)]
    assert found == [(sign, f"j{n}") for sign in ("failed", "missed") for n in range(7)]
    assert "7 jobs need a look" in words(pages[-1])
    assert names(pages[-1]) == ["j1"]
    assert "13–14 of 14" in words(client.get("/?attention=99"))


def test_search_status_and_paging_combine(blank, visit):
    blank.add_many({"name": f"job-{n:02}", "every": "1h", "command": "true"} for n in range(60))
    blank.pause("job-31")
    client = visit(blank)
    assert names(client.get("/?page=2")) == [f"job-{n}" for n in range(25, 50)]
    assert "51–60 of 60" in words(client.get("/?page=99"))
    assert len(names(client.get("/?q=+JOB-3&status=active"))) == 9
    assert names(client.get("/?status=paused")) == ["job-31"]
    assert "No job matches" in words(client.get("/?q=%25"))


@pytest.mark.parametrize(
    ("path", "form", "status", "cause"),
    [
        ("/?page=two", None, 400, "two"),
        ("/?status=asleep", None, 400, "asleep"),
        ("/jobs/backpu", None, 404, "backup"),
        ("/jobs/backup?limit=0", None, 400, "from 1 to 500"),
        ("/jobs/backup", {"action": "remove"}, 400, "no action"),
        ("/jobs/backup", {"action": "trigger", "kind": "lunch"}, 400, "lunch"),
        ("/jobs/backup", {"action": "replay", "key": "nonsense"}, 400, "nonsense"),
        ("/jobs/launch-reminder", {"action": "resume"}, 400, "completed"),
        ("/absences", {"action": "remove", "id": "9" * 30}, 400, "whole number"),
        ("/absences", {"action": "add", "first": "03/04/2027"}, 400, "03/04/2027"),
    ],
)
def test_bad_input_is_refused_with_its_cause(company, visit, path, form, status, cause):
    response = visit(company).request("POST" if form else "GET", path, data=form)
    assert response.status_code == status
    assert cause in unescape(re.search(r'role="alert">([^<]*)', response.text)[1])


def test_any_name_has_a_page(visit):
    with closing(FakeScheduler(now=demo.NOW, timezone="UTC")) as scheduler:
        awkward = ["a/b", "a/../b/", "..", ".", "50% ?#&", "отчёт"]
        scheduler.add_many({"name": name, "every": "1h", "command": "true"} for name in awkward)
        client = visit(scheduler)
        for link in re.findall(r'href="(/jobs/[^"]*)"', client.get("/").text):
            assert "Paused." in words(client.post(unescape(link), data={"action": "pause"}))
        assert len(scheduler.jobs(status="paused")) == len(awkward)


def test_a_result_and_its_warning_are_shown_once_and_not_to_a_refresh(company, visit):
    client = visit(company)
    sent = client.post("/jobs/staging", data={"action": "pause"}, follow_redirects=False)
    assert (sent.status_code, sent.headers["location"]) == (303, "/jobs/staging")
    assert "Paused." not in words(client.get("/jobs/staging", headers={"X-Refresh": "1"}))
    assert re.search(r'notice warn" role="status">[^<]*check-out', client.get("/jobs/staging").text)
    assert "Paused." not in words(client.get("/jobs/staging"))


def test_skipped_slots_ahead_say_why_and_do_not_hide_the_next_run(company, visit):
    text = words(visit(company).get("/jobs/staging"))
    assert "Ascension Day" in text
    assert "Office closed" in text
    assert "Mon 10 May" in text


def test_a_slot_that_succeeded_on_a_retry_offers_no_replay(company, visit):
    client = visit(company)
    assert 'value="replay"' not in client.get("/jobs/crm-sync").text
    assert client.get("/jobs/invoice-export").text.count('value="replay"') == 14


def test_a_removed_job_keeps_its_history_and_loses_its_buttons(company, visit):
    company.remove("invoice-export")
    response = visit(company).get("/jobs/invoice-export")
    assert "permission denied" in response.text
    assert 'method="post" action="/jobs/' not in response.text


def test_a_refused_absence_keeps_what_was_typed(company, visit):
    form = {"action": "add", "first": "2027-07-01", "jobs": "backup\r\nsurvy", "note": "Move"}
    client = visit(company)
    response = client.post("/absences", data=form)
    assert response.status_code == 400
    assert 'value="Move"' in response.text
    client.post("/absences", data=form | {"jobs": " backup \r\n\r\nsurvey"})
    (added,) = [absence for absence in company.absences() if absence.note == "Move"]
    assert (added.last, set(added.jobs)) == (date(2027, 7, 1), {"backup", "survey"})


def test_seeds_and_secrets_are_on_no_page(blank, visit, monkeypatch):
    monkeypatch.setenv("HOOK_KEY", "hunter2")
    hook = {"http": "http://127.0.0.1/hook", "headers": {"X-Key": "${HOOK_KEY}"}}
    blank.add("hook", daily="09:00..10:00", seed="hunter2", **hook)
    client = visit(blank)
    for path in ("/", "/jobs/hook"):
        assert "hunter2" not in client.get(path).raise_for_status().text


def test_links_and_redirects_stay_under_the_mount_prefix(company):
    host = Starlette(routes=[Mount("/ops", whenabouts.web.create_app(company, token="key"))])

    async def browse():
        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(host),
            base_url="http://127.0.0.1/ops",
            headers={"Authorization": "Bearer key"},
            follow_redirects=True,
        ) as client:
            paused = await client.post("/jobs/backup", data={"action": "pause"})
            return [paused, *[await client.get(p) for p in ("/", "/absences", "/static/none")]]

    pages = asyncio.run(browse())
    assert "Paused." in words(pages[0])
    for page in pages:
        links = re.findall(r'(?:href|src|action)="(/[^"]*)"', page.text)
        assert "/ops/static/app.css" in links
        assert all(link.startswith("/ops/") for link in links)


@pytest.mark.parametrize("language", ["en", "ru"])
def test_no_page_shows_a_message_key(company, visit, language):
    client = visit(company)
    for path in ("/", "/absences", *(f"/jobs/{quote(job.name)}" for job in company.jobs())):
        html = client.get(path, params={"lang": language}).raise_for_status().text
        assert (
            re.findall(r"(?<![\w./])(?:web|words|cli|cli_words|skip|job|job_page)\.\w+", html) == []
        )


def test_each_key_that_a_template_spells_out_has_an_entry():
    templates = (Path(whenabouts.web.__file__).parent / "templates").glob("*.html")
    keys = {
        k
        for t in templates
        for k in re.findall(r"""["'](web\.\w+)["'](?! ~)""", t.read_text("utf-8"))
    }
    assert keys
    assert {key.removeprefix("web.") for key in keys} <= set(entries("en", "web"))


@pytest.mark.parametrize(
    ("path", "start"),
    [
        ("/timeline?zone=IST", 'zone = "IST"'),
        ("/?status=asleep", 'status = "asleep"'),
        ("/?page=0", "The parameter page"),
        ("/jobs/none", "There is no job"),
    ],
)
def test_a_refusal_gets_a_capital_unless_it_starts_with_a_name(company, visit, path, start):
    alert = re.search(r'role="alert">([^<]*)', visit(company).get(path).text)[1]
    assert unescape(alert).startswith(start)


def test_russian_has_one_word_for_a_job_and_one_for_a_pause():
    for area in ("web", "timeline", "api", "picture"):
        assert "задач" not in str(entries("ru", area)).lower()
    assert Message("picture.paused").render("ru") == Message("cli_words.paused").render("ru")


def test_failures_are_found_without_reading_all_of_history(company, monkeypatch):
    with company._context.reading() as work:
        sql, plans = work.transaction.sql, []
        rows = sql.rows

        def explain(query, parameters):
            plans.append(str(rows(f"EXPLAIN QUERY PLAN {query}", parameters)))
            return rows(query, parameters)

        with monkeypatch.context() as patch:
            patch.setattr(sql, "rows", explain)
            HistoryStats(sql).count_failures(0)
            HistoryStats(sql).failing_jobs(0)
    assert ["SCAN whenabouts_history" in plan for plan in plans] == [False, False]


@pytest.mark.parametrize(
    ("schedule", "kinds"),
    [({"every": "1h"}, [""]), ({"checkin": "07:30..08:10"}, ["checkin", "checkout"])],
)
def test_a_job_has_a_trigger_button_for_each_kind_of_run(blank, visit, schedule, kinds):
    blank.add("work", command="true", **schedule)
    page = visit(blank).get("/jobs/work").text
    button = r'value="trigger">(?:<input type="hidden" name="kind" value="(\w+)">)?<button'
    assert re.findall(button, page) == kinds
