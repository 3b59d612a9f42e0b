"""A request's body, read within limits of size and time."""

import json
from typing import Any
from urllib.parse import parse_qs

import anyio
from starlette.requests import Request

from whenabouts.messages import Message
from whenabouts.web.errors import HttpError
from whenabouts.web.requests import is_for_programs

MAX_BODY_BYTES = 64 * 1024
TIMEOUT = 10
_MAX_FIELDS = 2_000


async def read_body(request: Request) -> None:
    """Fills `request.state.form` and `request.state.json`."""
    body = b"" if request.method in ("GET", "HEAD") else await _read_within_limits(request)
    if not body.strip():
        return
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    # `curl -d` labels any body as a form, so the API reads JSON whatever the label.
    if is_for_programs(request) or kind == "application/json":
        request.state.json = _json_of(body)
    elif kind == "application/x-www-form-urlencoded":
        request.state.form = _form_of(body)
    else:
        raise HttpError(415, Message("api.bad_content_type", kind=kind))


async def _read_within_limits(request: Request) -> bytes:
    body = bytearray()
    with anyio.move_on_after(TIMEOUT):
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise HttpError(413, Message("api.large_body", limit=MAX_BODY_BYTES // 1024))
        return bytes(body)
    raise HttpError(408, Message("api.slow_body", seconds=TIMEOUT))


def _json_of(body: bytes) -> dict[str, Any]:
    try:
        value = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise HttpError(400, Message("api.bad_json", problem=str(error))) from None
    if not isinstance(value, dict):
        raise HttpError(400, Message("api.not_an_object"))
    return value


def _form_of(body: bytes) -> dict[str, list[str]]:
    try:
        text = body.decode()
        return parse_qs(text, keep_blank_values=True, errors="strict", max_num_fields=_MAX_FIELDS)
    except ValueError as error:
        raise HttpError(400, Message("api.bad_form", problem=str(error))) from None
