import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from tests.waiting import eventually
from whenabouts import Scheduler

UVICORN = ("uvicorn", "reminders:app", "--host", "127.0.0.1", "--port", "0")
# On a busy machine uvicorn would otherwise kill workers that are slow to import.
FOUR_WORKERS = ("--workers", "4", "--timeout-worker-healthcheck", "60")


def in_seconds(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()


def test_four_workers_deliver_each_reminder_once_and_no_cancelled_one(serve, store_url):
    server = serve("reminders", store_url, *UVICORN, *FOUR_WORKERS)
    server.await_log("Application startup complete", times=4)
    client, owed, cancelled = server.client, {}, []

    def add(text, seconds):
        answer = client.post("/reminders", json={"text": text, "at": in_seconds(seconds)})
        assert answer.status_code == 201, answer.text
        return answer.json()["id"]

    def visit(number):
        text = f"Позвонить '{number}'\n$HOME ${{HOME}}"
        # Some cancellations race with the delivery. The answer must tell which won.
        id = add(text, [0, 0.05, 2][number % 3])
        status = client.delete(f"/reminders/{id}").status_code if number % 2 else None
        assert status in (None, 200, 409)
        if status == 200:
            cancelled.append(id)
        else:
            owed[id] = text

    with ThreadPoolExecutor(8) as visitors:
        list(visitors.map(visit, range(60)))
    assert cancelled
    last = add("due after all the others", 2)
    owed[last] = "due after all the others"
    with closing(Scheduler(store_url)) as forecast_context:
        eventually(lambda: not forecast_context.jobs(status="active"))
        assert client.delete(f"/reminders/{last}").status_code == 409
        assert client.get(f"/reminders/{last}").json()["reason"] == "exhausted"
        assert client.delete(f"/reminders/{cancelled[0]}").json()["reason"] == "cancelled"
        server.stop()
        runs = [
            (r.job, r.outcome) for r in forecast_context.history(limit=0) if r.outcome != "skipped"
        ]

    delivered = map(json.loads, server.whole_lines("delivered.log"))
    assert sorted((line["id"], line["text"]) for line in delivered) == sorted(owed.items())
    assert sorted(runs) == sorted((f"reminder-{id}", "succeeded") for id in owed)
    assert server.log.count("Application shutdown complete") == 4


def test_a_bad_request_is_refused_and_stores_nothing(serve, store_url):
    server = serve("reminders", store_url, *UVICORN)
    good = {"text": "tea", "at": in_seconds(3600)}
    times = ["soon", "2040-01-01T09:00", "2040-02-30T09:00Z", "2001-01-01T09:00Z", None]
    times += ["0001-01-01T00:00+14:00", "9999-12-31T23:59-12:00", float("nan")]
    texts = ["", "  ", "x" * 1001, "\ud800", "a\0b", 7, None]
    bodies = [{**good, "at": at} for at in times] + [{**good, "text": text} for text in texts]
    bodies += [{}, [], {**good, "command": "true"}, {**good, "\ud800": 1}]
    for body in [*map(json.dumps, bodies), "{", "", b"\xff"]:
        headers = {"Content-Type": "application/json"}
        answer = server.client.post("/reminders", content=body, headers=headers)
        assert answer.status_code in (400, 422), (body, server.log)
        assert answer.json()["detail"]

    id = server.client.post("/reminders", json=good).json()["id"]
    near_miss = id[:-1] + ("1" if id.endswith("0") else "0")
    for method in ("GET", "DELETE"):
        for wrong, status in [(uuid4(), 404), (near_miss, 404), ("backup", 422)]:
            answer = server.client.request(method, f"/reminders/{wrong}")
            assert answer.status_code == status
            assert id not in answer.text
    server.stop()
    with closing(Scheduler(store_url)) as forecast_context:
        assert [(job.name, job.status) for job in forecast_context.jobs()] == [
            (f"reminder-{id}", "active")
        ]
