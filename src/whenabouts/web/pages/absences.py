"""Listing, adding and removing absences."""

from starlette.requests import Request
from starlette.responses import Response

from whenabouts.errors import JobNotFound, ScheduleError
from whenabouts.messages import Message
from whenabouts.records import Absence
from whenabouts.rules.absences import ABSENCE_KINDS
from whenabouts.web.pages import render
from whenabouts.web.requests import chosen_action, facade_of, field, scheduler_of, whole_number

_FIELDS = ("first", "last", "kind", "jobs", "note")


def absences_page(request: Request) -> Response:
    if request.method != "POST":
        return _show(request)
    try:
        adds = chosen_action(request, ("add", "remove")) == "add"
        if adds:
            absence = _add(request)
        else:
            absence = scheduler_of(request).remove_absence(whole_number("id", field(request, "id")))
    except (ScheduleError, JobNotFound) as error:
        return _show(request, error.render())
    tags = [Message("tags.jobs_with", tag=tag) for tag in absence.tags]
    done = Message(
        "absence.added" if adds else "absence.removed",
        id=absence.id,
        kind=Message(f"skip.{absence.kind}"),
        first=str(absence.first),
        last=str(absence.last),
        jobs=[*(absence.jobs or ()), *tags] or Message("absence.all_jobs"),
    )
    return render.redirect(request, render.url(request, "/absences"), done.render())


def _add(request: Request) -> Absence:
    jobs = [line.strip() for line in field(request, "jobs").splitlines() if line.strip()]
    return scheduler_of(request).add_absence(
        field(request, "first"),
        field(request, "last").strip() or None,
        jobs=jobs or None,
        kind=field(request, "kind") or "vacation",
        note=field(request, "note"),
    )


def _show(request: Request, refusal: str | None = None) -> Response:
    today = render.now(request).astimezone(facade_of(request).default_zone()).date()
    absences = sorted(scheduler_of(request).absences(), key=lambda absence: absence.first)
    ahead = [absence for absence in absences if absence.last >= today]
    over = [absence for absence in reversed(absences) if absence.last < today]
    return render.page(
        request,
        "absences.html",
        400 if refusal else 200,
        refusal=refusal,
        absences=ahead + over,
        today=today,
        kinds=ABSENCE_KINDS,
        typed={name: field(request, name) for name in _FIELDS},
    )
