"""The overview: what needs attention, the list of jobs, and acting on a tag."""

from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from whenabouts.errors import JobNotFound, ScheduleError
from whenabouts.messages import Message
from whenabouts.scheduler.facade import MAX_SLOTS_LEFT, PAGE_SIZE, PROBLEMS_A_PAGE
from whenabouts.web.pages import render
from whenabouts.web.requests import chosen_action, facade_of, field, whole_number

_DONE_TO_TAG = {"pause": "tags.paused", "resume": "tags.resumed", "cancel": "tags.cancelled"}
_WARNINGS_SHOWN = 3


def overview_page(request: Request) -> Response:
    if request.method != "POST":
        return _show(request)
    action = chosen_action(request, ("replay", *_DONE_TO_TAG))
    if action == "cancel" and not field(request, "confirmed"):
        return _show(request, tag_to_cancel=field(request, "tag"))
    try:
        said = _replay(request) if action == "replay" else _change_tagged(request, action)
    except (ScheduleError, JobNotFound) as error:
        return _show(request, 400, refusal=error.render())
    done, *warnings = (message.render() for message in said)
    return render.redirect(request, render.url(request, "/", **_filters(request)), done, warnings)


def _replay(request: Request) -> list[Message]:
    job = field(request, "job")
    return [Message("overview.replayed", job=job, number=facade_of(request).replay_left(job))]


def _change_tagged(request: Request, action: str) -> list[Message]:
    tag, until = field(request, "tag"), field(request, "until").strip()
    options = {"until": until} if action == "pause" and until else {}
    changed = facade_of(request).change_tagged(tag, action, **options)
    if not changed.jobs and not changed.passed_over:
        raise ScheduleError(Message("tags.none", tag=tag))
    said = [Message(_DONE_TO_TAG[action], tag=tag, number=changed.jobs)]
    if changed.passed_over:
        said.append(Message("tags.passed_over", number=changed.passed_over))
    said += changed.warnings[:_WARNINGS_SHOWN]
    if (more := len(changed.warnings) - _WARNINGS_SHOWN) > 0:
        said.append(Message("overview.more_warnings", number=more))
    return said


def _filters(request: Request) -> dict[str, str]:
    names = ("status", "failing", "tag", "q")
    return {name: request.query_params.get(name, "").strip() for name in names}


def _show(request: Request, status: int = 200, **context: Any) -> Response:
    query, filters = request.query_params, _filters(request)
    view = facade_of(request).overview(
        filters["status"] or None,
        filters["q"],
        whole_number("page", query.get("page", 1)),
        whole_number("attention", query.get("attention", 1)),
        tag=filters["tag"] or None,
        failing=bool(filters["failing"]),
    )
    return render.page(
        request,
        "overview.html",
        status,
        view=view,
        filters=filters,
        first=(view.page - 1) * PAGE_SIZE + 1,
        first_concern=(view.attention.page - 1) * PROBLEMS_A_PAGE + 1,
        max_slots_left=MAX_SLOTS_LEFT,
        typed_until=field(request, "until"),
        **{"tag_to_cancel": None, **context},
    )
