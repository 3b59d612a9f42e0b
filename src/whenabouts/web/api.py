"""`/api`: what the commands do, with the fields of `--json`. Nothing here declares a job."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, cast
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from whenabouts.messages import Message
from whenabouts.options.parse.values import read_name, read_switch, read_tags, read_text
from whenabouts.options.problems import read_named, shown
from whenabouts.rules.attempt import RunKind
from whenabouts.scheduler import Scheduler
from whenabouts.web.errors import HttpError, json_response
from whenabouts.web.requests import MAX_NUMBER, prefix, scheduler_of, whole_number

MAX_PAGE_SIZE = 1_000

Operation = Callable[[Request, str], Response]


class Parameters:
    """Refuses a name that is not `known`: a typing mistake must not go unnoticed."""

    def __init__(self, request: Request, *known: str) -> None:
        self._given: dict[str, Any] = {**request.query_params, **request.state.json}
        for name in ("jobs", "tags"):
            if name not in request.state.json and name in request.query_params:
                self._given[name] = request.query_params.getlist(name)
        known = (*known, "lang")
        for name in self._given:
            if name not in known:
                raise _bad_request("api.unknown_parameter", name=shown(name), known=list(known))

    def text(self, name: str) -> str | None:
        value = self._given.get(name)
        if value is None or value == "":
            return None
        if not isinstance(value, str):
            raise _bad_request("api.bad_text", name=name, value=shown(value))
        return str(read_named(name, value, read_text))

    def required_text(self, name: str) -> str:
        if (text := self.text(name)) is None:
            raise _bad_request("api.missing", name=name)
        return text

    def moment(self, name: str) -> str | None:
        """The `+` of an offset arrives as a space unless the caller encoded it."""
        text = self.text(name)
        return text and re.sub(r"(T[0-9:.]+) ([0-9]{2}:?[0-9]{2})$", r"\1+\2", text)

    def number(self, name: str, default: int, least: int, most: int = MAX_NUMBER) -> int:
        return whole_number(name, self._given.get(name, default), least, most)

    def switch(self, name: str) -> bool:
        value = self._given.get(name)
        if value is None:
            return False
        if value == "":  # A bare `?force`.
            return True
        try:
            return read_switch(value)
        except ValueError:
            raise _bad_request("api.bad_switch", name=name, value=shown(value)) from None

    def tag(self) -> str | None:
        """A blank one is refused, where leaving it out would mean every job."""
        return read_named("tag", self._given["tag"], read_name) if "tag" in self._given else None

    def tags(self) -> list[str] | None:
        value = self._given.get("tags")
        return None if value is None else read_named("tags", value, read_tags)

    def job_names(self) -> list[str] | None:
        """Must be given, so that no absence covers every job by an oversight."""
        if "jobs" not in self._given:
            if self.tags():
                return None
            raise _bad_request("api.missing_jobs")
        value = self._given["jobs"]
        names = [value] if isinstance(value, str) else value
        if names is None or (isinstance(names, list) and all(isinstance(n, str) for n in names)):
            return names
        raise _bad_request("api.bad_names", value=shown(value))


def _bad_request(key: str, **fields: Any) -> HttpError:
    return HttpError(400, Message(key, **fields))


def list_jobs(request: Request) -> Response:
    given = Parameters(request, "status", "search", "tag", "limit", "offset")
    limit, offset = given.number("limit", 100, 1, MAX_PAGE_SIZE), given.number("offset", 0, 0)
    # One more than is sent tells whether there is another page.
    scheduler, tag = scheduler_of(request), given.tag()
    jobs = (scheduler.tagged(tag) if tag else scheduler).jobs(
        status=cast(Any, given.text("status")),
        search=given.text("search"),
        limit=limit + 1,
        offset=offset,
    )
    response = json_response(jobs[:limit])
    if len(jobs) > limit:
        query = urlencode({**request.query_params, "offset": offset + limit})
        response.headers["Link"] = f'<{prefix(request)}/api/jobs?{query}>; rel="next"'
    return response


def history(request: Request, name: str | None = None) -> Response:
    given = Parameters(request, "failed", "since", "limit", *([] if name else ["job", "tag"]))
    scheduler, name, tag = scheduler_of(request), name or given.text("job"), given.tag()
    if name and tag:
        raise _bad_request("tags.job_and_tag")
    read = scheduler.tagged(tag).history if tag else partial(scheduler.history, name)
    records = read(
        failed=given.switch("failed"),
        since=given.moment("since"),
        limit=given.number("limit", 50, 1, MAX_PAGE_SIZE),
    )
    return json_response(records)


def preview(request: Request, name: str) -> Response:
    given = Parameters(request, "after", "count", "skipped")
    after, count = given.moment("after"), given.number("count", 10, 1, MAX_PAGE_SIZE)
    skipped = given.switch("skipped")
    return json_response(
        scheduler_of(request).preview(name, after=after, count=count, skipped=skipped)
    )


def explain(request: Request, name: str) -> Response:
    return json_response(
        scheduler_of(request).explain(name, Parameters(request, "at").moment("at"))
    )


def trigger(request: Request, name: str) -> Response:
    given = Parameters(request, "kind", "force")
    kind = cast(RunKind | None, given.text("kind"))
    return json_response(
        scheduler_of(request).trigger(name, kind=kind, force=given.switch("force"))
    )


def replay(request: Request, name: str) -> Response:
    given = Parameters(request, "slot", "force")
    slot, force = given.moment("slot"), given.switch("force")
    return json_response(scheduler_of(request).replay(name, slot, force=force))


def pause(request: Request, name: str) -> Response:
    until = Parameters(request, "until").moment("until")
    return json_response(scheduler_of(request).pause(name, until))


def stop(request: Request, name: str) -> Response:
    key = Parameters(request, "key").text("key")
    return json_response(scheduler_of(request).stop_run(name, key))


def backfill(request: Request, name: str) -> Response:
    given = Parameters(request, "first", "last", "dry_run", "force")
    first, last = given.required_text("first"), given.text("last")
    dry_run, force = given.switch("dry_run"), given.switch("force")
    return json_response(scheduler_of(request).backfill(name, first, last, dry_run, force))


def remove(request: Request, name: str) -> Response:
    purge = Parameters(request, "purge").switch("purge")
    return json_response(scheduler_of(request).remove(name, purge=purge))


def change_tagged(request: Request) -> Response:
    change = request.path_params["change"]
    known = ["pause", "resume", "cancel", "remove"]
    if change not in known:
        raise HttpError(404, Message("api.no_such_operation", known=known))
    options: dict[str, object] = {}
    if change == "pause":
        options["until"] = Parameters(request, "until").moment("until")
    elif change == "remove":
        options["purge"] = Parameters(request, "purge").switch("purge")
    else:
        Parameters(request)
    method = getattr(scheduler_of(request).tagged(request.path_params["tag"]), change)
    return json_response({"changed": method(**options)})


def _without_parameters(method: Callable[[Scheduler, str], object]) -> Operation:
    def operation(request: Request, name: str) -> Response:
        Parameters(request)
        return json_response(method(scheduler_of(request), name))

    return operation


# By the word that follows a job's name, then by method.
_JOB_OPERATIONS: dict[str, dict[str, Operation]] = {
    "": {
        "GET": _without_parameters(Scheduler.get),
        "DELETE": remove,
    },
    "history": {"GET": history},
    "preview": {"GET": preview},
    "explain": {"GET": explain},
    "pause": {"POST": pause},
    "skip": {"POST": _without_parameters(Scheduler.skip)},
    "resume": {"POST": _without_parameters(Scheduler.resume)},
    "cancel": {"POST": _without_parameters(Scheduler.cancel)},
    "stop": {"POST": stop},
    "trigger": {"POST": trigger},
    "replay": {"POST": replay},
    "backfill": {"POST": backfill},
}


def one_job(request: Request) -> Response:
    name, word = _name_and_operation(request)
    operations = _JOB_OPERATIONS[word]
    if operation := operations.get("GET" if request.method == "HEAD" else request.method):
        return operation(request, name)
    if request.method == "POST" and not word and "/" in name:
        known = [word for word, methods in _JOB_OPERATIONS.items() if "POST" in methods]
        raise HttpError(404, Message("api.no_such_operation", known=known))
    raise HTTPException(405, headers={"Allow": ", ".join(operations)})


def _name_and_operation(request: Request) -> tuple[str, str]:
    """Routing sees the decoded path; only the raw one tells `x%2Fpause` from `x/pause`."""
    rest: str = request.path_params["rest"]
    name, _, word = rest.rpartition("/")
    raw = request.scope.get("raw_path") or rest.encode()
    if name and word in _JOB_OPERATIONS and raw.partition(b"?")[0].endswith(f"/{word}".encode()):
        return name, word
    return rest, ""


def absences(request: Request) -> Response:
    if request.method != "POST":
        Parameters(request)
        return json_response(scheduler_of(request).absences())
    given = Parameters(request, "first", "last", "jobs", "tags", "kind", "note")
    added = scheduler_of(request).add_absence(
        given.required_text("first"),
        given.text("last"),
        jobs=given.job_names(),
        tags=given.tags(),
        kind=cast(Any, given.text("kind") or "vacation"),
        note=given.text("note") or "",
    )
    return json_response(added, 201)


def remove_absence(request: Request) -> Response:
    Parameters(request)
    absence_id = whole_number("id", request.path_params["id"])
    return json_response(scheduler_of(request).remove_absence(absence_id))


ROUTES = [
    Route("/api/jobs", list_jobs),
    Route("/api/jobs/", list_jobs),
    Route("/api/jobs/{rest:path}", one_job, methods=["GET", "POST", "DELETE"]),
    Route("/api/tags/{tag:path}/{change}", change_tagged, methods=["POST"]),
    Route("/api/history", history),
    Route("/api/absences", absences, methods=["GET", "POST"]),
    Route("/api/absences/{id}", remove_absence, methods=["DELETE"]),
]
