"""The manual's recipe, run by a real nginx."""

import os
import re
import shutil
import socket
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.waiting import eventually
from whenabouts import Scheduler

MANUAL = Path(__file__).parents[2] / "docs" / "dashboard.md"
CONFIG = """
daemon off; master_process off; pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
    uwsgi_temp_path tmp; scgi_temp_path tmp;
    server { listen 127.0.0.1:%d; %s }
}
"""


@pytest.fixture
def scheduler(tmp_path):
    with closing(Scheduler(tmp_path / "jobs.db")) as opened:
        opened.add("tidy", every="1h", command="true")
        yield opened


@pytest.fixture
def nginx(tmp_path):
    """Starts nginx with a `location` block, and returns its address."""
    if not (program := shutil.which("nginx")):
        missing = "nginx is not on PATH. Run: apt-get install nginx, and add /usr/sbin to PATH"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(missing)
    started = []

    def start(location):
        with socket.create_server(("127.0.0.1", 0)) as unused:
            port = unused.getsockname()[1]
        (tmp_path / "nginx.conf").write_text(CONFIG % (port, location))
        command = [program, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
        started.append(subprocess.Popen(command))
        eventually((tmp_path / "nginx.pid").exists)  # Written once the port is bound.
        return f"http://127.0.0.1:{port}"

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.mark.parametrize("prefix", ["/scheduler", "/jobs", "/ops/cron", ""])
def test_the_recipe_gives_working_links_and_forms(nginx, scheduler, serve, connect, prefix):
    site = serve(scheduler)
    recipe = re.search(r"(?s)```nginx\n(.*?)```", MANUAL.read_text())[1]
    if not prefix:
        recipe = re.sub(r".*X-Forwarded-Prefix.*", "", recipe)
    origin = nginx(recipe.replace("http://127.0.0.1:8765", site.url).replace("/scheduler", prefix))
    client = connect(origin)

    def post(path, sender=origin, **form):
        # Over plain HTTP, a browser sends Origin and no Sec-Fetch-Site.
        return client.post(prefix + path, data=form, headers={"Origin": sender})

    assert f'action="{prefix}/sign-in"' in client.get(f"{prefix}/").text
    assert post("/sign-in", token=site.token).headers["location"] == f"{prefix}/"
    links = set(re.findall(r'(?:href|src)="(/[^"#]*)', client.get(f"{prefix}/").text))
    assert f"{prefix}/jobs/tidy" in links
    assert {client.get(link).status_code for link in links} == {200}
    assert client.get(f"{prefix}/timeline/").headers["location"] == f"{origin}{prefix}/timeline"
    assert post("/jobs/tidy", "http://127.0.0.1:1", action="pause").status_code == 403
    assert post("/jobs/tidy", action="pause").status_code == 303
    assert scheduler.get("tidy").status == "paused"


@pytest.mark.parametrize("prefix", ["//elsewhere", "/a;b", "/..", "scheduler"])
def test_a_prefix_that_is_not_a_plain_path_is_ignored(scheduler, serve, connect, prefix):
    site = serve(scheduler)
    answer = connect(site.url).get(f"/?token={site.token}", headers={"X-Forwarded-Prefix": prefix})
    assert answer.headers["location"] == "/"
