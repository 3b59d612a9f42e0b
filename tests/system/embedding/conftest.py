import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from tests.waiting import eventually

EXAMPLES = Path(__file__).parents[3] / "examples"


class Server:
    """A real server on a copy of an example. It picks its port, and names it in its log."""

    def __init__(self, folder, store_url, arguments):
        self.folder = folder
        self.client = httpx.Client(trust_env=False, timeout=60, headers={"Connection": "close"})
        with open(folder / "server.log", "w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", *arguments],
                cwd=folder,
                env={**os.environ, "WHENABOUTS_STORE": str(store_url)},
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def log(self):
        return (self.folder / "server.log").read_text()

    def await_log(self, pattern, times=1):
        def found():
            assert self.process.poll() is None, self.log
            matches = re.findall(pattern, self.log)
            return len(matches) >= times and matches

        return eventually(found)

    def whole_lines(self, name):
        path = self.folder / name
        return path.read_text().split("\n")[:-1] if path.exists() else []

    def stop(self):
        self.process.terminate()
        self.process.wait(60)
        assert "Traceback" not in self.log, self.log

    def kill(self):
        self.client.close()
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


@pytest.fixture
def serve(tmp_path):
    servers = []

    def start(example, store_url, *arguments):
        leftovers = shutil.ignore_patterns("*.db*", "*.log", "__pycache__")
        folder = shutil.copytree(EXAMPLES / example, tmp_path / example, ignore=leftovers)
        servers.append(server := Server(folder, store_url, arguments))
        server.client.base_url = server.await_log(r"(http://127\.0\.0\.1:[1-9]\d*) ")[0]
        return server

    yield start
    for server in servers:
        server.kill()
