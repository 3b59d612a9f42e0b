"""One job: what is ahead, what happened, and its buttons."""

import json
from typing import Any, cast

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from whenabouts.errors import JobNotFound, ScheduleError
from whenabouts.messages import Message
from whenabouts.records import Job, Record, Slot
from whenabouts.rules.attempt import Decision, RunKind
from whenabouts.rules.statuses import Outcome
from whenabouts.scheduler import Scheduler
from whenabouts.web.pages import render
from whenabouts.web.requests import chosen_action, facade_of, field, scheduler_of, whole_number

_ACTIONS = ("pause", "resume", "trigger", "replay", "cancel")
_SLOTS_SHOWN = 6
_DEFAULT_RECORDS = 15
_MAX_RECORDS = 500
_MAX_OUTPUT_SHOWN = 4_000


def job_page(request: Request) -> Response:
    name = request.path_params["name"] or request.query_params.get("name")
    if not name:
        return RedirectResponse(render.url(request, "/"), 303)
    if request.method != "POST":
        return _show(request, name)
    action = chosen_action(request, _ACTIONS)
    if action == "cancel" and not field(request, "confirmed"):
        return _confirm(request, name, Message("web.ask_cancel"), Message("web.confirm_cancel"))
    try:
        job = _perform(request, name, action)
    except ScheduleError as error:
        if error.reason.key != "job.absent":
            return _show(request, name, 400, refusal=error.render())
        question = Message("web.ask_force", absence=error.reason.fields["absence"])
        return _confirm(request, name, question, Message("web.confirm_force"))
    done = Message(f"web.did_{action}").render()
    return render.redirect(request, _address(request, name), done, job.warnings)


def _address(request: Request, name: str) -> str:
    """Forms are sent here and lead back here, so the history stays as the reader chose it."""
    chosen = {each: request.query_params.get(each) for each in ("failed", "limit")}
    return render.job_url(request, name, **chosen)


def _perform(request: Request, name: str, action: str) -> Job:
    scheduler = scheduler_of(request)
    force = bool(field(request, "confirmed"))
    if action == "trigger":
        kind = cast(RunKind | None, field(request, "kind") or None)  # `trigger` checks it.
        return scheduler.trigger(name, kind=kind, force=force)
    if action == "replay":
        return scheduler.replay(name, field(request, "key") or None, force=force)
    changes = {"pause": scheduler.pause, "resume": scheduler.resume, "cancel": scheduler.cancel}
    return changes[action](name)


def _confirm(request: Request, name: str, question: Message, yes: Message) -> Response:
    """The page again, with a form that repeats this one and confirms it."""
    fields = {each: field(request, each) for each in ("action", "kind", "key")}
    form = {"text": question.render(), "yes": yes.render(), "fields": fields}
    return _show(request, name, question=form)


def _show(request: Request, name: str, status: int = 200, **context: Any) -> Response:
    scheduler = scheduler_of(request)
    query = request.query_params
    limit = whole_number("limit", query.get("limit", _DEFAULT_RECORDS), most=_MAX_RECORDS)
    failed = bool(query.get("failed"))
    # One more than is shown tells whether there are older ones.
    newest = scheduler.history(name, limit=limit + 1)
    records = scheduler.history(name, failed=True, limit=limit + 1) if failed else newest
    try:
        job = scheduler.get(name)
    except JobNotFound:
        job = None  # It was removed, or `history` would have refused the name.
    options = job.options.items() if job else ()
    return render.page(
        request,
        "job.html",
        status,
        name=name,
        job=job,
        here=_address(request, name),
        options={key: json.dumps(value, ensure_ascii=False, default=str) for key, value in options},
        kinds=facade_of(request).run_kinds(name) if job else (),
        slots=_slots(scheduler, name) if job else [],
        records=records[:limit],
        replayable=_replayable(records, newest) if job else set(),
        last_output=facade_of(request).last_output(newest[0].job) if newest else None,
        failed=failed,
        has_older=len(records) > limit,
        next_limit=min(limit * 4, _MAX_RECORDS) if limit < _MAX_RECORDS else None,
        max_output=_MAX_OUTPUT_SHOWN,
        **{"question": None, **context},
    )


def _slots(scheduler: Scheduler, name: str) -> list[Slot]:
    try:
        slots = scheduler.preview(name, count=_SLOTS_SHOWN, skipped=True)
        if slots and slots[-1].decision != Decision.RUN:
            # A long weekend or a vacation would otherwise hide when the job runs again.
            slots += scheduler.preview(name, after=slots[-1].at, count=1)
        return slots
    except ScheduleError:
        return []  # The job cannot be read, and its own message says why.


def _replayable(records: list[Record], newest: list[Record]) -> set[int]:
    """Which records get a Replay button: the newest of each slot that has not succeeded."""
    excluded = {
        record.key for record in newest if record.outcome in (Outcome.SUCCEEDED, Outcome.RUNNING)
    }
    positions = set()
    for position, record in enumerate(records):
        if record.key not in excluded:
            excluded.add(record.key)
            positions.add(position)
    return positions
