"""What only a browser shows: double clicks, signing in, and what is in view on a phone."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.web import demo
from tests.web.test_browser import press
from whenabouts.testing import FakeScheduler

PHONE = {"width": 390, "height": 700}


@pytest.fixture
def scheduler(store_url):
    with closing(FakeScheduler(store_url, now=demo.NOW, timezone="UTC")) as opened:
        yield opened


@pytest.fixture
def site(serve, scheduler):
    return serve(scheduler)


@pytest.fixture
def page(browser, site):
    with browser.new_context(base_url=site.url, color_scheme="light") as context:
        opened = context.new_page()
        opened.goto(f"/?token={site.token}")
        yield opened


def test_a_second_click_on_the_next_page_does_nothing(page, scheduler):
    scheduler.add("job", every="1h", command="true")
    page.clock.set_fixed_time(demo.NOW)
    page.goto("/jobs/job")
    pause = page.get_by_role("button", name="Pause", exact=True).bounding_box()
    point = pause["x"] + 20, pause["y"] + 10
    with page.expect_navigation():
        page.mouse.click(*point)
    # Wherever the new page has put Resume, bring it under the pointer.
    page.get_by_role("button", name="Resume").evaluate(
        "button => Object.assign(button.style, {position: 'fixed', inset: 0, zIndex: 99})"
    )
    page.evaluate("addEventListener('click', event => window.ignored = event.defaultPrevented)")
    page.mouse.click(*point)
    assert page.evaluate("window.ignored")
    assert scheduler.get("job").status == "paused"


def test_a_removed_absence_keeps_its_place_and_comes_back_by_keyboard(page, scheduler):
    for day in ("2099-01-05", "2099-01-06"):
        scheduler.add_absence(day)
    page.goto("/absences")
    press(page, "Remove")
    expect(page.locator("#absences tbody tr")).to_have_count(2)
    assert len(scheduler.absences()) == 1
    press(page, "Undo")
    assert len(scheduler.absences()) == 2


def test_on_a_phone_a_search_and_a_next_page_are_in_view(page, scheduler):
    scheduler.add_many(
        {"name": f"j{n:02}", "every": "1h", "command": "false", "tags": ["t"]} for n in range(30)
    )
    scheduler.advance("1h")
    page.set_viewport_size(PHONE)
    page.goto("/?tag=t")
    page.locator("#jobs").get_by_role("link", name="Next").click()
    expect(page.locator("#job-j25")).to_be_in_viewport()
    page.get_by_label("Search by name").fill("j07")
    press(page, "Search")
    expect(page.locator("#job-j07")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    press(page, "Pause all")
    expect(page.get_by_text("Jobs paused with the tag 't': 30.")).to_be_in_viewport()


def test_signing_in_keeps_the_page_theme_and_language_and_takes_a_link(page, site):
    page.get_by_role("button", name="Dark theme").click()
    press(page, "Sign out")
    assert page.goto("/absences?tag=x").status == 401
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 20, 27)")
    page.get_by_label("Token").fill("wrong")
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_be_visible()
    page.get_by_role("link", name="Русский").click()
    page.get_by_label("Токен").fill(f"{site.url}/?token={site.token}")
    press(page, "Войти")
    expect(page).to_have_url("/absences?tag=x")
    expect(page.locator("h1")).to_have_text("Отсутствия")
