import json
import logging
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.cli.conftest import spawn
from tests.waiting import eventually
from whenabouts.testing import FakeScheduler


def fail():
    raise RuntimeError("disk <b>full</b>")


@pytest.fixture
def fake():
    with closing(FakeScheduler(now="2027-01-04T08:00:00Z", timezone="Europe/Berlin")) as scheduler:
        yield scheduler


def test_only_the_last_attempt_is_reported_with_its_job_slot_cause_and_output(fake, receiver):
    fake.add("backup", cron="30 9 * * *", attempts=3, call=fail, notify=receiver.url)
    fake.advance("2h")
    (message,) = receiver.got
    assert (message["title"], message["type"]) == ("backup failed", "failure")
    for part in ("2027-01-04 09:30", "Attempt: 3", "Why: ", "disk <b>full</b>", "Traceback"):
        assert part in message["message"]


def test_repeats_are_summed_up_at_growing_intervals_and_at_the_stop(fake, receiver):
    fake.add("a", every="1s", call=fail, notify=receiver.url)
    fake.advance("400s")
    fake.stop()
    assert receiver.titles == ["a failed", "a failed (×59)", "a failed (×300)", "a failed (×40)"]


def test_the_last_failure_is_reported_though_nothing_follows_it(fake, receiver):
    fake.add("a", every="1s", max_runs=4, call=fail, notify=receiver.url)
    fake.advance("60s")
    assert receiver.titles == ["a failed"]
    fake.advance("1s")
    assert receiver.titles == ["a failed", "a failed (×3)"]


def test_slots_missed_in_downtime_are_reported(fake, receiver):
    fake.add("a", every="1h", grace="1m", command="true", notify=receiver.url)
    fake.downtime("150m")
    fake.advance("1s")
    assert receiver.titles == ["a was skipped"]
    assert "no scheduler process was alive" in receiver.got[0]["message"]


def test_errors_are_logged_and_no_logger_shows_the_url(fake, receiver, caplog, monkeypatch):
    caplog.set_level(1)
    receiver.status = 503
    urls = ["${HOOK}", "nosuch://hunter2", "${HOOK_UNSET}"]
    fake.add("a", every="1h", call=fail, notify=urls)
    monkeypatch.setenv("HOOK", receiver.url)
    assert [record.outcome for record in fake.advance("1h")] == ["failed"]
    errors = sorted(r.getMessage() for r in caplog.records if r.levelno == logging.ERROR)
    assert "HOOK_UNSET" in errors[0]
    assert "${HOOK}: the receiver answered with HTTP status 503" in errors[1]
    assert "nosuch://…: Apprise does not accept" in errors[2]
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize("installed", [True, False])
def test_check_doctor_and_run_say_why_alerts_cannot_go(cli, folder, monkeypatch, installed):
    if not installed:
        monkeypatch.setitem(sys.modules, "apprise", None)
    text = 'notify = "nosuch://hunter2"\n[jobs.a]\nevery = "1h"\ncommand = "false"'
    (folder / "whenabouts.toml").write_text(text)
    cli("apply")
    cli("trigger", "a")
    for reply in (cli("check"), cli("doctor"), cli("run", "--until-idle")):
        said = " ".join((reply.out + reply.err).split())
        assert ("does not accept" if installed else "pip install '.[notify]'") in said
        assert "hunter2" not in said


def test_a_stuck_receiver_holds_up_no_job_no_other_receiver_and_no_exit(
    cli, folder, start, receiver, stuck
):
    (folder / "whenabouts.toml").write_text(
        f'notify = ["{stuck.url}", "{receiver.url}"]\n'
        '[jobs.a]\nevery = "1s"\nmax_runs = 3\noverlap = "allow"\ncatch_up = "all"\n'
        'command = "echo oops; exit 3"'
    )
    process = start("run")
    eventually(lambda: stuck.got and process.log.read_text().count("a failed after") == 3)
    process.terminate()
    assert process.wait(60) == 0
    assert receiver.titles == ["a failed", "a failed (×2)"]
    assert receiver.got[0]["message"].endswith("oops")
    assert process.log.read_text().count("still unsent") == 1


def test_a_job_without_notify_loads_nothing_for_alerts():
    script = (
        "import sys; from whenabouts.testing import FakeScheduler as F; s = F()\n"
        "s.add('a', every='1h', command='false'); assert s.advance('1h'); s.close()\n"
        "print([m for m in sys.modules if m in ('apprise', 'whenabouts.alerts.sending')])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


NOISY = """
import logging, warnings
def work():
    warnings.warn("careful")
    logging.getLogger("lib").error("two\\nlines")
    raise ValueError("no")
"""


def test_the_json_log_is_one_object_a_line_whatever_is_logged(cli, folder):
    (folder / "noisy.py").write_text(NOISY)
    text = '[jobs.a]\nevery = "1h"\ncall = "noisy:work"\nnotify = "nosuch://x"'
    (folder / "whenabouts.toml").write_text(text)
    cli("apply")
    cli("trigger", "a")
    reply = spawn("run", "--until-idle", "--log-format", "json")
    lines = [json.loads(line) for line in reply.err.splitlines()]
    events = {line["event"]: line for line in lines}
    assert {"log.started", "alert.not_sent", "log.stopped"} <= set(events)
    assert {"two\nlines", "UserWarning: careful"} <= {line["message"] for line in lines}
    failed = events["log.failed"]
    assert (failed["job"], failed["outcome"], failed["level"]) == ("a", "failed", "warning")
    assert failed["time"].endswith("Z") and "output" not in failed


def test_the_error_that_ends_a_json_run_is_json_too(folder):
    (folder / "whenabouts.toml").write_text('[jobs.a]\nevery = "soon"\ncommand = "true"')
    reply = spawn("run", "--log-format", "json")
    assert (reply.status, json.loads(reply.err)["event"]) == (2, "log.fatal")


def test_alerts_to_one_receiver_are_paced(fake, receiver, monkeypatch):
    pauses = []
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.request_rate_per_sec", 600)
    monkeypatch.setattr("apprise.url.time", SimpleNamespace(sleep=pauses.append))
    for name in "abc":
        fake.add(name, cron="30 9 * * *", call=fail, notify=f"{receiver.url}/paced")
    fake.advance("1h")
    assert (len(receiver.got), len(pauses)) == (3, 2)


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_a_redirect_delivers_the_message_or_is_reported(fake, receiver, caplog, status):
    receiver.status = status
    fake.add("a", cron="30 9 * * *", call=fail, notify=receiver.url)
    fake.advance("1h")
    fake.stop()
    if status < 307:
        assert f"redirects to another address (HTTP status {status})" in caplog.text
        assert receiver.moved == []
    else:
        assert "redirects" not in caplog.text
        assert [message["title"] for message in receiver.moved] == ["a failed"]
