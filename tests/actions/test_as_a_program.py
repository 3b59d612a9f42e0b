"""Jobs that exit, print and start children as ordinary programs do."""

import os
import select
import subprocess
import sys
from contextlib import closing

import pytest

from tests.engine.support import fake
from whenabouts import Scheduler
from whenabouts.actions.command.groups import members


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("code", "outcome"), [(0, "succeeded"), (None, "succeeded"), ("0", "failed")]
)
def test_an_exit_status_of_zero_is_success(code, outcome, is_async):
    async def coroutine():
        sys.exit(code)

    with fake() as s:
        s.add("job", every="1h", call=coroutine if is_async else lambda: sys.exit(code))
        assert s.advance("61m")[0].outcome == outcome


def test_a_module_that_exits_on_import_has_not_run_the_job(tmp_path, monkeypatch):
    (tmp_path / "exits_early.py").write_text("raise SystemExit(0)")
    monkeypatch.syspath_prepend(tmp_path)
    with fake() as s:
        s.add("job", every="1h", call="exits_early:main")
        assert "succeeded" not in [record.outcome for record in s.advance("61m")]


def test_a_timeout_ends_other_groups_in_the_session(tmp_path):
    child = f"{sys.executable} -S -c 'import os, time; os.setpgid(0, 0); time.sleep(20)'"
    with closing(Scheduler(tmp_path / "jobs.db", timezone="UTC")) as s:
        s.add("job", every="1d", timeout="1s", command=f"{child} & echo $$ $!; wait")
        s.trigger("job")
        s.run(until_idle=True)
        (record,) = s.history("job")
    session, pid = map(int, record.output.split()[:2])
    state = subprocess.run(["cat", f"/proc/{pid}/stat"], capture_output=True, check=False).stdout
    assert (record.outcome, members(session)) == ("timed_out", [])
    assert not state or b") Z" in state


def test_a_print_reaches_a_pipe_while_the_job_runs(tmp_path):
    program = """
import os, whenabouts
s = whenabouts.Scheduler("jobs.db", timezone="UTC")
s.add("job", every="1d", call=lambda: (print("first"), os.read(0, 1)))
s.trigger("job")
s.run(until_idle=True)
"""
    env, pipe = {**os.environ, "PYTHONUNBUFFERED": ""}, subprocess.PIPE
    command = [sys.executable, "-c", program]
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdin=pipe, stdout=pipe) as process:
        is_ready = select.select([process.stdout], [], [], 30)[0]
        output, _ = process.communicate(b".")
    assert (bool(is_ready), output) == (True, b"first\n")
