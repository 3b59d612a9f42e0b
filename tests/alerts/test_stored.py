from contextlib import closing

import pytest

from tests.engine.support import broken
from tests.waiting import eventually
from whenabouts import Scheduler
from whenabouts.alerts import sending
from whenabouts.testing import FakeScheduler


def fake(store=":memory:", now="2027-01-04T08:00:00Z", **settings):
    return closing(FakeScheduler(store, now=now, timezone="UTC", **settings))


def stored(scheduler):
    with scheduler._context.handle.store.read() as transaction:
        return transaction.sql.column("SELECT alert FROM whenabouts_alerts")


def test_an_alert_is_retried_at_growing_intervals_until_it_is_sent(store_url, receiver):
    receiver.status = 503
    with fake(store_url) as s:
        s.add("a", every="1h", max_runs=1, call=broken, notify=receiver.url)
        tries = []
        for length in ("1h", "4s", "1s", "29s", "1s", "1m"):
            s.advance(length)
            tries.append(len(receiver.got))
        assert (tries, len(stored(s))) == ([1, 1, 2, 2, 3, 4], 1)
        receiver.status = 200
        s.advance("1d")
        assert (receiver.titles, stored(s)) == (["a failed"] * 5, [])


def test_an_alert_is_given_up_after_a_week(caplog):
    with fake() as s:
        s.add("a", every="1h", max_runs=1, call=broken, notify="nosuch://x")
        s.advance("7d")
        assert len(stored(s)) == 1
        s.advance("2h")
        assert stored(s) == []
    assert caplog.text.count("was given up") == 1


def test_a_stop_leaves_unsent_alerts_to_a_scheduler_of_the_same_queue(store_url, receiver):
    receiver.status = 503
    with fake(store_url) as s:
        s.add("a", every="1h", max_runs=1, call=broken, notify=receiver.url)
        s.advance("1h")
    receiver.status, receiver.got = 200, []
    for queue, titles in [("other", []), ("default", ["a failed"]), ("default", ["a failed"])]:
        with fake(store_url, "2027-01-04T09:00:00Z", queues=queue) as s:
            s.advance("1s")
        assert receiver.titles == titles


def test_what_the_throttle_holds_takes_few_rows_and_outlives_its_process(store_url, receiver):
    with fake(store_url) as dead, fake(store_url, "2027-01-04T08:00:06Z") as other:
        dead.add("a", every="1s", max_runs=5, call=broken, notify=receiver.url)
        for n in range(30):
            dead.add(f"j{n}", every="2s", max_runs=1, call=broken, notify=receiver.url)
        dead.advance("5s")
        other.advance("1s")
        assert (len(receiver.got), len(stored(dead))) == (10, 2)
        other.downtime("1m")
        other.advance("1s")
        assert sorted(receiver.titles[10:]) == ["More failures: 21", "a failed (×4)"]
        assert stored(other) == []


def test_an_alert_is_stored_even_if_nothing_happens_after_the_commit(receiver, monkeypatch):
    with fake() as s:
        monkeypatch.setattr(s._context.reports, "publish", lambda *_: None)
        s.add("a", every="1h", call=broken, notify=receiver.url)
        s.add("quiet", every="1h", call=broken)
        s.advance("1h")
        assert (len(stored(s)), receiver.got) == (1, [])


def test_a_receiver_that_stays_down_keeps_only_the_newest(receiver, monkeypatch, caplog):
    monkeypatch.setattr(sending, "MAX_PER_RECEIVER", 2)
    receiver.status = 503
    with fake() as s:
        for n in (1, 2, 3):
            s.add(f"j{n}", every=f"{n}s", max_runs=1, call=broken, notify=receiver.url)
        s.advance("3s")
        receiver.status, receiver.got = 200, []
        s.advance("1m")
    assert receiver.titles == ["j2 failed", "j3 failed"]
    assert "j1 to json://… was given up" in caplog.text


@pytest.mark.parametrize("text", ["{", "[]", '{"receiver": "x"}'])
def test_a_damaged_alert_is_dropped_and_logged(text, caplog):
    with fake() as s:
        with s._context.handle.store.write() as transaction:
            query = "INSERT INTO whenabouts_alerts VALUES (1, 'k', 'default', '', 0, ?)"
            transaction.sql.run(query, [text])
        s.advance("1s")
        assert stored(s) == []
    assert "could not be read" in caplog.text


def test_an_alert_whose_receiver_was_down_arrives_after_a_kill_and_a_restart(
    cli, folder, start, store_url, receiver
):
    receiver.status = 503
    (folder / "whenabouts.toml").write_text(
        f'[jobs.a]\nmanual = true\ncommand = "echo oops; exit 3"\nnotify = "{receiver.url}"'
    )
    cli("apply", "--store", store_url)
    cli("trigger", "a", "--store", store_url)
    first = start("run", "--store", store_url, "--lease", "2s")
    eventually(lambda: "HTTP status 503" in first.log.read_text())
    first.kill()
    first.wait()
    receiver.status, receiver.got = 200, []
    start("run", "--store", store_url)
    with closing(Scheduler(store_url)) as reader:
        eventually(lambda: not stored(reader))
        assert len(reader.history()) == 1
    assert receiver.titles == ["a failed"]
    assert receiver.got[0]["message"].endswith("oops")


@pytest.mark.parametrize(
    "limits",
    [
        {"body_maxlen": 160, "title_maxlen": 0},
        {"body_maxlen": 300, "overflow_amalgamate_title": True},
        {"body_maxlen": 500, "body_max_line_count": 2},
    ],
)
def test_an_alert_fits_its_service_and_keeps_the_end_of_the_output(receiver, monkeypatch, limits):
    for name, value in limits.items():
        monkeypatch.setattr(f"apprise.plugins.custom_json.NotifyJSON.{name}", value)
    with fake() as s:
        command = "seq -f 'a rather long line of output, number %g' 900; echo the end; exit 1"
        s.add("a", every="1h", command=command, notify=receiver.url)
        s.advance("1h")
    (got,) = receiver.got
    title = got["title"] if "overflow_amalgamate_title" in limits else ""
    assert len(title + got["message"]) <= limits["body_maxlen"]
    assert got["message"].startswith("a failed")
    assert got["message"].endswith("the end")
