import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest


@pytest.fixture
def inbox(tmp_path):
    """A file in which every kind of receiver puts its wake-ups, one to a line."""
    path = tmp_path / "inbox"
    path.touch()
    return path


@pytest.fixture
def inbox_url(inbox):
    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            with inbox.open("ab") as file:
                file.write(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(204 if self.headers["Content-Type"] == "application/json" else 415)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/wake"
        server.shutdown()


def received(inbox):
    return [json.loads(line) for line in inbox.read_text().split("\n")[:-1]]
