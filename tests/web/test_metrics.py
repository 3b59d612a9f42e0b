import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.waiting import eventually
from whenabouts import Scheduler, Skip
from whenabouts.queries import metrics
from whenabouts.store.rows import HistoryRow
from whenabouts.testing import FakeScheduler


def scrape(client):
    families = text_string_to_metric_families(client.get("/metrics").raise_for_status().text)
    return {
        " ".join([sample.name.removeprefix("whenabouts_"), *sample.labels.values()]): sample.value
        for family in families
        for sample in family.samples
    }


def skip():
    raise Skip("not today")


@pytest.fixture
def fake():
    return FakeScheduler(now="2027-01-04T00:00:00Z")


def test_each_record_since_the_start_is_counted_once(fake, serve, connect, monkeypatch):
    monkeypatch.setattr(metrics, "_BATCH", 2)
    fake.add("private-name", every="1h", call=lambda: fake.sleep("10s"))
    fake.advance("90m")
    client = connect(*serve(fake))
    fake.add("broken", every="1h", call=lambda: 1 / 0, max_runs=1)
    fake.add("shy", every="2h", call=skip)
    fake.advance("3h")
    found = scrape(client)
    assert found == scrape(client)
    assert [found[f"runs_total {o}"] for o in ("succeeded", "failed", "skipped")] == [3, 1, 1]
    assert found["skips_total skip_by_job"] == 1
    assert found["duration_seconds_sum"] == 30
    assert found["duration_seconds_bucket 15.0"] - found["duration_seconds_bucket 5.0"] == 3
    assert (found["jobs active"], found["jobs paused"], found["jobs completed"]) == (2, 0, 1)
    assert "private-name" not in client.get("/metrics").text


def test_downtime_shows_as_backlog_and_then_as_lateness(fake, serve, connect):
    client = connect(*serve(fake))
    fake.add("report", every="1h", call=lambda: None)
    fake.downtime("62m")
    found = scrape(client)
    assert (found["backlog_jobs"], found["backlog_age_seconds"]) == (1, 120)
    fake.advance("1s")
    fake.trigger("report")
    fake.advance("1s")
    found = scrape(client)
    assert (found["backlog_jobs"], found["runs_total succeeded"]) == (0, 2)
    assert (found["lateness_seconds_count"], found["lateness_seconds_sum"]) == (1, 120)


def test_a_dashboard_alone_follows_another_scheduler(store_url, serve, connect):
    forecast_context = Scheduler(store_url)
    client = connect(*serve(forecast_context))
    assert client.get("/healthz").status_code == 503
    with Scheduler(store_url) as worker:
        worker.add("x", once="2099-01-01T00:00Z", command="true")
        worker.trigger("x")
        eventually(lambda: scrape(client)["runs_total succeeded"] == 1)
        assert client.get("/healthz").json() == {"status": "ok"}
    assert (client.get("/healthz").status_code, scrape(client)["healthy"]) == (503, 0)
    forecast_context.close()


def test_a_record_that_commits_out_of_order_is_counted(postgres_url, serve, connect):
    scheduler = Scheduler(postgres_url)
    client, store = connect(*serve(scheduler)), scheduler._context.handle.store
    now = scheduler._context.handle.clock.now()
    row = HistoryRow(
        "x", now, now, None, "UTC", None, 1, "k", "failed", None, None, now, now, 0, ""
    )
    with store.write() as slow:
        slow.history.add([row])
        with store.write() as quick:
            quick.history.add([row])
        assert scrape(client)["runs_total failed"] == 1
    assert [scrape(client)["runs_total failed"] for _ in range(2)] == [2, 2]
    scheduler.close()


def test_health_follows_this_process_even_while_another_ticks(tmp_path, serve, connect):
    with Scheduler(tmp_path / "jobs.db"), Scheduler(tmp_path / "jobs.db", lease="3s") as ours:
        client = connect(serve(ours).url)
        eventually(lambda: client.get("/healthz").status_code == 200)
        with ours._context.handle.store.write():
            eventually(lambda: client.get("/healthz").status_code == 503)
        eventually(lambda: client.get("/healthz").status_code == 200)
        ours.stop()
        assert client.get("/healthz").json() == {"status": "stopped"}
