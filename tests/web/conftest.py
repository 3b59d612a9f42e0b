import os
import shutil
from contextlib import ExitStack
from typing import NamedTuple

import httpx
import pytest

from whenabouts.web.serving import serving

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]


class Site(NamedTuple):
    url: str
    """With no slash at its end."""
    token: str


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    monkeypatch.delenv("WHENABOUTS_TOKEN", raising=False)
    monkeypatch.delenv("WHENABOUTS_STORE", raising=False)
    monkeypatch.setenv("WHENABOUTS_LANG", "en")


@pytest.fixture
def serve():
    """Serves a scheduler on a free loopback port until the test ends."""
    with ExitStack() as servers:

        def start(scheduler):
            served = servers.enter_context(serving(scheduler, None, 0))
            return Site(served.url, served.token)

        yield start


@pytest.fixture
def connect():
    """An HTTP client for an address, which sends the token if it is given one."""
    with ExitStack() as clients:

        def make(url, token=None):
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            client = httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60)
            return clients.enter_context(client)

        yield make


# Playwright keeps an event loop running in this thread, which would break `asyncio.run` in
# other modules if it lasted the session.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        missing = "Chromium is not on PATH. Run: apt-get install chromium"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(missing)
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield launched
        launched.close()
