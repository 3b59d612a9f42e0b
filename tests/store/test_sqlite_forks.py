"""A SQLite store keeps forks out of its transactions by itself, with no scheduler around it."""

import subprocess
import sys
from pathlib import Path

import pytest

HOST = """
import os, signal, sys, threading
from tests.store.support import add, job, open_store, stored_names

store, writing, forking = open_store(sys.argv[1]), threading.Event(), threading.Event()
os.register_at_fork(before=forking.set)

def write():
    with store.write() as transaction:
        writing.set()
        forking.wait()
        transaction.jobs.insert([job(f"parent {number}") for number in range(2000)])

threading.Thread(target=write).start()
writing.wait()
if child := os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
signal.alarm(30)
add(store, job("child"))
print(len(stored_names(store)))
"""


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_fork_waits_for_another_threads_transaction(tmp_path, in_memory):
    command = [sys.executable, "-c", HOST, ":memory:" if in_memory else tmp_path / "jobs.db"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "2001\n"), done.stderr
