"""A WSGI application with a job. Run `gunicorn` in this folder."""

import json
import os
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from whenabouts import Run, Scheduler

# Runs must end before gunicorn loses patience with the worker: see gunicorn.conf.py.
scheduler = Scheduler(timezone="UTC", shutdown_timeout="20s")


def refresh(run: Run) -> None:
    with open("refreshed.log", "a") as log:
        log.write(json.dumps({"key": run.key, "worker": os.getpid()}) + "\n")


# With preload_app this runs in the master, which may use the store but must not start.
scheduler.add("refresh", every="1s", call=refresh)


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    answer = {"runs": scheduler.get("refresh").run_count, "worker": os.getpid()}
    start_response("200 OK", [("Content-Type", "application/json")])
    return [json.dumps(answer).encode()]
