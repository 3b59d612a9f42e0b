import json
import os
import signal
from contextlib import closing

from tests.waiting import eventually
from whenabouts import Scheduler

BOOTED = r"Booting worker with pid: (\d+)"


def test_preloaded_workers_and_their_replacements_run_each_slot_once(serve, store_url):
    server = serve("forking", store_url, "gunicorn", "--bind=127.0.0.1:0", "--no-control-socket")

    def runs():
        return [json.loads(line) for line in server.whole_lines("refreshed.log")]

    def workers_once(booted):
        return [int(pid) for pid in server.await_log(BOOTED, times=booted)]

    first = workers_once(booted=2)
    eventually(lambda: len(runs()) >= 2)
    assert server.client.get("/").json()["worker"] in first

    for worker in first:
        os.kill(worker, signal.SIGTERM)
    later = workers_once(booted=4)[2:]
    eventually(lambda: sum(run["worker"] in later for run in runs()) >= 2)
    answer = server.client.get("/").json()
    assert answer["worker"] in later
    assert answer["runs"] >= 3
    server.stop()

    assert server.process.returncode == 0
    assert {run["worker"] for run in runs()} <= {*first, *later}, "the master ran a job"
    with closing(Scheduler(store_url)) as forecast_context:
        records = [
            record for record in forecast_context.history(limit=0) if record.outcome != "skipped"
        ]
    assert {record.outcome for record in records} == {"succeeded"}
    assert sorted(run["key"] for run in runs()) == sorted({record.key for record in records})
