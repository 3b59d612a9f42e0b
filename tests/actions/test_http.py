import base64
import logging
import shutil
import socket
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.actions.support import TIMEOUT, attempt, eventually
from whenabouts.rules.output import FIRST_BYTES, LAST_BYTES, OUTPUT_LIMIT

SECRET = "s3cr3t/t0k+n ю"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(self)
        what = self.path.split("/")[-1].partition("?")[0]
        with suppress(OSError):
            if what == "drip":
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
                while True:
                    self.wfile.write(b".")
                    time.sleep(0.01)
            elif what == "silent":
                self.rfile.read()
                self.server.hung_up.set()
            elif what == "garbled":
                self.wfile.write(f"{self.path}\r\n".encode())
            elif what == "short":
                self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 9\r\n\r\nhalf")
            elif what == "hints":
                self.wfile.write(b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n")
                self.answer(200, b"done")
            elif what == "unpackable":
                self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Encoding: gzip\r\n\r\nplain")
            elif what == "huge":
                self.answer(200, b"x" * 20_000_000 + b"end")
            elif what != "drop":
                echo = f"{self.path} {self.headers.items()}".encode("latin-1")
                self.answer(int(what or 200), self.body or echo)

    do_GET = do_POST

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Location", self.path)
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_): ...


@contextmanager
def serving(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.seen, server.hung_up = [], threading.Event()
        server.address = f"127.0.0.1:{server.server_port}"
        server.url = f"{'https' if tls else 'http'}://{server.address}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def server():
    with serving() as server:
        yield server


@pytest.fixture
def send(runner):
    return lambda url, **options: runner.perform({"http": url, **options}, attempt())


def test_a_request_is_a_post_with_the_runs_key(send, server):
    outcome, message, output, _ = send(server.url + "/201", body='{"имя": 1}')
    assert (outcome, str(message), output) == ("succeeded", "HTTP 201 Created", '{"имя": 1}')
    [seen] = server.seen
    assert (seen.command, seen.headers["Idempotency-Key"]) == ("POST", "key-1")
    assert seen.headers["Content-Type"] == "application/json"


def test_the_jobs_own_method_and_headers_win(send, server):
    send(server.url, method="GET", body="{}", headers={"content-type": "text/x"})
    send(server.url, body="not json")
    first, second = server.seen
    assert (first.command, first.headers.get_all("Content-Type")) == ("GET", ["text/x"])
    assert "Content-Type" not in second.headers


@pytest.mark.parametrize("path", ["302", "307", "404", "429", "503", "drop", "short"])
def test_anything_but_a_whole_2xx_fails_after_one_request(send, server, path):
    outcome, message, _, _ = send(f"{server.url}/{path}", method="GET")
    assert outcome == "failed" and path in str(message)
    assert len(server.seen) == 1


def test_a_refused_connection_is_said_plainly(send):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        message = send(f"http://127.0.0.1:{unused.getsockname()[1]}").message
    assert str(message).endswith("Connection refused")


@pytest.mark.parametrize("path", ["drip", "silent"])
def test_the_default_timeout_limits_the_whole_request(send, runner, server, path):
    runner.HTTP_TIMEOUT = 0.2
    assert send(f"{server.url}/{path}").outcome == "timed_out"


def cancel_a_silent_request(runner, worker, server):
    runner.HTTP_TIMEOUT = 0
    current = attempt()
    running = worker.submit(runner.perform, {"http": server.url + "/silent"}, current, True)
    eventually(lambda: server.seen)
    current.cancel()
    assert running.result(TIMEOUT).message.key == "action.cancelled"
    assert server.hung_up.wait(TIMEOUT)


def test_a_jobs_own_timeout_replaces_the_default_and_hangs_up(runner, worker, server):
    cancel_a_silent_request(runner, worker, server)


@pytest.mark.parametrize("through_proxy", [False, True])
def test_cancelling_disconnects_during_a_handshake(runner, worker, monkeypatch, through_proxy):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(TIMEOUT)
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        if through_proxy:
            monkeypatch.setenv("HTTPS_PROXY", address)
        current = attempt()
        running = worker.submit(runner.perform, {"http": f"https://{address}"}, current, True)
        with listener.accept()[0] as peer:
            peer.settimeout(TIMEOUT)
            assert peer.recv(65536)
            current.cancel()
            assert running.result(TIMEOUT).message.key == "action.cancelled"
            eventually(lambda: peer.recv(65536) == b"")


def test_nothing_is_sent_when_a_slow_lookup_ends_after_the_limit(send, runner, server, monkeypatch):
    answer, lookup = threading.Event(), socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda *a: answer.wait(TIMEOUT) and lookup(*a))
    runner.HTTP_TIMEOUT = 0.05
    assert send(server.url).outcome == "timed_out"
    answer.set()
    eventually(lambda: "whenabouts-http" not in [thread.name for thread in threading.enumerate()])
    assert server.seen == []


def test_both_ends_of_a_huge_answer_are_kept(send, server):
    first, _, last = send(server.url + "/huge").output.split("\n")
    assert (first, last) == ("x" * FIRST_BYTES, "x" * (LAST_BYTES - 3) + "end")


@pytest.mark.parametrize("path", ["200", "302", "garbled", "drop"])
def test_secrets_are_sent_but_never_shown(send, server, monkeypatch, caplog, path):
    monkeypatch.setenv("TOKEN", SECRET)
    caplog.set_level(logging.DEBUG)
    url = f"http://me:${{TOKEN}}@{server.address}/${{TOKEN}}/{path}"
    result = send(url, headers={"X-Token": "${TOKEN}"})
    [seen] = server.seen
    basic = base64.b64encode(f"me:{SECRET}".encode()).decode()
    assert seen.headers["Authorization"] == f"Basic {basic}"
    assert seen.headers["X-Token"].encode("latin-1").decode() == SECRET
    for piece in ("s3cr3t", "t0k", basic[:12]):
        assert piece not in repr(result) + caplog.text


def test_a_secret_at_the_edge_of_the_kept_output_is_not_half_shown(send, server, monkeypatch):
    monkeypatch.setenv("TOKEN", SECRET)
    first, last = "." * (FIRST_BYTES - 9), "." * (LAST_BYTES - 9)
    body = first + SECRET + "-" * OUTPUT_LIMIT + SECRET + last
    lines = send(server.url, headers={"X-Token": "${TOKEN}"}, body=body).output.split("\n")
    assert lines[::2] == [first + "***------", "------***" + last]


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ({"headers": {"X-Token": "${TOKEN}"}}, "action.bad_header"),
        ({"headers": {"X Token": "1"}}, "action.bad_header"),
        ({"headers": {"X-Token": "${NEVER_SET_ANYWHERE}"}}, "action.unset_variable"),
        ({"http": "${TOKEN}"}, "action.bad_url"),
    ],
)
def test_a_request_that_cannot_be_made_says_why(send, server, monkeypatch, options, key):
    monkeypatch.setenv("TOKEN", "s3cr3t\r\nX-Other: 1")
    result = send(server.url, **options)
    assert (result.outcome, result.message.key, server.seen) == ("failed", key, [])
    assert "s3cr3t" not in repr(result)


def test_the_environments_proxy_is_used_unless_the_host_is_exempt(send, server, monkeypatch):
    with serving() as proxy:
        monkeypatch.setenv("HTTP_PROXY", f"me:pw@{proxy.address}")
        send(server.url + "/200")
        for exempt in ("127.0.0.1", "localhost, 127.0.0.0/8", "*"):
            monkeypatch.setenv("NO_PROXY", exempt)
            send(server.url)
    [seen] = proxy.seen
    assert (seen.path, seen.headers["Proxy-Authorization"]) == (
        server.url + "/200",
        "Basic bWU6cHc=",
    )
    assert len(server.seen) == 3


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_https_is_verified_and_can_be_cancelled(send, runner, worker, tmp_path, monkeypatch):
    make = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem"
        " -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    with serving(tls) as server:
        assert "certificate verify failed" in str(send(server.url).message)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
        assert send(server.url).outcome == "succeeded"
        server.seen.clear()
        cancel_a_silent_request(runner, worker, server)


@pytest.mark.parametrize("path", ["hints", "unpackable"])
def test_the_final_status_decides(runner, server, path):
    assert runner.perform({"http": f"{server.url}/{path}"}, attempt()).outcome == "succeeded"
