import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from whenabouts.cli import main
from whenabouts.secrets import expand, secrets_in
from whenabouts.testing import FakeScheduler
from whenabouts.variables import read_env_file, using_variables


def next_record(scheduler):
    scheduler.advance("1h")
    return scheduler.history(limit=1)[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_command_gets_its_file_afresh_beneath_env(tmp_path, monkeypatch, encoding):
    monkeypatch.setenv("TEA", "outer")
    path = tmp_path / "job.env"
    with FakeScheduler(now="2027-01-04T00:00:00Z") as scheduler:
        job = scheduler.add(
            "a", every="1h", command="echo $TEA $CUP", env={"CUP": "own"}, env_file=path
        )
        assert "job.env" in job.warnings[0]
        record = next_record(scheduler)
        assert (record.outcome, "job.env" in record.message) == ("failed", True)
        for tea in ("green", "white"):
            path.write_text(f"export TEA='{tea}'\r\nCUP=file\r\n", encoding)
            assert next_record(scheduler).output == f"{tea} own\n"
        path.write_text("TEA=a\n\nCUP='hunter2\n")
        record = next_record(scheduler)
        assert "line 3" in record.message
        assert "hunter2" not in record.message
    assert (os.environ["TEA"], os.getenv("CUP")) == ("outer", None)


def test_a_value_from_the_file_is_expanded_and_masked(tmp_path):
    (tmp_path / "e").write_text("DOOR=open-sesame")
    with using_variables(read_env_file(str(tmp_path / "e"))):
        assert (expand("${DOOR}"), secrets_in(["${DOOR}"])) == ("open-sesame", {"open-sesame"})


def test_commands_read_the_shared_file_beneath_the_environment(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("WHENABOUTS_STORE", raising=False)
    monkeypatch.setenv("LAST", "real")
    (tmp_path / "whenabouts.env").write_text("FIRST=file\nLAST=file")
    (tmp_path / "whenabouts.toml").write_text(
        'store = "${FIRST}-${LAST}.db"\n[jobs.a]\nevery = "1h"\ncommand = "x"\ndescription = "Tea"'
    )
    assert main(["apply"]) == 0
    assert (tmp_path / "file-real.db").exists()
    capsys.readouterr()
    assert main(["show", "a", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["description"] == "Tea"
    assert "FIRST" not in os.environ


def test_a_request_and_an_alert_take_their_variables_from_the_file(tmp_path):
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            received.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f"you sent {self.headers['X-Door']}".encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        (tmp_path / "e").write_text(f"DOOR=open-sesame\nHOOK=json://{host}/alert")
        with FakeScheduler(now="2027-01-04T00:00:00Z") as scheduler:
            job = scheduler.add(
                "a",
                every="1h",
                http=f"http://{host}/job",
                headers={"X-Door": "${DOOR}"},
                notify="${HOOK}",
                notify_on="success",
                env_file=tmp_path / "e",
            )
            assert (job.warnings, next_record(scheduler).output) == ((), "you sent ***")
        server.shutdown()
    assert received == ["/job", "/alert"]
