"""A job that prints and hangs, watched from other processes."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime

from tests.waiting import eventually

# It hangs until its scheduler is gone, so that no test leaves it behind.
HANG = "echo started; while kill -0 $PPID; do sleep 0.1; done 2>/dev/null"


@contextmanager
def following(site, name, stdout):
    command = [sys.executable, "-m", "whenabouts", "logs", name, "--follow", "--store", site.url]
    with subprocess.Popen([*command, "--lang", "en"], stdout=stdout, cwd=site.folder) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_killed_schedulers_attempt_keeps_its_output_and_process(site):
    site.scheduler.add("a", once=datetime.now(UTC), command=HANG, on_crash="fail")
    process = site.start("--show-output", "--log-format", "json")
    [running] = eventually(lambda: [r for r in site.scheduler.history("a") if r.output])
    expected = ("started\n", os.uname().nodename, process.pid)
    assert (running.outcome, running.output, running.host, running.pid) == ("running", *expected)
    process.says("a | started")
    assert json.loads(process.log.splitlines()[-1])["event"] == "output.line"
    process.crash()
    site.expire_lease(process)
    site.start("--until-idle").ends_cleanly()
    [ended] = site.records("a")
    assert (ended.outcome, ended.output, ended.host, ended.pid) == ("interrupted", *expected)
    with site.store.read() as transaction:
        assert transaction.sql.value("SELECT count(*) FROM whenabouts_live_output") == 0


def test_following_ends_when_its_reader_has_gone(sqlite_site):
    sqlite_site.scheduler.add("a", every="1s", command="echo tick")
    sqlite_site.start()
    with following(sqlite_site, "a", subprocess.PIPE) as follower:
        assert b"tick\n" in follower.stdout
        follower.stdout.close()
        assert follower.wait(60) == 0
