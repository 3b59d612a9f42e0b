import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.waiting import eventually
from whenabouts import ScheduleError, Scheduler
from whenabouts.web import create_app
from whenabouts.web.guard import body as guard_body
from whenabouts.web.guard import middleware


@pytest.fixture
def scheduler(tmp_path):
    scheduler = Scheduler(tmp_path / "jobs.db", seed="hunter2-seed")
    scheduler.add("backup", once="2099-01-01T00:00Z", command="true")
    yield scheduler
    scheduler.close()


@pytest.fixture
def site(scheduler, serve):
    return serve(scheduler)


@pytest.mark.parametrize("token", [None, "wrong"])
def test_nothing_is_shown_or_done_without_the_token(scheduler, site, connect, token):
    client = connect(site.url, token)
    paths = ["/", "/jobs/backup", "/timeline", "/metrics", "/api/jobs", "/static/app.js", "/nope"]
    paths += ["/?token=ключ", "/?token=", f"/api/jobs?token={site.token}"]
    assert {client.get(path).status_code for path in paths} == {401}
    assert client.post("/api/jobs/backup/pause").status_code == 401
    assert scheduler.get("backup").status == "active"


def test_the_link_trades_its_token_for_a_cookie(site, connect):
    client = connect(site.url)
    response = client.get(f"/timeline?token={site.token}&lang=ru")
    assert (response.status_code, response.headers["location"]) == (303, "/timeline?lang=ru")
    cookie = response.headers.get_list("set-cookie")[0]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and site.token not in cookie
    assert client.get("/api/jobs").status_code == 200


@pytest.mark.parametrize("target", ["//a.invalid", "/\\a.invalid", "http://a.invalid/", "/\t/a"])
def test_signing_in_never_leads_to_another_site(site, connect, target):
    response = connect(site.url).post("/sign-in", data={"token": site.token, "next": target})
    assert response.headers["location"] == "/"


def test_a_browser_signs_in_to_two_dashboards_and_keeps_both(scheduler, serve, browser):
    sites = [serve(scheduler), serve(scheduler)]
    with browser.new_context() as context:
        page = context.new_page()
        for site in sites:
            page.goto(f"{site.url}/absences")
            page.get_by_label("Token").fill("wrong")
            page.get_by_role("button", name="Sign in").click()
            assert "not the token" in page.get_by_role("alert").inner_text()
            page.get_by_label("Token").fill(f" {site.token} ")
            page.get_by_role("button", name="Sign in").click()
            page.wait_for_url(f"{site.url}/absences")
        assert [page.goto(f"{site.url}/api/jobs").status for site in sites] == [200, 200]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://a.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_site_cannot_use_the_cookie(scheduler, site, connect, headers):
    client = connect(site.url)
    client.get(f"/?token={site.token}")
    assert client.post("/api/jobs/backup/pause", headers=headers).status_code == 403
    assert scheduler.get("backup").status == "active"
    assert client.post("/api/jobs/backup/pause", headers={"Origin": site.url}).status_code == 200


@pytest.mark.parametrize("path", ["/", "/healthz", "/api/jobs", "/api/nope"])
def test_each_answer_forbids_inline_code_framing_sniffing_and_caching(site, connect, path):
    for token in (None, site.token):
        headers = connect(site.url, token).get(path).headers
        policy = headers["content-security-policy"]
        assert "frame-ancestors 'none'" in policy and "script-src 'self';" in policy
        assert "unsafe" not in policy
        assert headers["x-content-type-options"] == "nosniff"
        assert headers["cache-control"] == "no-store"


@pytest.mark.parametrize(
    "options",
    [
        {"command": "true", "seed": "hunter2", "env": {"A": "hunter2"}},
        {"command": "psql postgresql://me:hunter2@db.invalid/x"},
        {"command": "PGPASSWORD='a hunter2' dump --token hunter2"},
        {"command": ["dump", "--password", "hunter2"], "stdin": "password=hunter2"},
        {"command": "curl -H 'Authorization: Bearer hunter2' a.invalid"},
        {"command": "curl -u admin:hunter2 -H 'Authorization: Basic hunter2' a.invalid"},
        {"command": ["curl", "-u", "admin:a hunter2", "-H", "Authorization: token hunter2"]},
        {"http": "https://me:hunter2@a.invalid/?api_key=hunter2", "headers": {"A": "hunter2"}},
        {"http": "https://a.invalid/", "body": {"user": {"password": "hunter2"}}},
        {"http": "https://a.invalid/", "body": '{"client_secret": "hunter2"}'},
        {"call": "json:dumps", "kwargs": {"obj": 1, "access_token": "hunter2"}},
    ],
)
def test_seeds_and_passwords_are_not_shown(scheduler, site, connect, options):
    scheduler.add("x", daily="09:00..10:00", **options)
    client = connect(*site)
    for path in ("/api/jobs", "/api/jobs/x/explain", "/jobs/x", "/"):
        assert "hunter2" not in client.get(path).raise_for_status().text


def test_a_command_with_no_secret_in_it_is_shown_whole(scheduler):
    command = 'curl --token "$TOKEN" --password-file f http://a.invalid:80 | mail me@a.invalid'
    job = scheduler.add("x", every="1d", command=command)
    assert job.action == job.options["command"] == command


@pytest.mark.parametrize("token", ["", "  ", "ключ"])
def test_a_token_that_no_header_could_carry_is_refused(scheduler, token):
    with pytest.raises(ScheduleError, match="ASCII"):
        create_app(scheduler, token=token)


def test_stuck_requests_hold_up_neither_jobs_nor_health(scheduler, site, connect, monkeypatch):
    stuck, release = [], threading.Event()
    monkeypatch.setattr(scheduler, "absences", lambda: (stuck.append(1), release.wait(), [])[2])
    client = connect(*site)
    with ThreadPoolExecutor(50) as pool:
        try:
            answers = [pool.submit(client.get, "/api/absences") for _ in range(50)]
            eventually(lambda: len(stuck) == middleware.MAX_AT_ONCE)
            assert client.get("/healthz").status_code == 503
            scheduler.start()
            scheduler.trigger("backup")
            eventually(lambda: [r.outcome for r in scheduler.history()] == ["succeeded"])
            assert client.get("/healthz").status_code == 200
        finally:
            release.set()
    assert {answer.result().status_code for answer in answers} == {200}


def test_a_body_that_never_comes_is_given_up_on(site, monkeypatch):
    monkeypatch.setattr(guard_body, "TIMEOUT", 0.05)
    with socket.create_connection(("127.0.0.1", httpx.URL(site.url).port), 60) as connection:
        connection.sendall(
            b"POST /api/absences HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n"
            + f"Authorization: Bearer {site.token}\r\n\r\n{{".encode()
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 408")
