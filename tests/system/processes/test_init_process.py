import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from os import kill
from pathlib import Path

import pytest

from tests.actions.support import TIMEOUT, eventually

AS_PID_1 = ["unshare", "--map-root-user", "--pid", "--kill-child", "--mount-proc"]
COMMAND = "sleep 0.1 & readlink /proc/self >> runs"
PROGRAM = f"""
import subprocess, time
from whenabouts import Scheduler
with Scheduler("jobs.db") as scheduler:
    own = subprocess.Popen("exit 7", shell=True, start_new_session=True)
    scheduler.add("job", every="1s", max_runs=3, command={COMMAND!r})
    input()
    raise SystemExit(own.wait())
"""


@contextmanager
def container(folder, *arguments):
    if not shutil.which("unshare") or subprocess.run([*AS_PID_1, "true"]).returncode:
        pytest.skip("needs PID namespaces")
    command = [*AS_PID_1, sys.executable, *arguments]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE) as process:
        try:
            runs = folder / "runs"
            eventually(lambda: runs.exists() and len(runs.read_text().split()) == 3)
            yield process, children(process.pid)[0]
        finally:
            process.kill()


def children(pid):
    found = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True)
    return [int(child) for child in found.stdout.split()]


def test_run_reaps_orphans_and_stops_on_term(tmp_path):
    job = f'[jobs.job]\nevery = "1s"\nmax_runs = 3\ncommand = "setsid {COMMAND}"\n'
    Path(tmp_path, "whenabouts.toml").write_text(job)
    with container(tmp_path, "-m", "whenabouts", "run", "--store", "jobs.db") as (process, init):
        eventually(lambda: len(children(init)) == 1)  # The scheduler.
        kill(init, signal.SIGTERM)
        assert process.wait(TIMEOUT) == 0


def test_a_program_reaps_what_commands_leave_and_keeps_its_own_childs_status(tmp_path):
    with container(tmp_path, "-c", PROGRAM) as (process, init):
        eventually(lambda: len(children(init)) == 1)  # Its own child.
        process.communicate(b"\n", TIMEOUT)
        assert process.returncode == 7
