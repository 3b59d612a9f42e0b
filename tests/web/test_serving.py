import json
import logging
import re
import socket
import subprocess
import sys
import threading

import pytest
import uvicorn
from fastapi import FastAPI
from starlette.applications import Starlette

from tests.waiting import eventually
from whenabouts import Scheduler
from whenabouts.cli import main
from whenabouts.web import create_app


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "whenabouts.toml").write_text('[jobs.beat]\nevery = "1s"\ncommand = "true"\n')


@pytest.fixture
def start(tmp_path):
    started = []

    def launch(*arguments):
        log = tmp_path / "log.txt"
        with log.open("w") as stream:
            program = [sys.executable, "-m", "whenabouts", *arguments]
            started.append(subprocess.Popen(program, stdout=stream, stderr=stream))
        link = r"(http://127\.0\.0\.1:\d+)/(?:\?token=([\w-]+))?"
        return started[-1], log, *eventually(lambda: re.search(link, log.read_text())).groups()

    yield launch
    for process in started:
        process.kill()
        process.wait()


def test_run_prints_a_link_that_works_and_stops_on_term(start, connect):
    process, log, url, token = start("run", "--web", "0", "--log-format", "json")
    client = connect(url)
    client.get(f"/?token={token}")
    eventually(lambda: client.get("/api/history").json())
    assert client.get("/healthz").status_code == 200
    process.terminate()
    assert process.wait(60) == 0
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    assert sum(token in str(line) for line in lines) == 1


def test_web_runs_no_job_and_keeps_a_given_token_to_itself(start, connect, monkeypatch):
    monkeypatch.setenv("WHENABOUTS_TOKEN", "my-own-token")
    assert main(["apply"]) == 0
    process, log, url, _ = start("web", "0")
    assert connect(url).get("/?token=my-own-token").status_code == 303
    assert connect(url, "my-own-token").get("/api/jobs/beat").json()["runnable"] is False
    assert connect(url).get("/healthz").status_code == 503
    process.terminate()
    assert process.wait(60) == 0
    assert "my-own-token" not in log.read_text()


def test_a_taken_port_is_an_error_before_any_job_is_stored(tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert main(["run", "--web", str(port)]) == 1
    assert f"Port {port} on 127.0.0.1 is already in use" in capsys.readouterr().err
    assert not (tmp_path / "whenabouts.db").exists()


@pytest.mark.parametrize("module", ["uvicorn", "starlette"])
def test_a_missing_extra_says_how_to_install_it(module, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, module, None)
    assert main(["run", "--web", "0"]) == 1
    assert "pip install '.[web]'" in capsys.readouterr().err


@pytest.mark.parametrize("address", ["", "localhost", "70000", "::1:80", "http://localhost:80"])
def test_a_bad_address_is_refused_with_examples(address, capsys):
    assert main(["run", "--web", address]) == 2
    assert "[::1]:8765" in capsys.readouterr().err


def test_web_creates_no_store(tmp_path, capsys):
    assert main(["web", "0"]) == 1
    assert str(tmp_path / "whenabouts.db") in capsys.readouterr().err


@pytest.mark.parametrize("framework", [Starlette, FastAPI])
def test_the_app_works_under_a_prefix_and_out_of_the_access_log(framework, connect, caplog):
    caplog.set_level(logging.INFO, "uvicorn.access")
    scheduler, host = Scheduler(":memory:"), framework()
    scheduler.add("x/pause", every="1h", command="true")
    host.mount("/ops/jobs", create_app(scheduler))
    ending, token = re.search(r"(\S*token=(\S+))", caplog.text).groups()
    server = uvicorn.Server(uvicorn.Config(host, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            client = connect(f"http://127.0.0.1:{listener.getsockname()[1]}/ops/jobs")
            assert 'action="/ops/jobs/sign-in"' in client.get("/").text
            link = str(client.base_url).removesuffix("/") + ending
            assert client.get(link).headers["location"] == "/ops/jobs/"
            assert client.post("/api/jobs/x%2Fpause/pause").json()["status"] == "paused"
            assert 'whenabouts_jobs{status="paused"} 1.0' in client.get("/metrics").text
            assert "/ops/jobs/static/app.css" in client.get("/").raise_for_status().text
            assert client.get("/static/app.js").status_code == 200
            assert client.get("/healthz").status_code == 503
        finally:
            server.should_exit = True
            thread.join()
    lines = [record.getMessage() for record in caplog.records if record.name == "uvicorn.access"]
    assert lines and not any(token in line for line in lines)
