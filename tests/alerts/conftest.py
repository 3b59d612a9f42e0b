import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.cli.conftest import cli, folder, start  # noqa: F401


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        got = self.server.moved if self.path == "/moved" else self.server.got
        got.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.may_answer.wait()
        self.send_response(200 if self.path == "/moved" else self.server.status)
        self.send_header("Location", "/moved")
        self.end_headers()

    def do_GET(self):
        self.server.pings.append(self.path.removeprefix("/hunter2"))
        self.send_response(200 if self.path == "/moved" else self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.got, self.status, self.may_answer = [], 200, threading.Event()
        self.moved, self.pings = [], []
        self.ping_url = f"http://127.0.0.1:{self.server_port}/hunter2"
        self.may_answer.set()
        self.url = f"json://127.0.0.1:{self.server_port}/hunter2"

    @property
    def titles(self):
        return [message["title"] for message in self.got]


def serve():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.may_answer.set()
        server.shutdown()


@pytest.fixture
def receiver():
    yield from serve()


@pytest.fixture
def stuck():
    for server in serve():
        server.may_answer.clear()
        server.url += "?rto=600"
        yield server
