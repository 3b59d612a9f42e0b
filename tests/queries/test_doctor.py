import asyncio
import json
import sqlite3
from contextlib import closing
from dataclasses import FrozenInstanceError, asdict

import pytest

from tests.waiting import eventually
from whenabouts import Scheduler

JOB = '[jobs.a]\ndaily = "09:00..17:00"\nseed = "hush-hush"\n'


def statuses(reply):
    worst_last = sorted(json.loads(reply.out), key=lambda c: "odf".index(c["status"][0]))
    return {check["check"]: check["status"] for check in worst_last}


def problems(scheduler, name):
    checks = scheduler.doctor()
    return [(c.status, c.message) for c in checks if c.check == name and c.status != "ok"]


def test_a_missing_store_fails_and_is_not_created(cli, folder):
    (folder / "whenabouts.toml").write_text(JOB + 'command = "true"')
    reply = cli("doctor")
    assert reply.status == 1
    assert reply.out.startswith("Failed: there is no store at")
    assert [path.name for path in folder.iterdir()] == ["whenabouts.toml"]


def test_a_sound_store_lacks_only_a_process_and_nothing_is_run_or_revealed(cli, folder):
    (folder / "whenabouts.toml").write_text(JOB + 'command = "touch ran"')
    cli("apply")
    reply = cli("doctor", "--json")
    assert reply.status == 0
    assert {k: v for k, v in statuses(reply).items() if v != "ok"} == {"processes": "degraded"}
    assert "hush" not in reply.out
    assert b"hush".hex() not in reply.out
    assert not (folder / "ran").exists()


@pytest.mark.parametrize(
    ("action", "named"),
    [
        ('command = "no-such-program --now"', "no-such-program"),
        ('command = "no-such-program --now"\nshell = "/bin/bash"', "no-such-program"),
        ('command = ["./absent"]', "./absent"),
        ('command = "true"\ncwd = "gone"', "gone"),
        ('call = "no_such_module:run"', "no_such_module"),
        ('http = "http://localhost/${DOCTOR_UNSET}"', "DOCTOR_UNSET"),
    ],
)
def test_an_action_that_cannot_start_fails(cli, folder, action, named):
    (folder / "whenabouts.toml").write_text(JOB + action)
    assert cli("apply").status == 0
    reply = cli("doctor")
    assert reply.status == 1
    assert named in reply.out.splitlines()[0]


@pytest.mark.parametrize("line", ["cd /; ls", "A=1 env", "if true; then :; fi", "f() { :; }; f"])
def test_shell_syntax_is_not_taken_for_a_missing_program(fake, line):
    fake.add("job", command=line, every="1h")
    assert problems(fake, "actions") == []


def test_an_edited_file_is_degraded_and_a_broken_one_failed(cli, folder):
    path = folder / "whenabouts.toml"
    path.write_text(JOB + 'command = "true"')
    cli("apply")
    path.write_text(JOB + 'command = "false"')
    assert statuses(cli("doctor", "--json"))["file"] == "degraded"
    path.write_text("[jobs")
    assert statuses(cli("doctor", "--json"))["file"] == "failed"


def test_a_missing_ics_file_is_reported(cli, folder):
    ics = folder / "closed.ics"
    ics.write_text("BEGIN:VCALENDAR\nVERSION:2.0\nEND:VCALENDAR\n")
    calendar = 'calendar = "office"\ncommand = "true"\n[calendars.office]\nics = "closed.ics"'
    (folder / "whenabouts.toml").write_text(JOB + calendar)
    assert cli("apply").status == 0
    ics.rename(folder / "moved.ics")
    (folder / "whenabouts.toml").unlink()
    reply = cli("doctor", "--json", "--store", "whenabouts.db")
    assert statuses(reply)["calendars"] == "degraded"
    assert "closed.ics" in reply.out


@pytest.mark.parametrize(
    ("change", "status"),
    [("state = '{'", "failed"), ("schedule = '['", "failed"), ("min_format = 99", "degraded")],
)
def test_corrupt_and_newer_jobs_are_reported(cli, folder, change, status):
    (folder / "whenabouts.toml").write_text(JOB + 'command = "true"')
    cli("apply")
    with closing(sqlite3.connect(folder / "whenabouts.db")) as connection, connection:
        connection.execute(f"UPDATE whenabouts_jobs SET {change}")
    assert statuses(cli("doctor", "--json"))["jobs"] == status


def test_unserved_queues_and_failures_are_reported(fake):
    fake.add("stuck", command="true", every="1h", queue="gpu")
    fake.add("flaky", command="false", every="1h")
    fake.advance("2h30m")
    ((status, message),) = problems(fake, "processes")
    assert (status, "gpu" in message) == ("failed", True)
    assert problems(fake, "jobs") == [("degraded", 'job "flaky": its last 2 runs failed')]


def test_the_report_stays_short_when_many_jobs_are_broken(fake):
    fake.add_many(
        {"name": f"j{n}", "command": [f"no-{n}"], "daily": "9:00..17:00"} for n in range(300)
    )
    assert len(problems(fake, "actions")) == 6
    assert len(fake.doctor()) < 20


def test_a_module_beside_a_running_app_is_found(cli, folder, start):
    (folder / "beside.py").write_text(
        "from whenabouts import Scheduler\nscheduler = Scheduler('jobs.db')\ndef send(): pass\n"
    )
    with closing(Scheduler(folder / "jobs.db")) as scheduler:
        scheduler.add("job", every="1h", call="beside:send")
        assert statuses(cli("doctor", "--store", "jobs.db", "--json"))["actions"] == "failed"
        start("run", "--app", "beside:scheduler")
        eventually(lambda: scheduler.get("job").runnable)
        assert cli("doctor", "--store", "jobs.db").status == 0
        scheduler.add("typo", every="2h", call="beside:sned")
        assert statuses(cli("doctor", "--store", "jobs.db", "--json"))["actions"] == "failed"


def test_the_method_returns_what_the_command_prints(cli, folder):
    file = folder / "whenabouts.toml"
    file.write_text(JOB + 'command = "true"')
    cli("apply")
    file.write_text(JOB + 'command = "false"')
    printed = json.loads(cli("doctor", "--json").out)
    with closing(Scheduler(folder / "whenabouts.db")) as scheduler:
        checks = scheduler.doctor(file)
        assert asyncio.run(scheduler.aio.doctor(file)) == checks
    assert [asdict(check) for check in checks] == printed
    assert [check.status for check in checks if check.check == "file"] == ["degraded"]
    with pytest.raises(FrozenInstanceError):
        checks[0].status = "ok"


def test_the_method_reports_a_missing_store_and_does_not_raise(tmp_path):
    with closing(Scheduler(tmp_path / "gone.db", create=False)) as scheduler:
        scheduler.job("a", every="1h")(lambda: None)
        assert [status for status, _ in problems(scheduler, "store")] == ["failed"]
