"""A real browser on the overview, job and absence pages, beside a running scheduler."""

import re
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.waiting import eventually
from whenabouts import Scheduler
from whenabouts.messages import Message
from whenabouts.web.serving import serving

NAME = '<b id="bold">a/b</b> & "co"'
OUTPUT = "</pre><script>document.title='ran'</script><img src=x id=bold>"
JOB_PAGE = "/jobs/" + quote(NAME, safe="")

expect.set_options(timeout=30_000)


@pytest.fixture
def scheduler(tmp_path):
    with Scheduler(tmp_path / "jobs.db", timezone="UTC") as running:
        # It fails the first time, and succeeds ever after.
        script = 'echo "$0"; test -e ran || { touch ran; exit 3; }'
        running.add(NAME, every="30d", command=["sh", "-c", script, OUTPUT], cwd=str(tmp_path))
        yield running


@pytest.fixture
def open_page(browser, serve, scheduler):
    errors = []
    with ExitStack() as contexts:

        def start(path, site=None, **options):
            site = site or serve(scheduler)
            context = contexts.enter_context(browser.new_context(base_url=site.url, **options))
            page = context.new_page()
            page.on("pageerror", lambda error: errors.append(error))
            page.on("console", lambda m: "Content Security" in m.text and errors.append(m.text))
            page.goto(f"{path}?token={site.token}")
            return page

        yield start
    assert errors == []


def wording(language):
    return lambda key: Message(f"web.{key}").render(language)


def press(page, name, role="button"):
    """Reaches the control with Tab alone, and waits for the page that Enter brings."""
    target = page.get_by_role(role, name=name).first
    expect(target).to_be_visible()
    for _ in range(80):
        if target.evaluate("element => element === document.activeElement"):
            with page.expect_navigation():
                return page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    pytest.fail(f"Tab never reaches {name}")


@pytest.mark.parametrize("language", ["en", "ru"])
def test_every_button_of_a_job_works_by_keyboard(open_page, scheduler, language):
    page, say = open_page("/", locale=language), wording(language)
    press(page, NAME, "link")
    press(page, say("trigger"))
    expect(page.locator("main > .notice")).to_have_text(say("did_trigger"))
    expect(page.locator("#output pre")).to_have_text(OUTPUT)
    expect(page.locator("h1")).to_contain_text(NAME)
    assert (page.locator("#bold").count(), page.title()) == (0, f"{NAME} · Whenabouts")

    press(page, say("replay"))
    expect(page.locator("#history .sign.succeeded")).to_have_count(1)
    assert len({record.key for record in scheduler.history(NAME)}) == 1
    press(page, say("only_failed"), "link")
    expect(page.locator("#history tbody tr")).to_have_count(1)

    for name, role, status in [
        ("pause", "button", "paused"),
        ("resume", "button", "active"),
        ("cancel", "button", "active"),
        ("back", "link", "active"),
        ("cancel", "button", "active"),
        ("confirm_cancel", "button", "completed"),
    ]:
        press(page, say(name), role)
        assert scheduler.get(NAME).status == status


@pytest.mark.parametrize(("language", "scripts"), [("en", False), ("ru", True)])
def test_an_absence_is_added_overridden_and_removed(open_page, scheduler, language, scripts):
    page, say = open_page("/", locale=language, java_script_enabled=scripts), wording(language)
    today = datetime.now(UTC).date()
    page.get_by_role("link", name=say("nav_absences")).click()
    page.get_by_label(say("first_day")).fill(str(today))
    page.get_by_label(say("last_day")).fill(str(today - timedelta(1)))
    page.get_by_label(say("kind"), exact=True).select_option("freeze")
    page.get_by_role("checkbox", name=NAME).check()
    page.get_by_label(say("note")).fill(OUTPUT)
    page.get_by_role("button", name=say("add")).click()
    expect(page.get_by_role("alert")).to_contain_text(str(today))
    page.get_by_label(say("last_day")).fill(str(today + timedelta(1)))
    page.get_by_label(say("note")).press("Enter")
    expect(page.locator("#absences")).to_contain_text(OUTPUT)
    assert [(a.kind, a.jobs) for a in scheduler.absences()] == [("freeze", (NAME,))]

    page.get_by_role("link", name=NAME).click()
    page.get_by_role("button", name=say("trigger")).click()
    expect(page.get_by_role("alertdialog")).to_be_visible()
    assert scheduler.history(NAME) == []
    page.get_by_role("button", name=say("confirm_force")).click()
    expect(page.locator("main > .notice")).to_have_text(say("did_trigger"))

    page.goto("/absences")
    page.get_by_role("button", name=say("remove")).click()
    expect(page.locator("#absences")).to_contain_text(say("absence_removed"))
    assert scheduler.absences() == []


def test_each_half_of_a_pair_has_a_button_and_older_records_can_be_shown(open_page, scheduler):
    scheduler.add("office", checkin="07:30..08:10", command="true")
    for _ in range(16):
        scheduler.trigger("office")
    page = open_page("/jobs/office")
    for button, kind in (("Check out now", "check-out"), ("Check in now", "check-in")):
        press(page, button)
        expect(page.locator("#history")).to_contain_text(f"{kind} · manual")
    eventually(lambda: sum(record.outcome == "succeeded" for record in scheduler.history()) == 18)
    page.reload()
    press(page, "Show older", "link")
    expect(page.locator("#history tbody tr", has_text="manual")).to_have_count(3)
    expect(page.locator("#history tbody tr").first).to_be_in_viewport()


def test_jobs_are_paged_searched_and_filtered_by_keyboard(open_page, scheduler):
    scheduler.add_many({"name": f"j{n:02}", "every": "1d", "command": "true"} for n in range(30))
    scheduler.pause("j12")
    page = open_page("/")
    page.keyboard.press("Tab")
    expect(page.get_by_text("Skip to content")).to_be_in_viewport()
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_be_focused()
    rows = page.locator("#jobs tbody tr")
    press(page, "Next", "link")
    expect(rows).to_have_count(6)
    press(page, "Previous", "link")
    expect(rows).to_have_count(25)
    page.get_by_label("Search by name").fill("j1")
    press(page, "Search")
    expect(rows).to_have_count(10)
    press(page, "Paused 1", "link")
    expect(rows).to_have_text([re.compile("j12")])


def test_the_theme_follows_the_system_and_both_switches_are_remembered(open_page):
    page = open_page("/", color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 20, 27)")
    page.get_by_role("button", name="Dark theme", pressed=True).press("Enter")
    press(page, "Русский", "link")
    page.goto("/absences")
    expect(page.locator("h1")).to_have_text("Отсутствия")
    expect(page.locator("body")).to_have_css("background-color", "rgb(247, 245, 240)")


def test_a_refresh_keeps_typed_text_focus_and_a_selection(open_page, scheduler):
    page = open_page("/")
    page.get_by_label("Search by name").fill("half a wor")
    link = page.get_by_role("link", name=NAME)
    link.focus()
    page.locator(".schedule").evaluate("cell => getSelection().selectAllChildren(cell)")
    selected = page.evaluate("getSelection().toString()")
    scheduler.add("!first", every="1d", command="true")
    scheduler.add(NAME, every="20d", command="true")
    expect(page.locator("#jobs tbody th").first).to_have_text("!first")
    expect(link).to_be_focused()
    expect(page.get_by_label("Search by name")).to_have_value("half a wor")
    assert "30 days" in selected
    assert page.evaluate("getSelection().toString()") == selected


def test_a_refresh_keeps_an_open_output_open(open_page, scheduler):
    scheduler.trigger(NAME)
    page = open_page(JOB_PAGE)
    page.locator("#history summary").press("Enter")
    page.locator("#language").focus()
    scheduler.trigger(NAME)
    expect(page.locator("#history .sign.succeeded")).to_have_count(1)
    expect(page.locator("#history tbody tr").last.locator("pre")).to_be_visible()


def test_a_lost_server_is_announced_while_countdowns_go_on(open_page, scheduler):
    scheduler.add("soon", every="55s", command="true")
    with serving(scheduler, None, 0) as site:
        page = open_page("/", site)
    expect(page.get_by_text("The server is not answering")).to_be_visible()
    countdown = page.locator("#job-soon time")
    expect(countdown).not_to_have_text(countdown.inner_text())
    with serving(scheduler, None, int(site.url.rpartition(":")[2])) as again:
        expect(page.get_by_text("has stopped updating")).to_be_visible()
        page.request.get(f"/?token={again.token}")
        expect(page.locator(".connection .notice:visible")).to_have_count(0)


def test_nothing_reaches_past_the_edge_of_a_phone(open_page, scheduler):
    name = "w" * 200
    scheduler.add(name, every="1d", command=["echo", name])
    scheduler.trigger(name)
    scheduler.add_absence("2099-01-01..2099-02-01", jobs=name, note=name)
    page = open_page("/", locale="ru", viewport={"width": 390, "height": 800})
    overflowing = """[...document.querySelectorAll('.top *, main *:not(thead *)')]
        .filter(each => each.getBoundingClientRect().right > 390).map(each => each.outerHTML)"""
    for path in ("/", f"/jobs/{name}", "/absences", "/jobs/none"):
        page.goto(path)
        assert page.evaluate(overflowing) == []


def test_a_job_s_buttons_keep_the_chosen_history(open_page, scheduler):
    scheduler.trigger(NAME)
    page = open_page("/")
    page.goto(f"{JOB_PAGE}?failed=1&limit=60")
    address = page.url
    for name in ("Replay", "Pause", "Cancel job", "No, go back", "Cancel job", "Yes, cancel"):
        press(page, name, "link" if name == "No, go back" else "button")
        assert page.url == address
