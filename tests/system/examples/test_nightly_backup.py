import gzip
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from tests.system.examples.conftest import EXAMPLES
from whenabouts.testing import FakeScheduler


@pytest.fixture
def alerts(monkeypatch):
    received = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            alert = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            received.append(f"{alert['title']}\n{alert['message']}")
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("ALERT_URL", f"json://127.0.0.1:{server.server_port}/hook")
        yield received
        server.shutdown()


@pytest.fixture
def scheduler(copy_of, alerts):
    """It is midnight before a Monday."""
    with FakeScheduler(now="2027-03-01T00:00Z") as scheduler:
        scheduler.apply(copy_of("nightly_backup") / "whenabouts.toml")
        yield scheduler


def uploaded():
    """The orders in each uploaded file, by the day of the month in its name."""
    return {
        int(file.name.removesuffix(".csv.gz")[-2:]): gzip.decompress(file.read_bytes()).split()[1:]
        for file in Path("offsite").glob("*")
    }


def test_the_page_shows_the_job_file_of_the_example():
    page = (EXAMPLES.parent / "docs/how-to/nightly-backup.md").read_text()
    (shown,) = re.findall(r"(?s)```toml\n(.*?)```", page)
    assert (EXAMPLES / "nightly_backup/whenabouts.toml").read_text().endswith(shown)


def test_a_week_uploads_each_night_and_alerts_nobody(scheduler, alerts):
    records = scheduler.advance("7d")
    assert sorted(uploaded()) == [1, 2, 3, 4, 5, 6, 7]
    assert [record.outcome for record in records] == ["succeeded"] * 15
    assert alerts == []


def test_a_failed_dump_alerts_once_and_its_replay_uploads(scheduler, alerts):
    Path("orders.csv").rename("away")
    records = scheduler.advance("1d")
    assert [(each.job, each.outcome) for each in records] == [
        ("upload", "skipped"),
        ("dump", "failed"),
    ]
    assert records[0].reason == "skip_upstream"
    (alert,) = alerts
    assert "dump" in alert
    assert "orders.csv" in alert
    assert uploaded() == {}

    Path("away").rename("orders.csv")
    scheduler.replay("dump")
    scheduler.advance("1m")
    assert uploaded() == {1: [b"2027-02-28,tea,2"]}


def test_a_failed_upload_is_retried_and_its_replay_sends_that_night(scheduler, alerts):
    Path("offsite").touch()
    records = scheduler.advance("1d")
    assert [each.outcome for each in records if each.job == "upload"] == ["failed"] * 3
    (alert,) = alerts
    assert "upload" in alert

    Path("offsite").unlink()
    scheduler.replay("upload")
    scheduler.advance("1m")
    assert uploaded() == {1: [b"2027-02-28,tea,2"]}


def test_three_missed_nights_are_backfilled_and_uploaded(scheduler, alerts):
    scheduler.advance("12h")
    scheduler.downtime("93h")
    scheduler.advance("1h")
    assert sorted(uploaded()) == [1, 5]
    (alert,) = alerts
    assert "2027-03-02" in alert

    assert len(scheduler.backfill("dump", "2027-03-02", "2027-03-04")) == 3
    dumps = [each for each in scheduler.advance("1m") if each.job == "dump" and each.started_at]
    assert [each.slot.day for each in reversed(dumps)] == [1, 5, 2, 3, 4]
    assert uploaded() == {
        1: [b"2027-02-28,tea,2"],
        2: [b"2027-03-01,coffee,1"],
        3: [b"2027-03-02,cocoa,4"],
        4: [b"2027-03-03,tea,1"],
        5: [b"2027-03-04,coffee,3"],
    }
    assert not scheduler.backfill("dump", "2027-03-01", "2027-03-05")


def test_on_sunday_the_dump_or_the_weekly_job_waits_for_the_other(scheduler):
    records = [each for each in scheduler.advance("7d") if each.job != "upload"][:2]
    assert {each.job: each.outcome for each in records} == {
        "dump": "succeeded",
        "verify": "succeeded",
    }
    assert sum(each.group_wait is not None for each in records) == 1
