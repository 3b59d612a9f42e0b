"""`/api`: what the commands do, with the fields of `--json`. Nothing here declares a job."""

from collections.abc import Callable
from typing import Any, cast
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from whenabouts.messages import Message
from whenabouts.records import as_json
from whenabouts.rules.attempt import RunKind
from whenabouts.scheduler import Scheduler
from whenabouts.web.api_parameters import Parameters
from whenabouts.web.faults import HttpError, json_response
from whenabouts.web.inputs import whole_number
from whenabouts.web.places import prefix

LARGEST_PAGE = 1_000

Operation = Callable[[Request, str], Response]


def list_jobs(request: Request) -> Response:
    given = Parameters(request, "status", "search", "limit", "offset")
    limit, offset = given.number("limit", 100, 1, LARGEST_PAGE), given.number("offset", 0, 0)
    # One more than is sent tells whether there is another page.
    jobs = _scheduler(request).jobs(
        status=given.text("status"), search=given.text("search"), limit=limit + 1, offset=offset
    )
    response = _answer(jobs[:limit])
    if len(jobs) > limit:
        query = urlencode({**request.query_params, "offset": offset + limit})
        response.headers["Link"] = f'<{prefix(request)}/api/jobs?{query}>; rel="next"'
    return response


def history(request: Request, name: str | None = None) -> Response:
    given = Parameters(request, "failed", "since", "limit", *([] if name else ["job"]))
    records = _scheduler(request).history(
        name or given.text("job"),
        failed=given.switch("failed"),
        since=given.moment("since"),
        limit=given.number("limit", 50, 1, LARGEST_PAGE),
    )
    return _answer(records)


def preview(request: Request, name: str) -> Response:
    given = Parameters(request, "after", "count", "skipped")
    after, count = given.moment("after"), given.number("count", 10, 1, LARGEST_PAGE)
    skipped = given.switch("skipped")
    return _answer(_scheduler(request).preview(name, after=after, count=count, skipped=skipped))


def explain(request: Request, name: str) -> Response:
    return _answer(_scheduler(request).explain(name, Parameters(request, "at").moment("at")))


def trigger(request: Request, name: str) -> Response:
    given = Parameters(request, "kind", "force")
    kind = cast(RunKind | None, given.text("kind"))
    return _answer(_scheduler(request).trigger(name, kind=kind, force=given.switch("force")))


def replay(request: Request, name: str) -> Response:
    given = Parameters(request, "slot", "force")
    slot, force = given.moment("slot"), given.switch("force")
    return _answer(_scheduler(request).replay(name, slot, force=force))


def _plain(method: Callable[[Scheduler, str], object]) -> Operation:
    def operation(request: Request, name: str) -> Response:
        Parameters(request)
        return _answer(method(_scheduler(request), name))

    return operation


# By the word that follows a job's name, then by method.
_OF_A_JOB: dict[str, dict[str, Operation]] = {
    "": {"GET": _plain(Scheduler.get), "DELETE": _plain(Scheduler.remove)},
    "history": {"GET": history},
    "preview": {"GET": preview},
    "explain": {"GET": explain},
    "pause": {"POST": _plain(Scheduler.pause)},
    "resume": {"POST": _plain(Scheduler.resume)},
    "cancel": {"POST": _plain(Scheduler.cancel)},
    "trigger": {"POST": trigger},
    "replay": {"POST": replay},
}


def one_job(request: Request) -> Response:
    name, word = _name_and_word(request)
    operations = _OF_A_JOB[word]
    if operation := operations.get("GET" if request.method == "HEAD" else request.method):
        return operation(request, name)
    if request.method == "POST" and not word and "/" in name:
        known = [word for word, methods in _OF_A_JOB.items() if "POST" in methods]
        raise HttpError(404, Message("api.no_such_operation", known=known))
    raise HTTPException(405, headers={"Allow": ", ".join(operations)})


def _name_and_word(request: Request) -> tuple[str, str]:
    """Routing sees the decoded path; only the raw one tells `x%2Fpause` from `x/pause`."""
    rest: str = request.path_params["rest"]
    name, _, word = rest.rpartition("/")
    raw = request.scope.get("raw_path") or rest.encode()
    if name and word in _OF_A_JOB and raw.partition(b"?")[0].endswith(f"/{word}".encode()):
        return name, word
    return rest, ""


def absences(request: Request) -> Response:
    if request.method != "POST":
        Parameters(request)
        return _answer(_scheduler(request).absences())
    given = Parameters(request, "first", "last", "jobs", "kind", "note")
    added = _scheduler(request).add_absence(
        given.required_text("first"),
        given.text("last"),
        jobs=given.job_names(),
        kind=given.text("kind") or "vacation",
        note=given.text("note") or "",
    )
    return _answer(added, 201)


def remove_absence(request: Request) -> Response:
    Parameters(request)
    absence_id = whole_number("id", request.path_params["id"])
    return _answer(_scheduler(request).remove_absence(absence_id))


def _scheduler(request: Request) -> Scheduler:
    return cast(Scheduler, request.state.scheduler)


def _answer(value: Any, status: int = 200) -> Response:
    return json_response(as_json(value), status)


ROUTES = [
    Route("/api/jobs", list_jobs),
    Route("/api/jobs/", list_jobs),
    Route("/api/jobs/{rest:path}", one_job, methods=["GET", "POST", "DELETE"]),
    Route("/api/history", history),
    Route("/api/absences", absences, methods=["GET", "POST"]),
    Route("/api/absences/{id}", remove_absence, methods=["DELETE"]),
]
