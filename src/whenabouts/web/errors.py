"""What a request that cannot be served is told: JSON for a program, a page for a person."""

import json
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from whenabouts.errors import JobNotFound, StoreError, WhenaboutsError
from whenabouts.messages import Message
from whenabouts.records import as_json
from whenabouts.web.pages.render import page
from whenabouts.web.requests import is_for_programs, own_path

_NOT_FOUND = {"absence.not_found", "job.no_such_slot"}


class HttpError(WhenaboutsError):
    def __init__(self, status: int, reason: Message) -> None:
        super().__init__(reason)
        self.status = status


def json_response(value: Any, status: int = 200) -> Response:
    # Half of a surrogate pair, quoted from bad input, has no UTF-8 but has a JSON escape.
    body = json.dumps(as_json(value), ensure_ascii=False).encode(errors="backslashreplace")
    return Response(body + b"\n", status, media_type="application/json")


def error_response(request: Request, error: WhenaboutsError) -> Response:
    status = _status_of(error)
    if is_for_programs(request):
        return json_response({"error": error.reason.key, "message": error.render()}, status)
    text = error.render().encode(errors="backslashreplace").decode()
    return page(request, "error.html", status, code=status, text=text)


def handle_error(request: Request, error: Exception) -> Response:
    if isinstance(error, WhenaboutsError):
        return error_response(request, error)
    assert isinstance(error, HTTPException)
    reason = Message("api.refused", problem=error.detail)
    if error.status_code == 404:
        reason = Message("api.no_such_path", path=own_path(request))
    elif error.status_code == 405:
        reason = Message("api.bad_method", method=request.method, path=own_path(request))
    response = error_response(request, HttpError(error.status_code, reason))
    response.headers.update(error.headers or {})
    return response


def _status_of(error: WhenaboutsError) -> int:
    if isinstance(error, HttpError):
        return error.status
    if isinstance(error, JobNotFound) or error.reason.key in _NOT_FOUND:
        return 404
    return 503 if isinstance(error, StoreError) else 400
