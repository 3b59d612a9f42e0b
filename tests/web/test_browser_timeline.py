import re
from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from whenabouts import Scheduler
from whenabouts.web.pages.playground import EXAMPLES

expect.set_options(timeout=30_000)


def work():
    pass


@pytest.fixture
def scheduler(store_url):
    with Scheduler(store_url, timezone="UTC") as running:
        running.add_many({"name": f"job-{n:02}", "call": work, "every": "2d"} for n in range(25))
        yield running


@pytest.fixture
def visit(browser, serve, scheduler):
    site, contexts, faults = serve(scheduler), [], []

    def open_page(path, **settings):
        headers = {"Authorization": f"Bearer {site.token}"}
        contexts.append(browser.new_context(extra_http_headers=headers, **settings))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.goto(site.url + path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def test_weeks_and_days_can_be_stepped_through(visit):
    page = visit("/timeline?week=2040-01-04")
    heading = page.locator("h1")
    for link, title in [
        ("Next week", "9–15 Jan 2040"),
        ("Previous week", "2–8 Jan 2040"),
        ("Sun 8 Jan", "Sun 8 Jan 2040"),
        ("Previous day", "Sat 7 Jan 2040"),
        ("Next day", "Sun 8 Jan 2040"),
        ("Whole week", "2–8 Jan 2040"),
    ]:
        follow(page, link)
        expect(heading).to_have_text(title)
    follow(page, "This week")
    expect(page.locator(".tl-now-flag")).to_have_count(1)


def test_jobs_can_be_paged_searched_and_opened(visit):
    page = visit("/timeline")
    names = page.locator(".tl-name")
    follow(page, "More jobs")
    expect(names).to_have_count(5)
    follow(page, "Previous jobs")
    expect(names).to_have_count(20)
    page.get_by_label("Find a job").fill("JOB-23")
    page.get_by_label("Time zone").fill("asia/tokyo")
    page.get_by_role("button", name="Show").click()
    expect(names).to_have_text(["job-23"])
    follow(page, "Next week")
    expect(page.locator(".tl-zone")).to_have_text("Times are in Asia/Tokyo")
    expect(names).to_have_text(["job-23"])
    follow(page, "job-23")
    expect(page.locator("h1")).to_contain_text("job-23")


def test_a_run_appears_by_itself_in_the_picture_and_the_text(visit, scheduler):
    page = visit("/timeline?q=job-00")
    page.get_by_text("The timeline as text").click()
    scheduler.trigger("job-00")
    expect(page.locator(".tl-track .tl-succeeded")).to_be_visible()
    expect(page.locator("#timeline-text").get_by_text("succeeded")).to_be_visible()


@pytest.mark.parametrize("path", ["/timeline?lang=ru", "/playground?lang=ru"])
def test_a_phone_needs_no_sideways_scrolling(visit, path):
    page = visit(path, viewport={"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_playground_answers_as_you_type(visit):
    page = visit("/playground")
    expect(page.locator("#verdict")).to_contain_text("Type when")
    page.get_by_text("Or another cadence").click()
    field = page.get_by_label("random", exact=True)
    field.press_sequentially("90")
    expect(page.locator("#verdict .bad")).to_contain_text('"90"')
    field.fill("1s..2h")
    expect(page.locator("#verdict .warn")).to_contain_text("1m..2h")
    expect(field).to_be_focused()
    page.get_by_text("Zone, calendar and limits").click()
    page.get_by_label("max_runs").fill("3")
    expect(page.locator(".pg-moments li")).to_have_count(3)
    page.reload()
    expect(page.locator("#snippet")).to_contain_text("max_runs = 3")


def test_the_playground_and_its_examples_work_without_javascript(visit):
    page = visit("/playground", java_script_enabled=False)
    for number, options in enumerate(EXAMPLES.values()):
        page.locator(".pg-examples a").nth(number).click()
        for name in options:
            expect(page.locator("#snippet")).to_contain_text(f"{name} = ")
    follow(page, "Clear")
    page.get_by_text("Or another cadence").click()
    page.get_by_label("once", exact=True).fill(f"{date.today() + timedelta(30)} 09:00")
    page.get_by_role("button", name="Show").click()
    expect(page.locator(".tl-track .tl-drawn")).to_have_count(1)


def test_another_cadence_clears_the_last_one_as_it_is_typed(visit):
    page = visit("/playground?daily=09:00..21:00&times=4&max_runs=3")
    page.get_by_label("cron", exact=True).press_sequentially("0 9 * * *")
    expect(page.locator("#snippet")).to_contain_text('cron = "0 9 * * *"')
    for name, value in (("daily", ""), ("times", ""), ("max_runs", "3")):
        expect(page.get_by_label(name, exact=True)).to_have_value(value)


def test_a_zone_a_date_and_a_chain_can_be_chosen_by_keyboard(visit, scheduler):
    scheduler.add("a-child", call=work, follows="job-24")
    page = visit("/timeline")
    page.get_by_label("Date", exact=True).press_sequentially("01042040")
    page.get_by_label("Time zone").fill("Tokyo")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert").filter(has_text="Asia/Tokyo")).to_be_visible()
    expect(page.get_by_label("Time zone")).to_be_focused()
    expect(page.locator("h1")).to_have_text("2–8 Jan 2040")
    page.get_by_label("Show the chain of a-child").press("Enter")
    expect(page.locator(".tl-name")).to_have_text(["job-24", "a-child"])
    expect(page.locator("h1")).to_have_text("2–8 Jan 2040")


def test_the_language_link_keeps_what_was_typed(visit):
    page = visit("/playground?every=1h")
    for link, typed in (("Русский", "15m"), ("English", "2h & more")):
        page.get_by_label("every", exact=True).fill(typed)
        with page.expect_navigation(url=re.compile("lang=")):
            follow(page, link)
        expect(page.locator("#language")).not_to_have_text(link)
        expect(page.get_by_label("every", exact=True)).to_have_value(typed)


def test_the_playground_tells_being_signed_out_from_a_lost_server(browser, serve, scheduler):
    site = serve(scheduler)
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{site.url}/playground?every=1h&token={site.token}")
        field = page.get_by_label("every", exact=True)
        context.set_offline(True)
        field.fill("5m")
        expect(page.locator("#verdict")).to_contain_text("did not answer")
        context.set_offline(False)
        context.clear_cookies()
        field.fill("15m")
        follow(page, "Sign in")
        page.get_by_label("Token").fill(site.token)
        page.get_by_role("button", name="Sign in").click()
        expect(page.locator("#verdict")).to_contain_text("every 15 minutes")


@pytest.mark.parametrize(
    ("path", "width", "sticky"),
    [
        ("/timeline", 1280, ".tl-head"),
        ("/timeline", 360, ".tl-head"),
        ("/playground", 360, "#verdict"),
        ("/playground?lang=ru&checkin=7:30..8:10&session=15h&max_runs=9", 360, "#verdict"),
    ],
)
def test_the_focus_is_never_under_a_sticky_part(visit, path, width, sticky):
    page = visit(path, viewport={"width": width, "height": 720})
    covered = """sticky => {
        const focused = document.activeElement, cover = document.querySelector(sticky);
        if (!focused.closest("main") || cover.contains(focused)) return null;
        const [a, b] = [focused, cover].map(each => each.getBoundingClientRect());
        return a.top < b.bottom && a.bottom > b.top ? focused.outerHTML : null;
    }"""
    page.locator("main summary, #snippet").last.focus()
    for _ in range(35):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(covered, sticky) is None


def test_outcomes_have_the_same_words_and_colours_as_on_the_overview(visit):
    overview, timeline = visit("/?lang=ru"), visit("/timeline?lang=ru")
    for sign in ("succeeded", "failed", "timed_out", "interrupted", "missed", "skipped"):
        key = overview.locator(f".legend .outcome:has(.{sign})")
        expect(timeline.locator(f".tl-legend li:has(.tl-{sign})")).to_have_text(key.inner_text())
        ours, theirs = (
            ("borderColor", "stroke") if sign == "skipped" else ("backgroundColor", "fill")
        )
        colour = key.locator(".sign").evaluate(f"sign => getComputedStyle(sign).{ours}")
        expect(timeline.locator(f".tl-legend .tl-{sign}")).to_have_css(theirs, colour)


def test_the_playground_reads_a_phrase_and_says_from_where_a_day_moved(visit):
    page = visit("/playground?name=&calendar=DE&not_before=2090-01-01")
    field = page.get_by_label("when", exact=True)
    field.fill("every Monday")
    expect(page.locator("#verdict .bad")).to_contain_text('"every Monday at 9"')
    field.fill("the 1st of the month at about 9")
    expect(page.locator("#verdict")).to_contain_text("between 08:45 and 09:15 on the 1st")
    page.get_by_text("Which days", exact=True).click()
    page.get_by_label("roll", exact=True).fill("next")
    expect(page.locator(".pg-moments")).to_contain_text("moved from 2090-01-01")
