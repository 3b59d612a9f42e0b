"""The dashboard under real WSGI and ASGI servers."""

import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest

from tests.web.conftest import browser  # noqa: F401

SERVERS = {
    "wsgi": "gunicorn --bind fd://{} --threads 8 --preload django.core.wsgi:get_wsgi_application()",
    "asgi": "uvicorn --fd {} --factory django.core.asgi:get_asgi_application",
}


@contextmanager
def serving(project, kind):
    project.configure("""
        DATABASES["default"]["ATOMIC_REQUESTS"] = True
        PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
        MIDDLEWARE += ["django.contrib.auth.middleware.LoginRequiredMiddleware"]
    """)
    project.script("""
        from django.core.management import call_command

        call_command("migrate")
        User.objects.create_user("staff", password="secret", is_staff=True)
        User.objects.create_user("customer", password="secret")
        add("отчёт/a b")
    """)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        number = listener.fileno()
        server = project.start("-m", *SERVERS[kind].format(number).split(), pass_fds=[number])
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    try:
        yield address
    finally:
        server.terminate()
        server.wait(60)


def sign_in(client, name):
    client.get("/login/")
    token = client.cookies["csrftoken"]
    form = {"username": name, "password": "secret", "csrfmiddlewaretoken": token}
    assert client.post("/login/", data=form).status_code == 302


@pytest.mark.parametrize("kind", SERVERS)
def test_staff_get_in_and_writes_need_the_csrf_token(project, kind):
    with serving(project, kind) as address, httpx.Client(base_url=address, timeout=60) as client:
        assert client.get("/scheduler/").headers["location"] == "/admin/login/?next=/scheduler/"
        assert client.get("/scheduler/api/jobs").status_code == 401
        sign_in(client, "customer")
        assert client.get("/scheduler/").status_code == 403
        sign_in(client, "staff")

        paths = ["", "timeline", "absences", "playground", "metrics", "static/app.js", "api/jobs"]
        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(lambda path: client.get(f"/scheduler/{path}"), paths * 3))
        assert {answer.status_code for answer in answers} == {200}
        assert client.get("/scheduler/nothing").status_code == 404

        for path in ("jobs/send_digest", "absences"):
            page = client.get(f"/scheduler/{path}").text
            forms = re.findall(r'(?s)<form[^>]* method="post".*?</form>', page)
            assert {"csrfmiddlewaretoken" in form for form in forms} == {True}

        job, token = "/scheduler/api/jobs/send_digest", {"X-CSRFToken": client.cookies["csrftoken"]}
        assert client.post(f"{job}/pause").status_code == 403
        assert client.get(job).json()["status"] == "active"
        assert client.post(f"{job}/pause", headers=token).status_code == 200
        assert client.get(job).json()["status"] == "paused"
        assert client.post("/scheduler/", headers=token, files={"a": b"b"}).status_code == 415


def test_staff_sign_in_and_pause_a_job_in_a_browser(on_postgres, browser):  # noqa: F811
    with serving(on_postgres, "wsgi") as address, browser.new_page() as page:
        page.goto(f"{address}/scheduler/")
        page.fill("[name=username]", "staff")
        page.fill("[name=password]", "secret")
        page.click("[type=submit]")
        page.get_by_role("link", name="отчёт/a b").first.click()
        page.click("#do-pause button")
        page.wait_for_selector(".notice.ok")
    assert on_postgres.ask("show", "отчёт/a b")["status"] == "paused"
