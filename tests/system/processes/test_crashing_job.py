import subprocess
import sys

from whenabouts import Scheduler

PROGRAM = """
import os, sys, time
from datetime import UTC, datetime, timedelta
from whenabouts import Scheduler

def crash():
    time.sleep(0.05)
    os._exit(9)

def healthy():
    time.sleep(0.3)

scheduler = Scheduler(sys.argv[1], lease="2s")
if not scheduler.jobs():
    soon = datetime.now(UTC) + timedelta(seconds=1.5)
    for name in "abcdef":
        scheduler.add(name, once=soon, grace="1h", call=crash if name == "c" else healthy)
    time.sleep(1.5)
scheduler.run(until_idle=True)
"""


def test_a_job_that_kills_its_process_fails_alone(tmp_path):
    store = tmp_path / "jobs.db"
    command = [sys.executable, "-c", PROGRAM, store]
    statuses = [subprocess.run(command, timeout=120).returncode for _ in range(5)]
    assert statuses == [9, 9, 9, 9, 0]
    scheduler = Scheduler(store)
    last = {name: scheduler.history(name)[0].outcome for name in "abcdef"}
    scheduler.close()
    assert last == dict.fromkeys("abdef", "succeeded") | {"c": "interrupted"}
