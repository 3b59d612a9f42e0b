import json
from contextlib import closing

import pytest

from tests.engine.support import broken, scripted
from tests.waiting import eventually
from whenabouts import ScheduleError, Scheduler
from whenabouts.engine.runtime.running import SchedulerThreads
from whenabouts.rules.instants import SECOND
from whenabouts.testing import FakeScheduler


@pytest.fixture
def s(store_url):
    with closing(FakeScheduler(store_url, now="2027-01-01T08:00:00Z", timezone="UTC")) as scheduler:
        yield scheduler


def test_a_run_pings_its_start_and_a_planned_skip_pings_success(s, receiver):
    s.add("a", cron="0 9 * * *", calendar="weekdays", command="true", ping=receiver.ping_url)
    s.advance("4d")
    assert receiver.pings == ["/start", "", "", "", "/start", ""]


def test_retries_are_one_run_and_the_query_stays_at_the_end(s, receiver, monkeypatch):
    monkeypatch.setenv("PING", f"{receiver.ping_url}/?create=1")
    s.add("a", cron="0 9 * * *", attempts=3, call=broken, ping="${PING}")
    s.advance("2h")
    assert receiver.pings == ["/start?create=1", "/fail?create=1"]


def test_a_miss_pings_fail(s, receiver):
    s.add("a", every="1h", grace="1m", command="true", ping=receiver.ping_url)
    s.downtime("90m")
    s.advance("1s")
    assert receiver.pings == ["/fail"]


def test_a_job_that_was_paused_for_failing_does_not_look_well(s, receiver):
    s.add("a", every="1h", pause_after=1, call=broken, ping=receiver.ping_url)
    s.advance("3h")
    assert receiver.pings == ["/start", "/fail", "/fail", "/fail"]


def test_the_child_of_a_failed_run_pings_fail(s, receiver):
    s.add("a", every="1h", call=broken)
    s.add("b", follows="a", command="true", ping=receiver.ping_url)
    s.advance("1h")
    assert receiver.pings == ["/fail"]


def test_a_stop_and_a_pause_by_hand_wake_nobody(s, receiver):
    s.add("a", every="1h", call=scripted(s, lambda: s.stop_run("a")), ping=receiver.ping_url)
    s.advance("1h")
    s.pause("a")
    s.advance("1h")
    assert receiver.pings == ["/start", "", ""]


def test_a_failed_ping_is_logged_without_its_url_and_fails_no_job(s, receiver, caplog, monkeypatch):
    caplog.set_level(1)
    receiver.status = 503
    monkeypatch.setenv("BAD", "hunter2")
    s.add("a", every="1h", command="true", ping=receiver.ping_url)
    s.add("b", every="1h", command="true", ping="${BAD}")
    assert [record.outcome for record in s.advance("1h")] == ["succeeded"] * 2
    assert receiver.pings == ["/start"] * 3 + [""] * 3
    assert "HTTP status 503" in caplog.text
    assert "not an http:// or https:// URL" in caplog.text
    assert "hunter2" not in caplog.text


def test_the_url_is_masked_and_survives_being_declared_as_shown(s, receiver):
    options = s.add("a", every="1h", command="true", ping=receiver.ping_url).options
    assert options["ping"] == "http://***"
    s.add("a", **options)
    s.advance("1h")
    assert receiver.pings == ["/start", ""]


def test_a_bad_url_is_refused_without_being_quoted(s, cli, folder):
    for request in (
        lambda: s.add("a", every="1h", command="true", ping="host/hunter2"),
        lambda: Scheduler(":memory:", heartbeat="host/hunter2"),
    ):
        with pytest.raises(ScheduleError, match="http") as refusal:
            request()
        assert "hunter2" not in str(refusal.value)
    (folder / "whenabouts.toml").write_text('heartbeat = "host/hunter2"')
    reply = cli("check")
    assert (reply.status, "heartbeat" in reply.err, "hunter2" in reply.err) == (2, True, False)


def test_a_short_real_run_sends_its_pings_and_the_files_heartbeat(cli, folder, start, receiver):
    (folder / "whenabouts.env").write_text(f"MONITOR={receiver.ping_url}")
    (folder / "whenabouts.toml").write_text(
        'heartbeat = "${MONITOR}/beat"\n'
        '[jobs.a]\nmanual = true\ncommand = "false"\nping = "${MONITOR}"'
    )
    cli("apply")
    cli("trigger", "a")
    start("run", "--until-idle").wait(60)
    assert "/beat" in receiver.pings
    assert [path for path in receiver.pings if path != "/beat"] == ["/start", "/fail"]


def test_the_heartbeat_goes_each_minute_and_only_while_healthy(s, receiver):
    settings = Scheduler(":memory:", heartbeat=receiver.ping_url)._settings
    threads, clock = SchedulerThreads(s._context, settings), s._clock
    sent_at = []
    for second in range(250):
        if not 90 < second < 200:
            threads.coordinator.last_success = clock.monotonic()
        threads._send_heartbeat()
        sent_at += [second] * (len(receiver.pings) - len(sent_at))
        clock.run_until(clock.now() + SECOND)
    assert sent_at == [0, 60, 200]


def test_a_started_scheduler_sends_its_heartbeat(receiver):
    with Scheduler(":memory:", heartbeat=receiver.ping_url):
        eventually(lambda: receiver.pings == [""])


def test_doctor_strict_fails_for_a_ping_whose_variable_is_unset(cli, folder, start):
    job = '[jobs.a]\nevery = "1h"\ncommand = "true"\n'
    (folder / "whenabouts.toml").write_text(job)
    process = start("run")
    eventually(lambda: cli("doctor", "--strict").status == 0)
    (folder / "whenabouts.toml").write_text(job + 'ping = "${NO_SUCH_PING}"')
    eventually(lambda: "NO_SUCH_PING" in process.log.read_text())
    strict = cli("doctor", "--strict", "--json")
    assert (cli("doctor").status, strict.status) == (0, 1)
    assert {check["status"] for check in json.loads(strict.out)} == {"ok", "degraded"}
