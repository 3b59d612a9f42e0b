"""Drawing a job's page."""

import json
import re
from functools import partial
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.parse.moments import parse_date
from whenabouts.options.problems import shown
from whenabouts.records import Slot
from whenabouts.rules.attempt import Decision
from whenabouts.scheduler import Scheduler
from whenabouts.scheduler.facade import NEWEST, Cursor, HistoryChoice
from whenabouts.web.pages import render
from whenabouts.web.pages.job.durations import duration_chart
from whenabouts.web.pages.job.health import health_of
from whenabouts.web.pages.job.notices import outdated_notices
from whenabouts.web.requests import facade_of, scheduler_of, whole_number

_SLOTS_SHOWN = 6
_DEFAULT_RECORDS = 15
_MAX_RECORDS = 500
_MAX_OUTPUT_IN_A_ROW = 4_000
_FILTERS = ("failed", "missed")


def address(request: Request, name: str, **changes: object) -> str:
    """Forms and links lead back here, so the history stays as the reader chose it."""
    kept = (*_FILTERS, "limit", "date", "before")
    query = {each: request.query_params.get(each) for each in kept} | changes
    return render.job_url(request, name, **{k: _in_address(v) for k, v in query.items()})


def _in_address(value: object) -> object:
    if isinstance(value, Cursor):
        return None if value == NEWEST else f"{value.at}_{value.id}"
    return value


def _place(request: Request, parameter: str) -> Cursor | None:
    if not (text := request.query_params.get(parameter)):
        return None
    if not (match := re.fullmatch(r"(-?[0-9]{1,18})_([0-9]{1,18})", text)):
        raise ScheduleError(Message("job_page.bad_place", name=parameter, value=shown(text)))
    return Cursor(int(match[1]), int(match[2]))


def show(request: Request, name: str, status: int = 200, **context: Any) -> Response:
    scheduler, query = scheduler_of(request), request.query_params
    choice = HistoryChoice(
        limit=whole_number("limit", query.get("limit", _DEFAULT_RECORDS), most=_MAX_RECORDS),
        only=next((each for each in _FILTERS if query.get(each)), None),
        before=_place(request, "before"),
        day=parse_date(query["date"]) if query.get("date") else None,
    )
    chosen_output = _place(request, "output")
    report = facade_of(request).job_report(name, choice, chosen_output)
    job = report.job
    options = job.options.items() if job else ()
    return render.page(
        request,
        "job.html",
        status,
        name=name,
        job=job,
        report=report,
        health=health_of(report, render.now(request)),
        outdated=outdated_notices(name, report),
        chart=duration_chart(report.attempts),
        here=address(request, name),
        address=partial(address, request, name),
        query=query,
        choice=choice,
        chosen_output=chosen_output,
        options={key: json.dumps(value, ensure_ascii=False, default=str) for key, value in options},
        slots=_slots(scheduler, name) if job else [],
        max_output=_MAX_OUTPUT_IN_A_ROW,
        **{"question": None, "typed": {}, **_explanation(request, name), **context},
    )


def _explanation(request: Request, name: str) -> dict[str, object]:
    query = request.query_params
    # The answer is not among the parts that a refresh replaces.
    if "on" not in query or "x-refresh" in request.headers:
        return {"explanation": None, "explain_error": None}
    at = f"{query['on']} {query.get('time', '')}".strip()
    try:
        return {"explanation": scheduler_of(request).explain(name, at or None)}
    except ScheduleError as error:
        return {"explanation": None, "explain_error": error.render()}


def _slots(scheduler: Scheduler, name: str) -> list[Slot]:
    try:
        slots = scheduler.preview(name, count=_SLOTS_SHOWN, skipped=True)
        if slots and slots[-1].decision != Decision.RUN:
            # A long weekend or a vacation would otherwise hide when the job runs again.
            slots += scheduler.preview(name, after=slots[-1].at, count=1)
        return slots
    except ScheduleError:
        return []  # The job cannot be read, and its own message says why.
