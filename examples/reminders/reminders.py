"""Reminders that requests add and cancel. Run with `uvicorn reminders:app --workers 4`."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from uuid import UUID, uuid4

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from whenabouts import Job, JobNotFound, Run, ScheduleError, Scheduler, StoreError

# The store is WHENABOUTS_STORE, else whenabouts.db. All workers share it.
scheduler = Scheduler(timezone="UTC")


def deliver(text: str, run: Run) -> None:
    """Put your mail or push call here. A crash can repeat it, so pass `run.key` along."""
    line = json.dumps({"id": run.job.removeprefix("reminder-"), "text": text, "key": run.key})
    with open("delivered.log", "a") as outbox:
        outbox.write(line + "\n")


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    async with scheduler:
        yield


app = FastAPI(title="Reminders", lifespan=lifespan)


class Reminder(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    text: str = Field(min_length=1, max_length=1000)
    at: AwareDatetime


@app.post("/reminders", status_code=201)
async def add_reminder(reminder: Reminder) -> dict[str, object]:
    # The name is ours, so that no request can reach another kind of job.
    job = await scheduler.aio.add(
        f"reminder-{uuid4()}",
        once=reminder.at,
        call=deliver,
        kwargs={"text": reminder.text},
        attempts=3,
    )
    return view(job)


@app.get("/reminders/{id}")
async def show_reminder(id: UUID) -> dict[str, object]:
    return view(await scheduler.aio.get(f"reminder-{id}"))


@app.delete("/reminders/{id}")
async def cancel_reminder(id: UUID) -> dict[str, object]:
    # Cancel first and look afterwards: another worker could start it after a look.
    job = await scheduler.aio.cancel(f"reminder-{id}")
    if job.running or job.run_count:
        raise HTTPException(409, "too late: delivery has already begun")
    return view(job)


def view(job: Job) -> dict[str, object]:
    id = job.name.removeprefix("reminder-")
    return {"id": id, "status": job.status, "reason": job.reason, "next_run": job.next_run}


@app.exception_handler(RequestValidationError)
def malformed(_: Request, error: RequestValidationError) -> JSONResponse:
    # The default answer echoes the input, and fails on what JSON cannot hold, such as NaN.
    problems = [{"loc": problem["loc"], "msg": problem["msg"]} for problem in error.errors()]
    return JSONResponse({"detail": problems}, 422)


@app.exception_handler(ScheduleError)
def refused(_: Request, error: ScheduleError) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 422)


@app.exception_handler(JobNotFound)
def unknown(_: Request, error: JobNotFound) -> JSONResponse:
    # The error's own text suggests the nearest name, which may be someone else's reminder.
    return JSONResponse({"detail": "no such reminder"}, 404)


@app.exception_handler(StoreError)
def unavailable(_: Request, error: StoreError) -> JSONResponse:
    return JSONResponse({"detail": "the store is unavailable; try again"}, 503)
