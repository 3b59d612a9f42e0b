"""Listing, adding and removing absences."""

from datetime import date
from typing import Any, cast

from starlette.requests import Request
from starlette.responses import Response

from whenabouts.errors import JobNotFound, ScheduleError
from whenabouts.messages import Message
from whenabouts.records import Absence
from whenabouts.rules.absences import ABSENCE_KINDS
from whenabouts.web.pages import render
from whenabouts.web.requests import chosen_action, facade_of, field, scheduler_of, whole_number

_FIELDS = ("first", "last", "kind", "note")
_MAX_CHOICES = 50


def absences_page(request: Request) -> Response:
    if request.method != "POST":
        return _show(request)
    try:
        if chosen_action(request, ("add", "remove")) == "remove":
            removed = scheduler_of(request).remove_absence(whole_number("id", field(request, "id")))
            # Not a redirect: this page holds the only copy of the absence, for Undo.
            return _show(request, removed=removed)
        absence = _add(request)
    except (ScheduleError, JobNotFound) as error:
        return _show(request, error.render())
    tags = [Message("tags.jobs_with", tag=tag) for tag in absence.tags]
    done = Message(
        "absence.added",
        id=absence.id,
        kind=Message(f"skip.{absence.kind}"),
        first=str(absence.first),
        last=str(absence.last),
        jobs=[*(absence.jobs or ()), *tags] or Message("absence.all_jobs"),
    )
    warnings = [Message("web.absence_past").render()] if absence.last < _today(request) else []
    return render.redirect(request, render.url(request, "/absences"), done.render(), warnings)


def _add(request: Request) -> Absence:
    return scheduler_of(request).add_absence(
        field(request, "first"),
        field(request, "last").strip() or None,
        jobs=[name for line in _lines(request, "jobs") for name in _names(request, line)] or None,
        tags=_lines(request, "tags") or None,
        kind=cast(Any, field(request, "kind") or "vacation"),
        note=field(request, "note"),
    )


def _lines(request: Request, name: str) -> list[str]:
    """Of every field with this name: the ticked boxes, and the text box."""
    lines = "\n".join(request.state.form.get(name, [])).splitlines()
    return [line.strip() for line in lines if line.strip()]


def _names(request: Request, line: str) -> list[str]:
    """Commas separate names, unless the whole line is a job's name."""
    if "," not in line:
        return [line]
    try:
        return [scheduler_of(request).get(line).name]
    except JobNotFound:
        return [name.strip() for name in line.split(",") if name.strip()] or [line]


def _today(request: Request) -> date:
    return render.now(request).astimezone(facade_of(request).default_zone()).date()


def _show(request: Request, refusal: str | None = None, removed: Absence | None = None) -> Response:
    today = _today(request)
    # The removed one keeps its place, so that no other moves under the pointer.
    absences = [*scheduler_of(request).absences(), *([removed] if removed else [])]
    absences.sort(key=lambda absence: (absence.first, absence.id))
    ahead = [absence for absence in absences if absence.last >= today]
    over = [absence for absence in reversed(absences) if absence.last < today]
    jobs, tags = facade_of(request).job_names_and_tags(_MAX_CHOICES + 1)
    return render.page(
        request,
        "absences.html",
        400 if refusal else 200,
        refusal=refusal,
        absences=ahead + over,
        removed=removed,
        today=today,
        kinds=ABSENCE_KINDS,
        typed={name: field(request, name) for name in _FIELDS},
        choices={"jobs": jobs, "tags": tags},
        max_choices=_MAX_CHOICES,
        chosen={
            "jobs": _lines(request, "jobs"),
            "tags": _lines(request, "tags") or request.query_params.getlist("tag"),
        },
    )
