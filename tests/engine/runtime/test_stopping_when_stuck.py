"""TERM ends a process whose store does not answer."""

import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.proxy import Proxy
from tests.waiting import eventually

# The store's own deadlines are put out of reach, so that only the stop can end a wait.
START = """
import pathlib, sys, threading
from datetime import UTC, datetime
from whenabouts import Scheduler
from whenabouts.engine.engine import Engine
from whenabouts.engine.runtime import running
from whenabouts.store.postgres import connection

def hang(*_):
    pathlib.Path("stuck").touch()
    threading.Event().wait()

connection.Connection._activity = hang
scheduler = Scheduler(sys.argv[1] + "?connect_timeout=600", shutdown_timeout="1s", lease="10m")
"""


@contextmanager
def process_of(program, url, folder):
    command = [sys.executable, "-c", START + program, url]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def terminate(process):
    process.terminate()
    said = process.communicate(timeout=60)[1]
    assert (process.returncode, "Traceback" in said) == (0, False)
    return said


def test_term_while_connecting(cluster, postgres_url, tmp_path):
    with Proxy(cluster.port) as proxy:
        proxy.go_silent()
        with process_of("scheduler.run()", proxy.url(postgres_url), tmp_path) as process:
            eventually(lambda: proxy.connections)
            terminate(process)


@pytest.mark.parametrize("stuck", ["Engine.tick", "running.prune", "running.record_skips"])
def test_term_while_a_thread_is_stuck(postgres_url, tmp_path, stuck):
    with process_of(f"{stuck} = hang; scheduler.run()", postgres_url, tmp_path) as process:
        eventually((tmp_path / "stuck").exists)
        terminate(process)


def test_term_ends_a_command_while_the_store_is_silent(cluster, postgres_url, tmp_path):
    program = """
scheduler.add("long", once=datetime.now(UTC), command="echo $$ > new; mv new pid; exec sleep 600")
scheduler.run()
"""
    with (
        Proxy(cluster.port) as proxy,
        process_of(program, proxy.url(postgres_url), tmp_path) as process,
    ):
        eventually((tmp_path / "pid").exists)
        proxy.go_silent()
        eventually((tmp_path / "stuck").exists)
        assert "without waiting any longer" in terminate(process)
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)
