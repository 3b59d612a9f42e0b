"""A job that prints and hangs, watched from other processes."""

import json
import os
import subprocess
from datetime import UTC, datetime

from tests.system.processes.site import PRINT_AND_HANG
from tests.waiting import eventually


def test_a_killed_schedulers_attempt_keeps_its_output_and_process(site):
    site.scheduler.add("a", once=datetime.now(UTC), command=PRINT_AND_HANG, on_crash="fail")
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
    follower = sqlite_site.follow("a", subprocess.PIPE)
    assert "tick\n" in follower.stdout
    follower.stdout.close()
    follower.ends_cleanly()
