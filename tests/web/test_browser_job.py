"""A job's page in a real browser, beside a running scheduler on each store."""

import pytest
from playwright.sync_api import expect

from tests.web.test_browser import open_page, press  # noqa: F401
from whenabouts import Scheduler


@pytest.fixture
def scheduler(store_url):
    with Scheduler(store_url, timezone="UTC") as running:
        yield running


def is_at_its_end(log):
    return log.evaluate(
        """box => box.scrollHeight > box.clientHeight &&
        box.firstChild.getBoundingClientRect().bottom <= box.getBoundingClientRect().bottom"""
    )


def test_a_run_is_watched_and_stopped_by_keyboard(open_page, scheduler):  # noqa: F811
    scheduler.add("job", every="30d", command="seq 500; sleep 600")
    page = open_page("/jobs/job")
    press(page, "Run now")
    expect(page.locator("#now")).to_contain_text("Running for")
    expect(page.locator("#now pre")).to_contain_text("500")
    assert is_at_its_end(page.locator("#now .log"))
    expect(page.get_by_text("A run is queued")).to_have_count(0)
    press(page, "Stop")
    expect(page.locator("#history")).to_contain_text("stopped by hand")
    expect(page.locator("#now")).to_be_hidden()


def test_a_phone_opens_on_the_failure_and_its_last_lines(open_page, scheduler):  # noqa: F811
    scheduler.add("job", every="1d", command="seq 500; exit 3")
    scheduler.trigger("job")
    page = open_page("/jobs/job", viewport={"width": 390, "height": 800})
    expect(page.locator("#health")).to_contain_text("status 3")
    expect(page.locator("#health")).to_be_in_viewport(ratio=1)
    expect(page.locator("#output .log")).to_be_in_viewport(ratio=0.9)
    assert is_at_its_end(page.locator("#output .log"))
    press(page, "Explain")
    expect(page.locator("#why .notice")).to_be_in_viewport()
