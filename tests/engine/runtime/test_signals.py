"""Signals to a program that embeds a scheduler, and to the children that it forks."""

import signal
import subprocess
import sys
from contextlib import closing

import pytest

from whenabouts import Scheduler

START = """
import multiprocessing, signal, threading, time
from datetime import UTC, datetime
from whenabouts import Scheduler

scheduler = Scheduler("jobs.db", timezone="UTC")
"""

TERMINATED = """
started = threading.Event()

def job():
    started.set()
    while not scheduler._running.coordinator.is_stopping:
        time.sleep(0.01)

scheduler.add("job", once=datetime.now(UTC), call=job)
with scheduler:
    started.wait()
    signal.raise_signal(signal.SIGTERM)
    threading.Event().wait()
"""

FORKING = """
def fork():
    for _ in range(20):
        child = multiprocessing.get_context("fork").Process(target=time.sleep, args=[20])
        child.start()
        child.terminate()
        child.join()
        print(child.exitcode, flush=True)

scheduler.add("job", once=datetime.now(UTC), call=fork)
"""

INSIDE_WITH = """
with scheduler:
    while scheduler.get("job").status == "active":
        time.sleep(0.01)
"""

# Hooks run newest first, so this one holds a fork up after the scheduler's own has run.
HANDLER_ARRIVES_DURING_A_FORK = """
import os

def wait_for_the_handler():
    while signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        forking.set()
        time.sleep(0.01)

def start_slowly(start=scheduler.start):
    start()
    forking.wait()

def check_that_term_is_held():
    if signal.SIGTERM not in signal.pthread_sigmask(signal.SIG_BLOCK, []):
        print("TERM could have been lost", flush=True)
        os._exit(1)

forking = threading.Event()
os.register_at_fork(before=wait_for_the_handler, after_in_child=check_that_term_is_held)
scheduler.start = start_slowly
"""


def run(program, folder):
    command = [sys.executable, "-c", START + program]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)


def test_term_inside_with_ends_the_process_once_its_runs_have_ended(tmp_path):
    assert run(TERMINATED, tmp_path).returncode == -signal.SIGTERM
    with closing(Scheduler(tmp_path / "jobs.db")) as scheduler:
        assert [record.outcome for record in scheduler.history()] == ["succeeded"]


@pytest.mark.parametrize(
    "how",
    ["scheduler.run(until_idle=True)", INSIDE_WITH, HANDLER_ARRIVES_DURING_A_FORK + INSIDE_WITH],
    ids=["run", "with", "while with begins"],
)
def test_a_child_that_a_job_forks_can_be_terminated_at_once(tmp_path, how):
    assert run(FORKING + how, tmp_path).stdout.split() == [str(-signal.SIGTERM)] * 20


def test_leaving_with_gives_term_back(tmp_path):
    before = signal.getsignal(signal.SIGTERM)
    with Scheduler(tmp_path / "jobs.db"):
        pass
    assert signal.getsignal(signal.SIGTERM) == before
